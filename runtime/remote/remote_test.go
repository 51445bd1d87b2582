//go:build unix

package remote_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
	"github.com/hecc/hecc/runtime/remote"
)

var must = servetest.Must

func open(t *testing.T, c sgxtest.Config, program string) *enclave.Enclave {
	t.Helper()
	machine := sgxtest.New(c)
	machine.Install(t)
	e, err := enclave.Open(program)
	must(t, err)
	_, err = e.LoadCollateral(t.Context(), attest.Folder(machine.CollateralFolder(t)))
	must(t, err)
	return e
}

func policy(t *testing.T) *attest.Policy {
	t.Helper()
	p, err := attest.ParsePolicy(sgxtest.New(sgxtest.Config{}).PolicyJSON("aa"))
	must(t, err)
	return p
}

// eavesdrop counts the bytes that reach a server beyond the handshake, over one connection.
func eavesdrop(t *testing.T, config *tls.Config, call func(address string)) int {
	t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	must(t, err)
	received := make(chan int, 1)
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			received <- -1
			return
		}
		n, _ := conn.Read(make([]byte, 1024))
		_ = errors.Join(conn.Close(), listener.Close())
		received <- n
	}()
	call(listener.Addr().String())
	_ = listener.Close()
	return <-received
}

func TestAServerThatFailsAttestationGetsOnlyTheHandshake(t *testing.T) {
	client := servetest.NewClient(t, servetest.Model(servetest.Spec()).Program)
	simulated, err := enclave.OpenSimulated("aa")
	must(t, err)
	ordinary := httptest.NewTLSServer(nil)
	ordinary.Close()
	good, strict := open(t, sgxtest.Config{}, "aa"), policy(t)
	for name, c := range map[string]struct {
		server *tls.Config
		policy *attest.Policy
		passes bool
	}{
		"the right enclave":       {good.TLSConfig(), strict, true},
		"another enclave":         {open(t, sgxtest.Config{MREnclave: [32]byte{1}}, "aa").TLSConfig(), strict, false},
		"another program":         {open(t, sgxtest.Config{}, "bb").TLSConfig(), strict, false},
		"a debug enclave":         {open(t, sgxtest.Config{Debug: true}, "aa").TLSConfig(), strict, false},
		"an outdated machine":     {open(t, sgxtest.Config{Status: "OutOfDate"}, "aa").TLSConfig(), strict, false},
		"a simulated enclave":     {simulated.TLSConfig(), strict, false},
		"no enclave":              {&tls.Config{Certificates: ordinary.TLS.Certificates}, strict, false},
		"a real one, unasked-for": {good.TLSConfig(), attest.SimulatedPolicy("aa"), false},
	} {
		for _, call := range []func(remote.Config) error{
			func(config remote.Config) error { _, err := client.Connect(t, config); return err },
			func(config remote.Config) error {
				return remote.Provision(t.Context(), client.Program, config, sealed.NewKey().Bytes())
			},
		} {
			received := eavesdrop(t, c.server, func(address string) {
				err = call(remote.Config{Server: address, Policy: c.policy, Token: servetest.Token})
			})
			if refused := errors.Is(err, attest.ErrRefused); refused == c.passes || received < 0 || (received > 0) != c.passes {
				t.Errorf("%s received %d bytes: %v", name, received, err)
			}
		}
	}
}

// mock takes jobs under a TLS configuration, and gives their results. It claims to have every key set.
func mock(t *testing.T, config *tls.Config, result func(w http.ResponseWriter, request []byte)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var requests sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc(protocol.Keys, func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("PUT /v1/jobs/{id}", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests.Store(r.PathValue("id"), body)
	})
	mux.HandleFunc("GET /v1/jobs/{id}/result", func(w http.ResponseWriter, r *http.Request) {
		request, _ := requests.Load(r.PathValue("id"))
		result(w, request.([]byte))
	})
	server := &http.Server{Handler: mux, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0)}
	go func() { _ = server.Serve(tls.NewListener(listener, config)) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String()
}

func TestAResultNeedsItsOwnReceipt(t *testing.T) {
	p := servetest.Model(servetest.Spec()).Program
	client := servetest.NewClient(t, p)
	request, err := p.Encrypt(client.Secret, [][]float64{{1, 2}})
	must(t, err)
	honest, otherProgram := open(t, sgxtest.Config{}, "aa"), open(t, sgxtest.Config{}, "bb")
	otherEnclave := open(t, sgxtest.Config{MREnclave: [32]byte{1}}, "aa")
	otherWorker, gateway := open(t, sgxtest.Config{}, "aa"), httptest.NewTLSServer(nil)
	gateway.Close()
	for want, forge := range map[string]func(*attest.Statement) *enclave.Enclave{
		"":                      func(*attest.Statement) *enclave.Enclave { return honest },
		"another worker":        func(*attest.Statement) *enclave.Enclave { return otherWorker },
		"another input":         func(s *attest.Statement) *enclave.Enclave { s.Input[0]++; return honest },
		"another output":        func(s *attest.Statement) *enclave.Enclave { s.Output[0]++; return honest },
		"other evaluation keys": func(s *attest.Statement) *enclave.Enclave { s.Keys[0]++; return honest },
		`runs program "bb"`:     func(s *attest.Statement) *enclave.Enclave { s.Program = "bb"; return otherProgram },
		"MRENCLAVE":             func(*attest.Statement) *enclave.Enclave { return otherEnclave },
		"no valid receipt":      func(*attest.Statement) *enclave.Enclave { return nil },
	} {
		// Any message will do for an answer, so the request comes back.
		result := func(w http.ResponseWriter, body []byte) {
			var file []byte
			statement := receipts.ForFiles(p, client.Name, body, body)
			if signer := forge(&statement); signer != nil {
				receipt, _ := signer.Sign(statement)
				file, _ = receipt.MarshalBinary()
			}
			w.Header().Set(protocol.ReceiptLength, strconv.Itoa(len(file)))
			_, _ = w.Write(append(body, file...))
		}
		for _, config := range []remote.Config{
			{Server: mock(t, honest.TLSConfig(), result), Policy: policy(t)},
			{Server: mock(t, gateway.TLS, result), Policy: policy(t), Gateway: true, Certificates: []*x509.Certificate{gateway.Certificate()}},
		} {
			connection, err := client.Connect(t, config)
			must(t, err)
			response, receipt, err := connection.Evaluate(t.Context(), request)
			if want == "" || want == "another worker" {
				if err != nil || receipt == nil {
					t.Errorf("an honest receipt: %v", err)
				}
			} else if response != nil || !errors.Is(err, attest.ErrRefused) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestOddAnswersAreErrorsAndAreNotRetried(t *testing.T) {
	client := servetest.NewClient(t, servetest.Model(servetest.Spec()).Program)
	e, err := enclave.OpenSimulated("aa")
	must(t, err)
	for want, answer := range map[string]func(http.ResponseWriter){
		"not a response": func(w http.ResponseWriter) { w.Header().Set(protocol.ReceiptLength, "99") },
		"empty":          func(w http.ResponseWriter) { w.Header().Set(protocol.ReceiptLength, "0") },
		"307":            func(w http.ResponseWriter) { w.Header().Set("Location", protocol.Evaluate); w.WriteHeader(307) },
		"�[2J": func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "1")
			http.Error(w, `{"message": "\u001b[2J"}`, 500)
		},
	} {
		calls := make(chan bool, 10)
		address := mock(t, e.TLSConfig(), func(w http.ResponseWriter, _ []byte) {
			calls <- true
			answer(w)
		})
		connection, err := client.Connect(t, remote.Config{Server: address, NotAttested: true, Patience: 5 * time.Second})
		must(t, err)
		if err := client.Ask(t.Context(), connection, 1, 2); err == nil || !strings.Contains(err.Error(), want) || len(calls) != 1 {
			t.Errorf("got %v after %d calls, want %q", err, len(calls), want)
		}
	}
}

func TestMistakesAreFoundBeforeAnythingIsSent(t *testing.T) {
	client := servetest.NewClient(t, servetest.Model(servetest.Spec()).Program)
	var secret bytes.Buffer
	_, err := client.Secret.WriteTo(&secret)
	must(t, err)
	e, err := enclave.OpenSimulated("aa")
	must(t, err)
	stranger := httptest.NewTLSServer(nil)
	stranger.Close()
	for want, change := range map[string]func(*remote.Config, *servetest.Client){
		"no policy":          func(c *remote.Config, _ *servetest.Client) { c.NotAttested = false },
		"can meet no policy": func(c *remote.Config, _ *servetest.Client) { c.Policy = policy(t) },
		"another program": func(c *remote.Config, _ *servetest.Client) {
			c.NotAttested, c.Policy = false, attest.SimulatedPolicy("bb")
		},
		"HOST:PORT":  func(c *remote.Config, _ *servetest.Client) { c.Server = "http://" + c.Server },
		"a token is": func(c *remote.Config, _ *servetest.Client) { c.Token = "short" },
		"not trusted": func(c *remote.Config, _ *servetest.Client) {
			c.Certificates = []*x509.Certificate{stranger.Certificate()}
		},
		"a credential is": func(c *remote.Config, _ *servetest.Client) { c.Credential = "mine" },
		"--ca": func(c *remote.Config, _ *servetest.Client) {
			c.NotAttested, c.Policy, c.Gateway, c.Certificates = false, policy(t), true, []*x509.Certificate{stranger.Certificate()}
		},
		"holds a secret key": func(_ *remote.Config, c *servetest.Client) { c.Keys = secret.Bytes() },
	} {
		received := eavesdrop(t, e.TLSConfig(), func(address string) {
			config, changed := remote.Config{Server: address, NotAttested: true}, *client
			change(&config, &changed)
			_, err = changed.Connect(t, config)
		})
		if err == nil || !strings.Contains(err.Error(), want) || received > 0 {
			t.Errorf("got %v after %d bytes, want %q", err, received, want)
		}
	}
	for _, config := range []remote.Config{{NotAttested: true}, {Gateway: true, Policy: attest.SimulatedPolicy("aa")}} {
		received := eavesdrop(t, e.TLSConfig(), func(address string) {
			config.Server = address
			err = remote.Provision(t.Context(), client.Program, config, sealed.NewKey().Bytes())
		})
		if err == nil || received > 0 {
			t.Errorf("the key of the weights went to a server that is not attested: %v", err)
		}
	}
}

func TestAJobMayOutlastThePatienceOfAClientWhosePollsAreDropped(t *testing.T) {
	client := servetest.NewClient(t, servetest.Model(servetest.Spec()).Program)
	var answers atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Has("wait"):
			panic(http.ErrAbortHandler)
		case !strings.HasSuffix(r.URL.Path, "/result"):
		case answers.Add(1) < 3:
			w.WriteHeader(http.StatusAccepted)
		default:
			http.Error(w, `{"code": "gave_up", "message": "the end"}`, http.StatusUnprocessableEntity)
		}
	}))
	defer server.Close()
	connection, err := client.Connect(t, remote.Config{Server: server.URL, NotAttested: true, Patience: 100 * time.Millisecond})
	must(t, err)
	if err := client.Ask(t.Context(), connection, 1, 2); err == nil || err.Error() != "the end" {
		t.Errorf("got %v", err)
	}
}

func TestAJobsTextIsReadBack(t *testing.T) {
	text := "hecc-job-v1:0123456789abcdef0123456789abcdef:" + strings.Repeat("a", 64) + ":" + strings.Repeat("b", 64)
	var job remote.Job
	if _, err := job.MarshalText(); err == nil {
		t.Error("an empty job has a text")
	}
	must(t, job.UnmarshalText([]byte(text+"\n")))
	if again, err := job.MarshalText(); err != nil || string(again) != text || job.ID() != "0123456789abcdef0123456789abcdef" {
		t.Errorf("got %s, %v", again, err)
	}
	for _, bad := range []string{"", text[:len(text)-1], text + ":", strings.Replace(text, "v1", "v2", 1), strings.Replace(text, "0123", "../k", 1)} {
		if job.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q is a job", bad)
		}
	}
}
