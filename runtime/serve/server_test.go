package serve_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/serve"
)

func TestKeysAreUploadedOnceAndOutliveARestart(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{})
	client, connection := connect(t, m, s.plain())
	must(t, client.Ask(t.Context(), connection, 1, 2))
	before, err := os.Stat(s.keyFile(client))
	must(t, errors.Join(err, s.stop()))

	s = start(t, m, s.config)
	if status, _, _ := s.call("PUT", protocol.Keys+client.Name.String(), silence(t), int64(len(client.Keys))); status != 204 {
		t.Errorf("a second upload got %d", status)
	}
	connection, err = client.Connect(t, s.plain())
	must(t, err)
	must(t, client.Ask(t.Context(), connection, -3, 0.5))
	if after, err := os.Stat(s.keyFile(client)); err != nil || !os.SameFile(before, after) {
		t.Errorf("the keys were stored again: %v", err)
	}

	must(t, connection.DeleteKeys(t.Context()))
	if load := s.load(); load["stored_keys"]+load["loaded_keys"] != 0 {
		t.Errorf("after a deletion the load is %v", load)
	}
	must(t, client.Ask(t.Context(), connection, 0, 0)) // which uploads them again
}

func TestOnlyTLS13(t *testing.T) {
	s := start(t, servetest.Model(servetest.Spec()), serve.Config{})
	if _, err := tls.Dial("tcp", s.address, &tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12}); err == nil {
		t.Error("the server speaks TLS 1.2")
	}
}

func TestTokenGuardsAllButHealth(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Token: servetest.Token})
	config := s.plain()
	config.Token = servetest.Token
	client, connection := connect(t, m, config)
	must(t, client.Ask(t.Context(), connection, 1, 1))
	s.want(200, "ok", "GET", protocol.Live, nil)
	s.want(200, "ok", "GET", protocol.Ready, nil)
	s.want(401, "token", "GET", protocol.Info, nil)
	s.want(401, "token", "POST", protocol.Evaluate+client.Name.String(), nil)
	for _, method := range []string{"GET", "PUT", "DELETE"} {
		s.want(401, "token", method, protocol.Keys+client.Name.String(), nil)
	}
	config.Token += "x"
	_, err := client.Connect(t, config)
	_ = wantRefusal(t, err, 401, route.Unauthorized, "--token-file")
}

func TestBadBodiesAreRefusedAndLeaveNothing(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{})
	client, connection := connect(t, m, s.plain())
	stranger := servetest.NewClient(t, m.Program)
	spec := servetest.Spec()
	spec.Keys[0].Step = 2
	put := func(part string, file []byte) {
		t.Helper()
		s.want(400, part, "PUT", protocol.Keys+protocol.Digest(sha256.Sum256(file)).String(), file)
	}
	put("empty", nil)
	put("does not hold evaluation keys", []byte("some other file, longer than a preamble"))
	put("truncated", stranger.Keys[:len(stranger.Keys)-1])
	put("follow its end", append(slices.Clone(stranger.Keys), 0))
	put("lack", servetest.NewClient(t, servetest.Model(spec).Program).Keys)
	s.want(400, "not its name", "PUT", protocol.Keys+strings.Repeat("0", 64), stranger.Keys)
	s.want(400, "SHA-256", "PUT", protocol.Keys+"..%2Ftls.key", nil)
	s.want(400, "lower-case", "GET", protocol.Keys+strings.ToUpper(client.Name.String()), nil)
	if entries, _ := os.ReadDir(filepath.Dir(s.keyFile(client))); len(entries) != 1 {
		t.Errorf("the store holds %v", entries)
	}

	request, err := m.Program.Encrypt(client.Secret, [][]float64{{1, 2}})
	must(t, err)
	file, err := protocol.Encode(m.Program, request)
	must(t, err)
	var refused bytes.Buffer
	w := m.Program.NewMessageWriter(&refused)
	must(t, errors.Join(w.Write(nil), w.Close()))
	path := protocol.Evaluate + client.Name.String()
	s.want(400, "truncated", "POST", path, file[:1000])
	s.want(400, "exactly one sample", "POST", path, refused.Bytes())
	s.want(404, "upload", "POST", protocol.Evaluate+stranger.Name.String(), file)
	_ = wantRefusal(t, stranger.Ask(t.Context(), connection, 1, 2), 422, route.BadRequest, "encrypted under secret key")
	s.want(400, "takes no key", "POST", protocol.Provision, []byte("{}"))
	must(t, client.Ask(t.Context(), connection, 1, 2))
}

func TestLargeBodiesAreRefusedAtOnce(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{})
	client, _ := connect(t, m, s.plain())
	for path, method := range map[string]string{
		protocol.Keys + strings.Repeat("0", 64): "PUT", protocol.Evaluate + client.Name.String(): "POST", protocol.Provision: "POST",
	} {
		if status, _, text := s.call(method, path, silence(t), 1<<40); status != 413 {
			t.Errorf("%s: %d %s", path, status, text)
		}
	}
	// A body that does not say its length is cut off.
	unannounced := io.MultiReader(bytes.NewReader(make([]byte, protocol.RequestBytes(m.Program)+1)))
	if status, _, text := s.call("POST", protocol.Evaluate+client.Name.String(), unannounced, -1); status != 413 {
		t.Errorf("%d %s", status, text)
	}
}

func TestAnEarlyRefusalReachesAClientThatIsStillSending(t *testing.T) {
	s := start(t, servetest.Model(servetest.Spec()), serve.Config{})
	for size := 256 << 10; size <= 8<<20; size *= 2 {
		s.want(413, "too_large", "POST", protocol.Provision, make([]byte, size))
	}
}

func TestAFullStoreRefusesUntilARetentionEnds(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{Limits: serve.Limits{StoredKeys: 1, KeyRetention: time.Hour}})
	first, _ := connect(t, m, s.plain())
	second := servetest.NewClient(t, m.Program)
	config := s.plain()
	config.Patience = time.Minute // which is too little to be worth waiting
	_, err := second.Connect(t, config)
	if wait := wantRefusal(t, err, 429, route.Busy, "limit of 1").RetryAfter; wait < 59*time.Minute || wait > 61*time.Minute {
		t.Errorf("Retry-After is %v", wait)
	}
	must(t, s.stop())

	s.config.Limits.KeyRetention = time.Nanosecond
	s = start(t, m, s.config)
	_, err = second.Connect(t, s.plain())
	must(t, err)
	s.want(404, "unknown_keys", "GET", protocol.Keys+first.Name.String(), nil)
}

func TestAFullQueueRefusesAtOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, ask asking, failing func(int) int) {
		m, release := endless()
		s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1, Queue: 1}})
		client, _ := connect(t, m, s.plain())
		first := later(func() error { return ask(t.Context(), s, client, 1, 2) })
		second := later(func() error { return ask(t.Context(), s, client, 2, 1) })
		s.awaitLoad(1, 1)
		if wait := wantRefusal(t, ask(t.Context(), s, client, 3, 1), 429, route.Busy, "queue is full").RetryAfter; wait != time.Second {
			t.Errorf("Retry-After is %v", wait)
		}
		silent := map[int][2]string{
			0:   {"POST", protocol.Evaluate + client.Name.String()},
			422: {"PUT", fmt.Sprintf("/v1/jobs/%032d?keys=%s&input=%064d", 0, client.Name, 0)},
		}[failing(0)]
		if status, _, text := s.call(silent[0], silent[1], silence(t), 1000); status != 429 {
			t.Errorf("without its body, a request got %d %s", status, text)
		}

		config, refused := s.plain(), make(chan error, 1)
		config.Patience, config.Waiting = time.Minute, func(why error) { refused <- why }
		patient, err := client.Connect(t, config)
		must(t, err)
		third := later(func() error { return client.Ask(t.Context(), patient, 3, 1) })
		if failing(0) != 0 {
			<-refused
		}
		release()
		must(t, errors.Join(<-first, <-second, <-third))
	})
}

func TestWorkEndsWhenItsClientGoes(t *testing.T) {
	bothWays(t, func(t *testing.T, ask asking, _ func(int) int) {
		m, release := endless()
		s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1}})
		client, _ := connect(t, m, s.plain())
		runningCtx, leaveRunning := context.WithCancel(t.Context())
		waitingCtx, leaveWaiting := context.WithCancel(t.Context())
		later(func() error { return ask(runningCtx, s, client, 1, 2) })
		s.awaitLoad(1, 0)
		later(func() error { return ask(waitingCtx, s, client, 1, 2) })
		s.awaitLoad(1, 1)
		leaveWaiting()
		s.awaitLoad(1, 0)
		leaveRunning()
		s.awaitLoad(0, 0)
		release()
		must(t, ask(t.Context(), s, client, 1, 2))
	})
}

func TestWorkEndsAtItsTimeLimit(t *testing.T) {
	bothWays(t, func(t *testing.T, ask asking, failing func(int) int) {
		m, _ := endless()
		s := start(t, m, serve.Config{Limits: serve.Limits{Timeout: 50 * time.Millisecond}})
		client, _ := connect(t, m, s.plain())
		_ = wantRefusal(t, ask(t.Context(), s, client, 1, 2), failing(504), route.TimedOut, "--timeout")
	})
}

func TestDrainingFinishesWhatWasAccepted(t *testing.T) {
	bothWays(t, func(t *testing.T, ask asking, _ func(int) int) {
		m, release := endless()
		s := start(t, m, serve.Config{Limits: serve.Limits{Evaluations: 1}})
		client, _ := connect(t, m, s.plain())
		first := later(func() error { return ask(t.Context(), s, client, 1, 2) })
		second := later(func() error { return ask(t.Context(), s, client, 2, 1) })
		s.awaitLoad(1, 1)
		s.drainPatiently()
		s.want(200, "ok", "GET", protocol.Live, nil)
		_ = wantRefusal(t, ask(t.Context(), s, client, 0, 0), 503, route.Draining, "shutting down")
		release()
		must(t, errors.Join(<-first, <-second, s.wait()))
	})
}

func TestChangedKeysStopTheEvaluation(t *testing.T) {
	spec := servetest.Spec()
	key := servetest.Model(spec).Program.Parameters().KeyMemory(spec.Keys[0])
	spec.Memory = runtime.MemoryPlan{Budget: 1 << 30, Evaluation: 4 * key, KeyBuffer: key,
		OnDisk: []int{0}, Reads: []runtime.KeyRead{{Level: 1, Uses: 1}}}
	m := servetest.Model(spec)
	s := start(t, m, serve.Config{})
	other := servetest.NewClient(t, m.Program)
	for name, change := range map[string]func(path string){
		"a bit":            func(path string) { servetest.Flip(t, path) },
		"its length":       func(path string) { must(t, os.Truncate(path, 1000)) },
		"for a valid file": func(path string) { must(t, os.WriteFile(path, other.Keys, 0o666)) },
	} {
		for _, loaded := range []bool{false, true} {
			t.Log("changing", name, "after a first use:", loaded)
			client, connection := connect(t, m, s.plain())
			if loaded {
				must(t, client.Ask(t.Context(), connection, 1, 2))
			}
			change(s.keyFile(client))
			_ = wantRefusal(t, client.Ask(t.Context(), connection, 1, 2), 422, route.Tampered, "changed on the server's disk")
			must(t, client.Ask(t.Context(), connection, 1, 2)) // which uploads them again
		}
	}
}

func TestClosingAServerThatListensEndsThatToo(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	s := start(t, m, serve.Config{})
	must(t, s.server.Close())
	await(t, func() bool {
		conn, err := net.Dial("tcp", s.address)
		return err != nil || conn.Close() != nil
	})
}
