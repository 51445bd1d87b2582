package clientcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
)

// verified gives the responses of a file, each only once its receipt has tied it to the request in
// the same row of another.
type verified struct {
	program             *runtime.Program
	verifier            attest.Verifier
	keys                []protocol.Digest
	requests, responses *runtime.MessageReader
	receipts            receipts.Reader
	row                 int
	revisions           revisions
}

// Next is as that of a MessageReader.
func (v *verified) Next() (*runtime.Message, error) {
	v.row++
	response, err := v.responses.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	request, requestErr := v.requests.Next()
	switch {
	case requestErr != nil && !errors.Is(requestErr, io.EOF):
		return nil, fmt.Errorf("the requests: %w", requestErr)
	case (err == nil) != (requestErr == nil), (response == nil) != (request == nil):
		return nil, fmt.Errorf("%w: the responses do not answer the requests, from sample %d on", attest.ErrRefused, v.row)
	case response == nil:
		return nil, err
	}
	if err := v.check(request, response); err != nil {
		return nil, fmt.Errorf("sample %d: %w", v.row, err)
	}
	v.row += response.Samples() - 1
	return response, nil
}

func (v *verified) check(request, response *runtime.Message) error {
	receipt, err := v.receipts.Next()
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: it has no receipt", attest.ErrRefused)
	} else if err != nil {
		return err
	}
	// If the receipt names none of the client's keys, any of them makes it fail.
	keys := v.keys[max(0, slices.Index(v.keys, receipt.Statement().Keys))]
	want, err := receipts.For(v.program, keys, request, response)
	if err != nil {
		return err
	}
	if _, err = v.verifier.VerifyReceipt(context.Background(), receipt, want); err == nil {
		v.revisions.note(receipt)
	}
	return err
}
