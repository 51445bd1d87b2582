package runtime

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"
)

func TestNetworkThroughFiles(t *testing.T) {
	s := network(t).start(t)
	server := s.program(t)
	keys, err := server.ReadKeys(t.Context(), bytes.NewReader(s.keysFile))
	must(t, err)
	weights, err := server.ReadWeights(t.Context(), bytes.NewReader(s.weightsFile), s.hash)
	must(t, err)

	samples := [][][]float64{nil, networkSample(1), nil, networkSample(2), networkSample(3), nil}
	messages := make([]*Message, len(samples))
	for i, sample := range samples {
		if sample != nil {
			messages[i] = s.request(t, sample)
		}
	}
	messages, err = readMessages(server, messageFile(t, s.Program, messages...))
	must(t, err)
	for i, request := range messages {
		if request != nil {
			messages[i], err = server.Evaluate(t.Context(), s.circuit, weights, keys, request, Options{})
			must(t, err)
		}
	}
	messages, err = readMessages(s.Program, messageFile(t, server, messages...))
	must(t, err)
	s.secret, err = s.ReadSecretKey(bytes.NewReader(secretFile(t, s.secret)))
	must(t, err)
	for i, sample := range samples {
		if sample != nil {
			s.wantAnswer(t, messages[i], sample, 1e-3)
		} else if messages[i] != nil {
			t.Errorf("sample %d lost its refusal", i)
		}
	}
}

// A generated client and server in one process each have a Program of their own.
func TestPartsPassBetweenEqualPrograms(t *testing.T) {
	s := network(t).start(t)
	server := s.program(t)
	weights, err := server.NewWeights(t.Context(), s.constants)
	must(t, err)
	for _, w := range []*Weights{weights, s.weights} {
		response, err := server.Evaluate(t.Context(), s.circuit, w, s.keys, s.request(t, networkSample(10)), Options{})
		must(t, err)
		s.wantAnswer(t, response, networkSample(10), 1e-3)
	}
}

func TestConcurrentEvaluationsAgreeBitForBit(t *testing.T) {
	s := network(t).start(t)
	request := s.request(t, networkSample(4))
	before := messageFile(t, s.Program, request)
	responses, errs := make([]*Message, 6), make([]error, 6)
	var group sync.WaitGroup
	for i := range responses {
		group.Go(func() {
			responses[i], errs[i] = s.Evaluate(t.Context(), s.circuit, s.weights, s.keys, request, Options{Threads: i})
		})
	}
	group.Wait()
	must(t, errors.Join(errs...))
	s.wantAnswer(t, responses[0], networkSample(4), 1e-3)
	for i, response := range responses {
		if !bytes.Equal(messageFile(t, s.Program, response), messageFile(t, s.Program, responses[0])) {
			t.Errorf("the response on %d threads differs", i)
		}
	}
	if !bytes.Equal(messageFile(t, s.Program, request), before) {
		t.Error("the request changed")
	}
}

func TestValuesOfSeveralCiphertexts(t *testing.T) {
	m := network(t)
	m.spec.Inputs = []Input{unitInput("a", 7, 4, 2), unitInput("b", 7, 4, 2)}
	m.spec.Results = []Result{
		{Size: 7, Level: 0, Layout: dense(7, 4), Limit: 3, Grid: 0x1p-14, Scale: 1},
		{Size: 7, Level: 2, Layout: dense(7, 4), Limit: 3, Grid: 0x1p-14, Scale: 1},
	}
	m.spec.Outputs = []Output{{Shape: []int{7}}, {Shape: []int{7}, Result: 1}}
	m.constants = []Constant{&Polynomial{Level: 1, Coefficients: []float64{0.25, -0.5}}}
	m.circuit = func(e *Evaluator, in []*Value) []*Value {
		same := e.Drop(in[0], 2)
		product := e.Mul(e.Add(same, in[1]), in[1])
		e.Release(same)
		return []*Value{e.Polynomial(0, product), in[0]}
	}
	m.plain = func(in [][]float64) [][]float64 {
		return [][]float64{vector(7, func(i int) float64 { return 0.25 - 0.5*(in[0][i]+in[1][i])*in[1][i] }).Values, in[0]}
	}
	s := m.withKeys(t, Key{Kind: Relinearization, Level: 4}).start(t)
	sample := [][]float64{{0.1, -0.2, 0.3, 0.4, -0.5, 0.6, 0.7}, {0.5, 0.4, -0.3, 0.2, 0.1, 0, -0.6}}
	responses, err := readMessages(s.Program, messageFile(t, s.Program, s.respond(t, s.request(t, sample))))
	must(t, err)
	s.wantAnswer(t, responses[0], sample, 1e-3)
}

func TestOutputsLieOnTheGrid(t *testing.T) {
	s := network(t).start(t)
	outputs, err := s.Decrypt(s.secret, s.respond(t, s.request(t, networkSample(5))))
	must(t, err)
	for _, y := range outputs[0] {
		if steps := y / 5 / 0x1p-14; steps != math.Round(steps) {
			t.Errorf("%v is %v steps of the grid", y, steps)
		}
	}
}

func TestOverflowIsFlagged(t *testing.T) {
	s := network(t).start(t)
	sample := networkSample(6)
	sample[0][3] = 399
	if outputs, err := s.Decrypt(s.secret, s.respond(t, s.request(t, sample))); !errors.Is(err, ErrOutOfRange) {
		t.Errorf("an overflow decrypted to %v, %v", outputs, err)
	}
	sample[0][3] = 401
	if _, err := s.Encrypt(s.secret, sample); !errors.Is(err, ErrOutOfRange) {
		t.Errorf("an input outside its range gave %v", err)
	}
}

// cancelAfter cancels a context once some bytes have been written.
type cancelAfter struct {
	bytes  int
	cancel func()
}

func (c *cancelAfter) Write(b []byte) (int, error) {
	if c.bytes -= len(b); c.bytes < 0 {
		c.cancel()
	}
	return len(b), nil
}

func TestCancellation(t *testing.T) {
	s := network(t).start(t)
	wantCancelled := func(step string, err error) {
		t.Helper()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v", step, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := s.Evaluate(ctx, func(e *Evaluator, in []*Value) []*Value {
		h := e.Linear(0, in[0])
		cancel()
		if e.Polynomial(1, h) != nil {
			t.Error("an operation ran after the cancellation")
		}
		return s.circuit(e, in)
	}, s.weights, s.keys, s.request(t, networkSample(7)), Options{})
	wantCancelled("Evaluate", err)
	_, err = s.ReadKeys(ctx, bytes.NewReader(s.keysFile))
	wantCancelled("ReadKeys", err)
	_, err = s.ReadWeights(ctx, bytes.NewReader(s.weightsFile), s.hash)
	wantCancelled("ReadWeights", err)
	_, err = s.NewWeights(ctx, s.constants)
	wantCancelled("NewWeights", err)

	ctx, cancel = context.WithCancel(t.Context())
	wantCancelled("WriteKeys", s.WriteKeys(ctx, &cancelAfter{10_000, cancel}, s.secret))
}

func TestFaultyCircuits(t *testing.T) {
	s := network(t).start(t)
	request := s.request(t, networkSample(8))
	for want, op := range map[string]func(e *Evaluator, x, z *Value) *Value{
		"constant 1 is not a linear map":       func(e *Evaluator, x, _ *Value) *Value { return e.Linear(1, x) },
		"constant 9 is not a polynomial":       func(e *Evaluator, x, _ *Value) *Value { return e.Polynomial(9, x) },
		"takes 2 ciphertexts, not 0":           func(e *Evaluator, _, _ *Value) *Value { return e.Linear(0) },
		"constant 0 applies at level 4, not 1": func(e *Evaluator, _, z *Value) *Value { return e.Linear(0, z, z) },
		"constant 1 applies at level 3, not 4": func(e *Evaluator, x, _ *Value) *Value { return e.Polynomial(1, x) },
		"levels 4 and 1":                       func(e *Evaluator, x, z *Value) *Value { return e.Add(x, z) },
		"values of 2 and 1 ciphertexts":        func(e *Evaluator, x, z *Value) *Value { return e.Add(e.Drop(x, 1), z) },
		"from level 1 to level 2":              func(e *Evaluator, _, z *Value) *Value { return e.Drop(z, 2) },
		"no level left":                        func(e *Evaluator, _, z *Value) *Value { z = e.Drop(z, 0); return e.Mul(z, z) },
		"Add uses a value that is nil":         func(e *Evaluator, x, _ *Value) *Value { e.Release(x); return e.Add(x, x) },
		"key for multiplying at level 4":       func(e *Evaluator, x, _ *Value) *Value { return e.Mul(x, x) },
		"at level 1, not 1 at level 0":         func(_ *Evaluator, _, z *Value) *Value { return z },
	} {
		_, err := s.Evaluate(t.Context(), func(e *Evaluator, in []*Value) []*Value {
			return slices.Repeat([]*Value{op(e, in[0], in[1])}, 2)
		}, s.weights, s.keys, request, Options{})
		wantError(t, err, want)
	}
	_, err := s.Evaluate(t.Context(), func(*Evaluator, []*Value) []*Value { return nil }, s.weights, s.keys, request, Options{})
	wantError(t, err, "returns 0 results, not 2")
}

func TestMismatchedParts(t *testing.T) {
	s, stranger, large := tiny(t).start(t), tiny(t).start(t), network(t).start(t)
	retrained := tiny(t)
	retrained.spec.ID = "beef"
	other := retrained.start(t)
	request := s.request(t, tinySample)
	response := s.respond(t, request)

	evaluate := func(w *Weights, k *Keys, m *Message) error {
		_, err := s.Evaluate(t.Context(), s.circuit, w, k, m, Options{})
		return err
	}
	wantError(t, evaluate(s.weights, s.keys, response), "already evaluated")
	wantError(t, evaluate(s.weights, stranger.keys, request), "evaluation keys come from secret key")
	wantError(t, evaluate(s.weights, large.keys, request), "other parameters")
	wantError(t, evaluate(other.weights, s.keys, request), "weights were loaded for another program")
	wantError(t, evaluate(s.weights, other.keys, other.request(t, tinySample)), "another program (beef, and this is f1c7)")
	wantError(t, evaluate(s.weights, s.keys, nil), "no message")
	wantError(t, evaluate(s.weights, nil, request), "needs a circuit, weights and evaluation keys")

	decrypt := func(p *Program, sk *SecretKey, m *Message) error {
		_, err := p.Decrypt(sk, m)
		return err
	}
	wantError(t, decrypt(s.Program, s.secret, request), "has not evaluated")
	wantError(t, decrypt(s.Program, stranger.secret, response), "and this is secret key")
	wantError(t, decrypt(s.Program, large.secret, response), "log N 13, and this program's has log N 11")
	wantError(t, decrypt(other.Program, s.secret, response), "another program")
	wantError(t, decrypt(s.Program, &SecretKey{}, response), "no secret key")
}
