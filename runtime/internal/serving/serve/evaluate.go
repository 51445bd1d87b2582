package serve

import (
	"context"
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/evaluator/timings"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/keystore"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
)

func (s *Server) evaluate(w http.ResponseWriter, r *http.Request, keys protocol.Digest) error {
	limit := protocol.RequestBytes(s.model.Program)
	if r.ContentLength > limit {
		return route.Oversized(limit)
	}
	if !s.store.Touch(keys) {
		return keystore.ErrUnknown
	}
	client, control := access.ClientOf(r.Context()), http.NewResponseController(w)
	if err := s.ledger.Allows(client, s.samples()); err != nil {
		return err
	}
	seat, wait := s.admission.enter(shareOf(client, keys.String()), limit, func() {
		_, _ = control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now())
	})
	if seat == nil {
		return queueFull(wait)
	}
	defer s.admission.leave(seat)
	request, err := route.ReadAll(w, r, limit)
	if err != nil {
		return err
	}
	if !s.admission.await(seat, time.Time{}) {
		return queueFull(0)
	}
	release, err := s.store.Hold(keys)
	if err != nil {
		return err
	}
	defer release()
	if err := s.ledger.Spend(client, s.samples()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(timed(r.Context(), r), s.limits.Timeout)
	defer cancel()
	defer fair.Pin(ctx)()
	answer, receiptLength, err := s.answer(ctx, seat.client, keys, request)
	if err != nil {
		return err
	}
	answer = withTimings(ctx, w.Header(), answer)
	client.TellQuota(w.Header())
	route.BeginResult(w, int64(len(answer)), receiptLength)
	s.admission.await(seat, dueFor(int64(len(answer))))
	// A write fails only if the client has gone. The last byte waits in a buffer until the handler has
	// returned, so the place is free before the client can ask again.
	_, _ = w.Write(answer[:len(answer)-1])
	_, _ = w.Write(answer[len(answer)-1:])
	return nil
}

// answer returns the file of the response to a request's file, followed in an enclave by its receipt.
func (s *Server) answer(ctx context.Context, client string, keys protocol.Digest, request []byte) (answer []byte, receiptLength int, err error) {
	waited := timings.From(ctx).Operation("wait")
	err = s.admission.run(ctx, client, func(threads int) (err error) {
		waited()
		answer, err = s.respond(ctx, keys, request, threads)
		return err
	})
	if err != nil || s.enclave == nil {
		return answer, 0, err
	}
	receipt, err := s.enclave.Sign(receipts.ForFiles(s.model.Program, keys, request, answer))
	if err != nil {
		return nil, 0, err
	}
	file, err := receipt.MarshalBinary()
	return append(answer, file...), len(file), err
}

func (s *Server) respond(ctx context.Context, name protocol.Digest, file []byte, threads int) ([]byte, error) {
	p := s.model.Program
	request, err := protocol.DecodeRequest(p, file)
	if err != nil {
		return nil, route.Bad(err)
	}
	weights, err := s.vault.Weights()
	if err != nil {
		return nil, err
	}
	var response *runtime.Message
	err = s.cache.with(ctx, name, func(keys *runtime.Keys) (err error) {
		began := false
		circuit := func(e *runtime.Evaluator, in []*runtime.Value) []*runtime.Value {
			began = true
			return s.model.Circuit(e, in)
		}
		response, err = p.Evaluate(ctx, circuit, weights, keys, request, runtime.Options{Threads: threads})
		if s.weightsHealth.note(err); err != nil && !began && ctx.Err() == nil {
			// What is refused before the circuit begins is a request that does not go with its keys.
			return route.Bad(err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return protocol.Encode(p, response)
}
