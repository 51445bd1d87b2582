package clientcmd

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
)

// A host that holds true receipts can still drop, move or repeat rows.
func TestRowsMustAnswerTheirRequests(t *testing.T) {
	p := servetest.Model(servetest.Spec()).Program
	client := servetest.NewClient(t, p)
	signer, err := enclave.OpenSimulated("aa")
	servetest.Must(t, err)
	// Each message stands for its own response, and '-' for a refused sample.
	messages := map[rune]*runtime.Message{}
	for _, name := range "ab" {
		messages[name], err = p.Encrypt(client.Secret, [][]float64{{1, 2}})
		servetest.Must(t, err)
	}
	files := func(rows string) (*runtime.MessageReader, receipts.Reader) {
		var file, list bytes.Buffer
		w, signed := p.NewMessageWriter(&file), receipts.NewWriter(&list)
		for _, name := range rows {
			m := messages[name]
			if servetest.Must(t, w.Write(m)); m != nil {
				statement, err := receipts.For(p, client.Name, m, m)
				receipt, signErr := signer.Sign(statement)
				servetest.Must(t, errors.Join(err, signErr, signed.Write(receipt)))
			}
		}
		servetest.Must(t, errors.Join(w.Close(), signed.Close()))
		r, err := p.NewMessageReader(&file)
		listed, listErr := receipts.NewReader(&list)
		servetest.Must(t, errors.Join(err, listErr))
		return r, listed
	}
	const sent = "a-b"
	for _, returned := range []string{sent, "", "a", "a-", "a--", "--b", "b-a", "a-a", "ab", "a-bb", "a-b-"} {
		v := &verified{program: p, verifier: attest.Verifier{Policy: attest.SimulatedPolicy("aa")}, keys: []protocol.Digest{client.Name}}
		v.requests, _ = files(sent)
		v.responses, v.receipts = files(returned)
		for err = nil; err == nil; {
			_, err = v.Next()
		}
		if want := map[bool]error{true: io.EOF, false: attest.ErrRefused}[returned == sent]; !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", returned, err, want)
		}
	}
}
