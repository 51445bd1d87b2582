package split

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/hecc/hecc/runtime/internal/assisted/oblivious"
	"github.com/hecc/hecc/runtime/internal/assisted/verdict"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// Session is the enclave's state for one client's connection, or for a part of its life. It serves one request at a time.
type Session struct {
	*Enclave
	// Observe, if set, is shown the result of each operation. It is for a client that is the enclave too.
	Observe func(op int, elements []float64)

	closeHost func() error
	encryptor *encryptor
	decryptor *decryptor
	probes    []probe
	machine   *oblivious.Machine
	inputs    [][]float64
	// number counts the steps so far.
	number uint64
	// failed is 1 from the first failed check on, and blown for the rest of a request. Both are secret.
	failed, blown uint64
	// broken says why no more can be exchanged with the host, which knows that anyway.
	broken error
}

// Connect greets the host, and draws a new key and new probes. If it fails, it closes the connection.
func (e *Enclave) Connect(ctx context.Context, host io.ReadWriteCloser) (*Session, error) {
	s := &Session{Enclave: e, closeHost: sync.OnceValue(host.Close), machine: e.program.NewMachine()}
	for _, input := range e.plan.Spec.Inputs {
		s.inputs = append(s.inputs, make([]float64, input.Size()))
	}
	random := newSampler(e.n)
	random.reseed(freshSeed())
	key, negative := e.newKey(random)
	s.encryptor, s.decryptor = e.newEncryptor(e.newSender(host), key, random), e.newDecryptor(e.newReceiver(host), negative)

	defer context.AfterFunc(ctx, func() { _ = s.closeHost() })()
	err := e.greet(s.encryptor.out)
	if err == nil {
		err = e.awaitGreeting(s.decryptor.in, "the host")
	}
	if err == nil {
		s.probes, err = e.newProbes(ctx, random)
	}
	if err != nil {
		_ = s.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s, nil
}

// newKey returns the transforms of a secret and of its negative.
func (s *scheme) newKey(random *sampler) (key, negative []uint64) {
	key, negative = make([]uint64, s.n), make([]uint64, s.n)
	random.ternary(key, s.Q)
	s.NTT(key, key, kernel.Whole)
	for i, x := range key {
		negative[i] = residue(-int64(x), s.Q)
	}
	return key, negative
}

// Answer evaluates a request. The reply is always whole, and only the client may look into it: it alone
// tells of a failed check or a blown fuse. An error is something that the host can see for itself.
func (s *Session) Answer(ctx context.Context, request []byte) ([]byte, error) {
	reply := make([]byte, s.plan.Spec.ReplyBytes())
	binary.LittleEndian.PutUint64(reply, verdict.HostFailed)
	if len(request) != s.plan.Spec.RequestBytes() {
		return reply, fmt.Errorf("the request has %d bytes, not %d", len(request), s.plan.Spec.RequestBytes())
	}
	if s.broken != nil {
		return reply, s.broken
	}
	for _, input := range s.inputs {
		for i := range input {
			input[i], request = math.Float64frombits(binary.LittleEndian.Uint64(request)), request[8:]
		}
	}
	defer context.AfterFunc(ctx, func() { _ = s.closeHost() })()
	s.blown = 0
	outputs, fault, err := s.machine.Run(ctx, s.inputs, s.step, s.Observe)
	if err != nil {
		s.broken = cmp.Or(ctx.Err(), err)
		_ = s.closeHost()
		return reply, s.broken
	}
	writeReply(reply, outputs, s.blown|fault, s.failed)
	return reply, nil
}

func writeReply(reply []byte, outputs [][]float64, blown, failed uint64) {
	binary.LittleEndian.PutUint64(reply, blown*verdict.Fuse|failed*verdict.HostFailed)
	kept := (blown | failed) - 1
	for _, output := range outputs {
		for _, x := range output {
			reply = reply[8:]
			binary.LittleEndian.PutUint64(reply, math.Float64bits(x)&kept)
		}
	}
}

// step has the host compute a product. Its reply is read while the request is still being written.
func (s *Session) step(op int, dst, x []float64) error {
	product := s.plan.Ops[op].Index
	t, p := s.products[product], &s.probes[product]
	c, head := s.newScaling(s.local, op, x), newHeader(s.number, freshSeed())
	s.number++

	sent := make(chan error)
	go func() { sent <- s.hangUpAfter(s.encryptor.send(head, t, p, &c, x)) }()
	misfit, err := s.decryptor.receive(head, t, p, &c, dst)
	if err := cmp.Or(s.hangUpAfter(err), <-sent); err != nil {
		return fmt.Errorf("the connection to the host broke: %w", err)
	}
	s.failed |= misfit | settle(&s.encryptor.expected, &s.decryptor.found)
	s.blown |= c.blown
	return nil
}

// hangUpAfter wakes the other half of a step if this one has failed.
func (s *Session) hangUpAfter(err error) error {
	if err != nil {
		_ = s.closeHost()
	}
	return err
}

// Close hangs up on the host, and wipes the key and all that the client sent.
func (s *Session) Close() error {
	s.broken = errors.New("the connection is closed")
	s.encryptor.wipe()
	s.decryptor.wipe()
	s.machine.Wipe()
	for _, p := range s.probes {
		p.wipe()
	}
	for _, input := range s.inputs {
		clear(input)
	}
	return s.closeHost()
}

// Past says whether a check has failed on a client's connection. It is secret.
type Past struct{ failed uint64 }

// Past returns what the connection's next session must Continue from.
func (s *Session) Past() Past { return Past{s.failed} }

// Continue makes a failure outlast the session that saw it.
func (s *Session) Continue(past Past) { s.failed |= past.failed }

// Steps returns the number of exchanges with the host so far.
func (s *Session) Steps() int { return int(s.number) }
