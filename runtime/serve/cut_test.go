package serve_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/serve"
)

func through(proxy *servetest.Proxy) remote.Config {
	return remote.Config{Server: proxy.Address, Policy: attest.SimulatedPolicy("aa"), Patience: time.Minute}
}

func wantAllCut(t *testing.T, proxy *servetest.Proxy, d servetest.Direction) (passed int64) {
	t.Helper()
	passed, left := proxy.Passed(d)
	if left > 0 {
		t.Fatalf("%d cuts never came", left)
	}
	return passed
}

func TestAJobRunsOnceWhereverItsConnectionIsCut(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	var evaluations atomic.Int32
	circuit := m.Circuit
	m.Circuit = func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
		evaluations.Add(1)
		return circuit(e, in)
	}
	s := start(t, m, serve.Config{Enclave: "simulated"})
	proxy := servetest.NewProxy(t, s.address)
	client, connection := connect(t, m, through(proxy))
	request, response := protocol.RequestBytes(m.Program), protocol.ResponseBytes(m.Program)
	for where, cut := range map[string]struct {
		direction servetest.Direction
		after     []int64
	}{
		"before the submit":                {servetest.ToServer, []int64{0}},
		"in the submit":                    {servetest.ToServer, []int64{request / 2, request}},
		"in the answer to the submit":      {servetest.ToClient, []int64{10}},
		"in that, and then in a handshake": {servetest.ToClient, []int64{10, 300}},
		"in the result":                    {servetest.ToClient, []int64{response / 2, response}},
	} {
		evaluations.Store(0)
		proxy.Cut(cut.direction, cut.after...)
		if err := client.Ask(t.Context(), connection, 1, 2); err != nil || evaluations.Load() != 1 {
			t.Errorf("cut %s: %d evaluations, %v", where, evaluations.Load(), err)
		}
		wantAllCut(t, proxy, cut.direction)
		await(t, func() bool { return len(s.files("jobs", "*")) == 0 })
	}
}

func TestEveryNewConnectionIsAttested(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	proxy := servetest.NewProxy(t, start(t, m, serve.Config{Enclave: "simulated"}).address)
	client, connection := connect(t, m, through(proxy))
	impostor := start(t, m, serve.Config{})
	proxy.Retarget(impostor.address)
	proxy.Cut(servetest.ToServer, 0)
	if err := client.Ask(t.Context(), connection, 1, 2); !errors.Is(err, attest.ErrRefused) || impostor.load()["stored_keys"] != 0 {
		t.Errorf("got %v", err)
	}
}

func TestPatienceEnds(t *testing.T) {
	m := servetest.Model(servetest.Spec())
	config, waits := through(servetest.NewProxy(t, "")), 0
	config.Patience, config.Waiting = 200*time.Millisecond, func(error) { waits++ }
	if _, err := servetest.NewClient(t, m.Program).Connect(t, config); err == nil || waits != 1 {
		t.Errorf("got %v after %d notices", err, waits)
	}
}

func TestAnUploadResumes(t *testing.T) {
	m := servetest.Model(servetest.BulkySpec())
	client := servetest.NewClient(t, m.Program)
	size := int64(len(client.Keys))
	if size < 2*jobs.PartBytes+100<<10 {
		t.Fatalf("the keys have only %d bytes", size)
	}
	const half, overhead = jobs.PartBytes / 2, 200 << 10
	begin := func(t *testing.T) (*running, *servetest.Proxy) {
		s := start(t, m, serve.Config{Enclave: "simulated"})
		return s, servetest.NewProxy(t, s.address)
	}
	// finish checks that no more than some bytes were sent in vain.
	finish := func(t *testing.T, s *running, proxy *servetest.Proxy, waste int64) {
		t.Helper()
		connection, err := client.Connect(t, through(proxy))
		must(t, err)
		if sent := wantAllCut(t, proxy, servetest.ToServer); sent > size+waste+overhead {
			t.Errorf("sent %d bytes for keys of %d", sent, size)
		}
		must(t, client.Ask(t.Context(), connection, 1, 2))
		await(t, func() bool { return slices.Equal(s.files("uploads", "*"), []string{s.keyFile(client)}) })
	}
	// interrupt leaves the first part on the server, and half of the second.
	interrupt := func(t *testing.T, proxy *servetest.Proxy) {
		t.Helper()
		config := through(proxy)
		config.Patience = 0
		proxy.Cut(servetest.ToServer, 3*half)
		if _, err := client.Connect(t, config); err == nil {
			t.Fatal("the upload was not cut")
		}
	}

	t.Run("in one call", func(t *testing.T) {
		s, proxy := begin(t)
		proxy.Cut(servetest.ToServer, half, 4*half)
		finish(t, s, proxy, 2*half)
	})
	t.Run("after a restart of both sides", func(t *testing.T) {
		s, proxy := begin(t)
		interrupt(t, proxy)
		must(t, s.stop())
		s = start(t, m, s.config)
		proxy.Retarget(s.address)
		finish(t, s, proxy, half)
	})
	t.Run("from the start if the disk spoiled it", func(t *testing.T) {
		s, proxy := begin(t)
		interrupt(t, proxy)
		must(t, s.stop())
		servetest.Flip(t, s.files("uploads", "*")[0])
		s = start(t, m, s.config)
		proxy.Retarget(s.address)
		finish(t, s, proxy, half+size)
	})
	t.Run("whatever another client sends under its name", func(t *testing.T) {
		s, proxy := begin(t)
		interrupt(t, proxy)
		path := "/v1/uploads/" + client.Name.String()
		s.want(200, `"parts":0`, "GET", path, nil)
		s.want(409, "bad_upload", "PUT", path+"/1", []byte("x"))
		s.want(400, "does not hold evaluation keys", "PUT", path+"/0", bytes.Repeat([]byte("x"), 100))
		s.want(204, "", "PUT", path+"/0", client.Keys[:half])
		s.want(409, "bad_upload", "POST", path+"?parts=1", nil)
		s.want(404, "unknown_keys", "GET", protocol.Keys+client.Name.String(), nil)
		s.want(413, "too_large", "PUT", fmt.Sprint(path, "/", 1<<30), []byte("x"))
		s.want(413, "too_large", "PUT", path+"/0", client.Keys[:jobs.PartBytes+1])
		finish(t, s, proxy, half)
		s.want(204, "", "POST", path+"?parts=3", nil)
	})
}
