package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/queue"
	"github.com/hecc/hecc/runtime/jobs"
)

func TestMadeUpCredentialsTakeNoNamedClientsPlaceForKeys(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway("--key-store", "4MiB", "--key-size", "8MiB", "--clients", listOf(t, "alice"))
	alice, mallory := c.newKeys(c.model.program).connect(gateway.address, as("alice")), c.client(gateway)
	part := make([]byte, 512<<10)
	// She has two sets, so neither is safe as her only one.
	alice.expect(http.StatusNoContent, "PUT", fmt.Sprintf("/v1/uploads/%064x/0", 98), part)
	for i := range 10 {
		mallory.secret = c.newKeys(c.model.program).secret
		mallory.call("PUT", fmt.Sprintf("/v1/uploads/%064x/0", i), part)
	}
	alice.expect(http.StatusNoContent, "PUT", fmt.Sprintf("/v1/uploads/%064x/0", 99), part)
	alice.expect(http.StatusNoContent, "GET", "/v1/keys/"+alice.name, nil)
}

func TestKeysMakeWayFromWhoeverHasMost(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	const store, each = 4 << 20, 512 << 10
	gateway := c.gateway("--key-store", fmt.Sprint(store), "--key-size", "8MiB")
	alice, mallory := c.client(gateway), c.client(gateway)
	j := mallory.submit(1)
	for i := range 3 * store / each {
		// These are key sets, uploads that are left, and uploads that fail.
		file := bytes.Repeat([]byte{byte(i)}, each)
		upload := fmt.Sprintf("/v1/uploads/%x", sha256.Sum256(file))
		if i%3 == 2 {
			file[0]++
		}
		if mallory.expect(http.StatusNoContent, "PUT", upload+"/0", file); i%3 != 1 {
			mallory.expect([]int{http.StatusCreated, 0, http.StatusConflict}[i%3], "POST", upload+"?parts=1", nil)
		}
	}
	mallory.expect(http.StatusNotFound, "GET", fmt.Sprintf("/v1/keys/%x", sha256.Sum256(make([]byte, each))), nil)
	alice.expect(http.StatusNoContent, "GET", "/v1/keys/"+alice.name, nil)
	bob := c.client(gateway)
	c.worker(c.server().address)
	mallory.succeeds(j, 1)
	alice.succeeds(alice.submit(2), 1)
	bob.succeeds(bob.submit(3), 1)
}

// keyStore lets a test be a gateway with bounds on keys that no flag gives.
func (c *cluster) keyStore(s queue.Settings) (*queue.Queue, inside) {
	s.Jobs, s.Lease, s.JobTimeout, s.KeyRetention = 1, time.Hour, time.Hour, time.Hour
	in := c.inside()
	q, err := queue.Create(in.ctx, in.Conn(), c.model.program.Spec().ID, s, slog.New(slog.DiscardHandler))
	must(c.t, err)
	c.t.Cleanup(q.Close)
	return q, in
}

func TestTinyUploadsLeaveFewRecords(t *testing.T) {
	t.Parallel()
	const pieces = 16
	q, in := newCluster(t, tiny(t), 1).keyStore(queue.Settings{DefaultKeyStore: 1 << 30, KeyPieces: pieces, ProgramKeyBytes: 1 << 20})
	for i := range 6 * pieces {
		// These are key sets, uploads that are left, and uploads that fail.
		upload := jobs.Ref{Owner: fmt.Sprint(i), ID: fmt.Sprintf("%x", sha256.Sum256([]byte{byte(i)}))}
		must(t, q.PutPart(in.ctx, upload, 0, bytes.NewReader(bytes.Repeat([]byte{byte(i)}, 1+i%3/2))))
		if i%3 != 1 && (q.FinishUpload(in.ctx, upload, 1) == nil) != (i%3 == 0) {
			t.Fatalf("upload %d ends in the wrong way", i)
		}
	}
	if objects, records := len(in.objects("keys")), in.stream("KV_"+in.prefix+"records").State.Msgs; objects > pieces || records > pieces {
		t.Errorf("%d objects and %d records are left", objects, records)
	}
}

func TestOneClientsJobsPinOnlyItsShareOfTheKeys(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	gateway := c.gateway("--key-store", "4MiB", "--key-size", "1MiB", "--clients", listOf(t, "alice", "mallory"))
	c.queue()
	gateway.awaitText(inLanes)
	// pin uploads a large file as keys, and queues a job with them.
	pin := func(c *client, number int) answer {
		file, request := bytes.Repeat([]byte{byte(number)}, 900<<10), c.requestFile(0)
		name := fmt.Sprintf("%x", sha256.Sum256(file))
		if a := c.call("PUT", "/v1/uploads/"+name+"/0", file); a.err != nil {
			return a
		}
		c.expect(http.StatusCreated, "POST", "/v1/uploads/"+name+"?parts=1", nil)
		return c.call("PUT", submitPath(number, name, request), request)
	}
	mallory, alice := c.newKeys(c.model.program).connect(gateway.address, as("mallory")), c.newKeys(c.model.program)
	var got []int
	for number := range 5 {
		got = append(got, pin(mallory, number).status)
	}
	alice.address, alice.token = gateway.address, tokenOf("alice")
	// Then the store is full of keys that jobs need, which will pass.
	got = append(got, pin(alice, 5).status, pin(alice, 6).status)
	if want := []int{202, 202, 202, 429, 429, 202, 429}; !slices.Equal(got, want) {
		t.Errorf("the statuses are %v, want %v", got, want)
	}
}

func TestTheKeyStoreHasABoundThatNATSDoesNotKnow(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	c.gateway().awaitText(`"key_store_mib":4096`)
	// Filling that would take too long.
	const store = 1 << 20
	q, in := c.keyStore(queue.Settings{DefaultKeyStore: store, KeyPieces: 100})
	for i := range 8 {
		must(t, q.PutPart(in.ctx, jobs.Ref{Owner: "a", ID: fmt.Sprint(i)}, 0, bytes.NewReader(make([]byte, store/3))))
	}
	if keys := in.stream("OBJ_" + in.prefix + "keys"); keys.State.Bytes > store || keys.Config.MaxBytes > 0 {
		t.Errorf("the keys take %d bytes, and NATS has reserved %d", keys.State.Bytes, keys.Config.MaxBytes)
	}
}

func TestWhatTheFirstReleaseHasDeletedTakesNoRoom(t *testing.T) {
	t.Parallel()
	const pieces = 4
	q, in := newCluster(t, tiny(t), 1).keyStore(queue.Settings{DefaultKeyStore: 1 << 30, KeyPieces: pieces})
	for i := range 2 * pieces {
		name := fmt.Sprintf("%064x.AAAAAAAA", i)
		_, err := in.bucket("keys").PutString(in.ctx, name, "keys")
		must(t, err)
		must(t, in.bucket("keys").Delete(in.ctx, name))
	}
	must(t, q.PutPart(in.ctx, jobs.Ref{Owner: "a", ID: "b"}, 0, bytes.NewReader([]byte("keys"))))
}
