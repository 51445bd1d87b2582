// Package receipts ties an enclave's receipts to messages, and stores them beside a file of responses.
package receipts

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// Suffix follows the name of a file of responses, to name that of their receipts.
const Suffix = ".receipts"

// ForFiles returns what a receipt says of one sample, given the files that protocol.Encode makes.
func ForFiles(p *runtime.Program, keys protocol.Digest, request, response []byte) attest.Statement {
	return attest.Statement{Program: p.Spec().ID, Keys: keys, Input: sha256.Sum256(request), Output: sha256.Sum256(response)}
}

// For returns what a receipt says of one sample.
func For(p *runtime.Program, keys protocol.Digest, request, response *runtime.Message) (attest.Statement, error) {
	input, inputErr := protocol.Encode(p, request)
	output, outputErr := protocol.Encode(p, response)
	return ForFiles(p, keys, input, output), errors.Join(inputErr, outputErr)
}

// Writer writes a receipt for each sample that has a response, in order.
type Writer struct{ out *wire.Writer }

// NewWriter begins a file of receipts.
func NewWriter(w io.Writer) Writer { return Writer{wire.NewWriter(w, wire.Receipts)} }

// Write adds a receipt.
func (w Writer) Write(r *attest.Receipt) error {
	file, err := r.MarshalBinary()
	if err != nil {
		return err
	}
	w.out.Int(len(file))
	w.out.Bytes(file)
	return w.out.EndRecord()
}

// Close ends the file.
func (w Writer) Close() error { return w.out.Close() }

// Reader reads what a Writer wrote.
type Reader struct{ in *wire.Reader }

// NewReader opens a file of receipts.
func NewReader(r io.Reader) (Reader, error) {
	in, err := wire.NewReader(r, wire.Receipts)
	return Reader{in}, err
}

// Next returns the next receipt, unverified, or io.EOF at the file's checked end.
func (r Reader) Next() (*attest.Receipt, error) {
	if !r.in.Next() {
		if err := r.in.Err(); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
	size := r.in.Int()
	if size < 0 || size > attest.MaxReceiptSize {
		r.in.Corrupt("a receipt has %d bytes", size)
		size = 0
	}
	file := make([]byte, size)
	r.in.Bytes(file)
	if err := r.in.EndRecord(); err != nil {
		return nil, err
	}
	return attest.ParseReceipt(file)
}

// Cached spares a source the same question for every receipt of one enclave. A nil source stays nil.
func Cached(source attest.Source) attest.Source {
	if source == nil {
		return nil
	}
	const lifetime = 10 * time.Minute
	var last struct {
		sync.Mutex
		quote      string
		collateral *attest.Collateral
		at         time.Time
	}
	return func(ctx context.Context, quote []byte) (*attest.Collateral, error) {
		last.Lock()
		defer last.Unlock()
		if asked := string(quote); asked != last.quote || time.Since(last.at) > lifetime {
			collateral, err := source(ctx, quote)
			if err != nil {
				return nil, err
			}
			last.quote, last.collateral, last.at = asked, collateral, time.Now()
		}
		return last.collateral, nil
	}
}
