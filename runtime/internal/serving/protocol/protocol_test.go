package protocol_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
)

// Receipts rest on this: a request that has been read is written again as the same bytes.
func FuzzARequestHasOneFile(f *testing.F) {
	p := servetest.Model(servetest.Spec()).Program
	client := servetest.NewClient(f, p)
	request, err := p.Encrypt(client.Secret, [][]float64{{1, 2}})
	servetest.Must(f, err)
	valid, err := protocol.Encode(p, request)
	servetest.Must(f, err)
	if int64(len(valid)) > protocol.RequestBytes(p) || int64(len(client.Keys)) > protocol.KeyBytes(p) {
		f.Fatal("a valid file is over its bound")
	}
	for _, seed := range [][]byte{valid, valid[:100], client.Keys[:200], nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		m, err := protocol.DecodeRequest(p, file)
		if err != nil {
			if bytes.Equal(file, valid) {
				t.Fatal(err)
			}
			return
		}
		if again, err := protocol.Encode(p, m); err != nil || !bytes.Equal(again, file) {
			t.Errorf("the request is written differently: %v", err)
		}
		if protocol.CheckKeys(p, bytes.NewReader(file)) == nil {
			t.Error("a request passes for keys")
		}
	})
}

// An enclave seals this text, so it is a stored format.
func TestSealedSecretsStillOpen(t *testing.T) {
	for text, want := range map[string]protocol.Secrets{
		`{"weights_key":"a2V5","token":"shared"}`: {WeightsKey: []byte("key"), Token: "shared"},
		`{"weights_key":"a2V5","clients":[]}`:     {WeightsKey: []byte("key"), Clients: []byte("[]")},
	} {
		var got protocol.Secrets
		if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
}
