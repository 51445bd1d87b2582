package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
)

// client has keys of its own, which a gateway has been given.
type client struct {
	*remote.Connection
	t              testing.TB
	ctx            context.Context
	model          *model
	address, token string
	secret         *runtime.SecretKey
	keys           *os.File
	// name is that of the keys.
	name string
}

func (c *cluster) client(gateway *part) *client {
	c.t.Helper()
	return c.newKeys(c.model.program).connect(gateway.address)
}

// newKeys returns a client that is not connected, with all the keys that some program needs.
func (c *cluster) newKeys(p *runtime.Program) *client {
	t := c.t
	t.Helper()
	secret, err := p.NewSecretKey()
	must(t, err)
	keys, err := os.Create(filepath.Join(t.TempDir(), "keys"))
	must(t, err)
	t.Cleanup(func() { _ = keys.Close() })
	hash := sha256.New()
	must(t, p.WriteKeys(t.Context(), io.MultiWriter(keys, hash), secret))
	return &client{t: t, ctx: bounded(t), model: c.model, secret: secret, keys: keys, name: fmt.Sprintf("%x", hash.Sum(nil))}
}

// connect returns the same client at some address.
func (c client) connect(address string, changes ...func(*remote.Config)) *client {
	c.t.Helper()
	connected, err := c.dial(address, changes...)
	must(c.t, err)
	return connected
}

func (c client) dial(address string, changes ...func(*remote.Config)) (*client, error) {
	config := remote.Config{Server: address, NotAttested: true, Token: token, Credential: c.secret.Credential(), Patience: patience}
	for _, change := range changes {
		change(&config)
	}
	connection, err := remote.Connect(c.ctx, c.model.program, config, c.keys)
	if err != nil {
		return nil, err
	}
	c.t.Cleanup(connection.Close)
	c.Connection, c.address, c.token = connection, address, config.Token
	return &c, nil
}

func (c *client) encrypt(sample int) *runtime.Message {
	request, err := c.model.program.Encrypt(c.secret, c.model.inputs[sample])
	must(c.t, err)
	return request
}

// requestFile returns the body of a job for a sample.
func (c *client) requestFile(sample int) []byte {
	var file bytes.Buffer
	w := c.model.program.NewMessageWriter(&file)
	must(c.t, errors.Join(w.Write(c.encrypt(sample)), w.Close()))
	return file.Bytes()
}

// verify decrypts a response, and holds it to a sample's right answer.
func (c *client) verify(sample int, response *runtime.Message) error {
	got, err := c.model.program.Decrypt(c.secret, response)
	if err != nil {
		return err
	}
	var wrong, size float64
	for i, want := range c.model.expected[sample][0] {
		wrong, size = math.Hypot(wrong, got[0][i]-want), math.Hypot(size, want)
	}
	if !(wrong < 0.02*max(size, 1)) {
		return fmt.Errorf("the answer to sample %d is %v, want %v", sample, got[0], c.model.expected[sample][0])
	}
	return nil
}

// verifyFile is verify for the body of a result.
func (c *client) verifyFile(sample int, file []byte) error {
	r, err := c.model.program.NewMessageReader(bytes.NewReader(file))
	if err != nil {
		return err
	}
	response, err := r.Next()
	if err != nil {
		return err
	}
	return c.verify(sample, response)
}

// job is a sample that has been submitted.
type job struct {
	remote.Job
	sample int
}

func (c *client) submit(sample int) job {
	c.t.Helper()
	submitted, err := c.Submit(c.ctx, c.encrypt(sample))
	must(c.t, err)
	return job{submitted, sample}
}

// firstJob is a new client and its job, at a gateway whose keys may expire before they have been used.
func (c *cluster) firstJob(gateway *part, sample int) (*client, job, error) {
	client, err := c.newKeys(c.model.program).dial(gateway.address)
	if err != nil {
		return nil, job{}, err
	}
	submitted, err := client.Submit(client.ctx, client.encrypt(sample))
	return client, job{submitted, sample}, err
}

func (c *client) status(j job) jobs.Status {
	c.t.Helper()
	status, err := c.Status(c.ctx, j.Job)
	must(c.t, err)
	return status
}

// succeeds waits for a job to end with the right answer after so many tries.
func (c *client) succeeds(j job, tries int) {
	c.t.Helper()
	response, _, err := c.Fetch(c.ctx, j.Job)
	must(c.t, err)
	must(c.t, c.verify(j.sample, response))
	if got := c.status(j).Tries; got != tries {
		c.t.Errorf("the job took %d tries, want %d", got, tries)
	}
}

// fails waits for a job to end with an error of some code after so many tries.
func (c *client) fails(j job, code string, tries int) {
	c.t.Helper()
	_, _, err := c.Fetch(c.ctx, j.Job)
	if status := c.status(j); !errors.Is(err, &jobs.Error{Code: code}) || status.State != jobs.Failed || status.Tries != tries {
		c.t.Errorf("the job gives %v and has the status %+v, want %s after %d tries", err, status, code, tries)
	}
}

// answer is what came of one request. Its error is a *jobs.Error for a refusal.
type answer struct {
	status int
	body   []byte
	err    error
}

// call makes one request by hand, and never repeats it.
func (c *client) call(method, path string, body []byte) answer {
	request, err := http.NewRequestWithContext(c.ctx, method, "https://"+c.address+path, bytes.NewReader(body))
	if err != nil {
		return answer{err: err}
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Hecc-Credential", c.secret.Credential())
	response, err := loopback.RoundTrip(request)
	if err != nil {
		return answer{err: err}
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return answer{status: response.StatusCode, err: jobs.ReadError(response)}
	}
	body, err = io.ReadAll(response.Body)
	return answer{response.StatusCode, body, err}
}

// expect is call, for an answer that must have some status.
func (c *client) expect(status int, method, path string, body []byte) answer {
	c.t.Helper()
	a := c.call(method, path, body)
	if a.status != status {
		c.t.Fatalf("%s %.60s: status %d (%v), want %d", method, path, a.status, a.err, status)
	}
	return a
}

// awaitResult is expect for the result of a job, however long that takes.
func (c *client) awaitResult(status, number int) answer {
	c.t.Helper()
	eventually(c.t, "the job has ended", func() bool {
		return c.call("GET", jobPath(number)+"/result?wait=25", nil).status != http.StatusAccepted
	})
	return c.expect(status, "GET", jobPath(number)+"/result", nil)
}

func jobPath(number int) string { return fmt.Sprintf("/v1/jobs/%032x", number) }

func submitPath(number int, keys string, request []byte) string {
	return fmt.Sprintf("%s?keys=%s&input=%x", jobPath(number), keys, sha256.Sum256(request))
}
