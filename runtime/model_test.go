package runtime

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime/internal/evaluator"
)

// primes returns distinct NTT primes, each the first free one above 2^bits.
func primes(logN int, bits ...int) []uint64 {
	var found []uint64
	for _, b := range bits {
		q := uint64(1)<<b + 1
		for slices.Contains(found, q) || !new(big.Int).SetUint64(q).ProbablyPrime(0) {
			q += 2 << logN
		}
		found = append(found, q)
	}
	return found
}

// model is a program made by hand, with the same function in plain arithmetic.
type model struct {
	spec      Spec
	constants []Constant
	circuit   Circuit
	plain     func(inputs [][]float64) [][]float64
}

// withKeys lists the keys that the constants use, and the given ones.
func (m model) withKeys(t testing.TB, keys ...Key) model {
	t.Helper()
	params, err := NewParameters(m.spec.Parameters)
	must(t, err)
	for _, constant := range m.constants {
		for _, key := range params.KeysFor(constant) {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	m.spec.Keys = keys
	return m
}

func vector(length int, at func(s int) float64) Vector {
	v := Vector{Values: make([]float64, length)}
	for s := range v.Values {
		v.Values[s] = at(s)
	}
	return v
}

// network uses every operation: with h = Wx + b it returns (p(h) + h)·z, and the place of h's greatest element.
func network(t testing.TB) model {
	weight := func(row, column int) float64 { return math.Sin(float64(7*row*column+row+column)) / 20 }
	bias := func(row int) float64 { return 0.02 * float64(row-2) }
	layer := &LinearMap{Level: 4, Width: 8, Period: 4, Count: 1, Bias: []Vector{vector(4, bias)}}
	for in := range 2 {
		for k := range 4 {
			layer.Diagonals = append(layer.Diagonals, Diagonal{In: in, Giant: k & 2, Baby: k & 1,
				Values: vector(8, func(s int) float64 { return weight(s%4, 8*in+(s+k)%8) })})
		}
	}
	x := unitInput("x", 16, 8, 4)
	x.Shift, x.Scale, x.Lo, x.Hi, x.Calibrated = everywhere(1), everywhere(2), everywhere(-400), everywhere(400), true
	chain := primes(13, 38, 31, 31, 31, 31, 45)
	return model{
		spec: Spec{
			ID:         "0123abcd",
			Parameters: ParametersLiteral{LogN: 13, Q: chain[:5], P: chain[5:], Special: []int{1, 1, 1, 1, 1}, Scale: 1 << 31},
			Inputs:     []Input{x, unitInput("z", 4, 4, 1)},
			Results: []Result{
				{Size: 4, Level: 0, Layout: dense(4, 4), Limit: 3, Grid: 0x1p-14, Scale: 5},
				{Size: 4, Level: 3, Layout: dense(4, 4), Limit: 1, Grid: 0x1p-14, Scale: 1},
			},
			Outputs: []Output{
				{Name: "y", Shape: []int{4}},
				{Name: "label", Integer: true, Result: 1, Steps: []Step{{Kind: ArgMax, Size: 4, Stride: 1}}},
			},
		},
		constants: []Constant{layer, &Polynomial{Level: 3, Coefficients: []float64{0.1, 0.4, -0.2, 0.3}}},
		circuit: func(e *Evaluator, in []*Value) []*Value {
			h := e.Linear(0, in[0])
			p, lowered := e.Polynomial(1, h), e.Drop(h, 1)
			sum := e.Add(p, lowered)
			e.Release(p, lowered, in[0])
			y := e.Mul(sum, in[1])
			e.Release(sum, in[1])
			return []*Value{y, h}
		},
		plain: func(inputs [][]float64) [][]float64 {
			hs, y := make([]float64, 4), make([]float64, 4)
			for row := range hs {
				h := bias(row)
				for column, x := range inputs[0] {
					h += weight(row, column) * (x - 1) / 2
				}
				p := 0.1 + 0.4*h - 0.2*(2*h*h-1) + 0.3*(4*h*h*h-3*h)
				hs[row], y[row] = h, 5*(p+h)*inputs[1][row]
			}
			return [][]float64{y, {float64(slices.Index(hs, slices.Max(hs)))}}
		},
	}.withKeys(t, Key{Kind: Relinearization, Level: 1})
}

func networkSample(seed uint64) [][]float64 {
	r := rand.New(rand.NewPCG(seed, 1))
	return [][]float64{
		vector(16, func(int) float64 { return 4*r.Float64() - 1 }).Values,
		vector(4, func(int) float64 { return 2*r.Float64() - 1 }).Values,
	}
}

// tiny fits the smallest secure ring, with few bits of precision. The fixtures are its files.
func tiny(t testing.TB) model {
	pattern := []int32{1, 0}
	return model{
		spec: Spec{
			ID:         "f1c7",
			Parameters: ParametersLiteral{LogN: 11, Q: []uint64{249857, 61441}, P: []uint64{520193}, Special: []int{1, 1}, Scale: 1 << 16},
			Inputs:     []Input{unitInput("x", 2, 2, 1)},
			Results:    []Result{{Size: 2, Layout: dense(2, 2), Limit: 1.5, Grid: 0x1p-5, Scale: 1}},
			Outputs:    []Output{{Name: "y", Shape: []int{2}}},
		},
		constants: []Constant{
			&LinearMap{Level: 1, Width: 2, Period: 2, Count: 1, Bias: []Vector{{Values: []float64{0.125, 0}}}, Diagonals: []Diagonal{
				{Values: Vector{Values: []float64{0.25, 0.5}, Index: pattern}},
				{Baby: 1, Values: Vector{Values: []float64{0.5, -0.25}, Index: pattern}},
			}},
			&Polynomial{Level: 1, Coefficients: []float64{0, 1}},
		},
		circuit: func(e *Evaluator, in []*Value) []*Value { return []*Value{e.Linear(0, in[0])} },
		plain: func(inputs [][]float64) [][]float64 {
			x := inputs[0]
			return [][]float64{{0.5*x[0] - 0.25*x[1] + 0.125, 0.5*x[0] + 0.25*x[1]}}
		},
	}.withKeys(t)
}

var tinySample = [][]float64{{0.75, -0.5}}

const tinyTolerance = 0x1p-4

// session is a model with its keys made and everything loaded through the file formats.
type session struct {
	model
	*Program
	secret                *SecretKey
	keys                  *Keys
	weights               *Weights
	keysFile, weightsFile []byte
	hash                  string
}

func (m model) program(t testing.TB) *Program {
	t.Helper()
	p, err := NewProgram(m.spec)
	must(t, err)
	return p
}

func (m model) start(t testing.TB) *session {
	t.Helper()
	s := &session{model: m, Program: m.program(t)}
	var keys, weights bytes.Buffer
	var err error
	s.secret, err = s.NewSecretKey()
	must(t, err)
	must(t, s.WriteKeys(t.Context(), &keys, s.secret))
	s.hash, err = WriteWeights(&weights, m.constants)
	must(t, err)
	s.keysFile, s.weightsFile = keys.Bytes(), weights.Bytes()
	s.keys, err = s.ReadKeys(t.Context(), &keys)
	must(t, err)
	s.weights, err = s.ReadWeights(t.Context(), &weights, s.hash)
	must(t, err)
	return s
}

func (s *session) loadedKeys() []Key { return each((*evaluator.Keys)(s.keys).Loaded(), keyOf) }

func (s *session) request(t testing.TB, inputs [][]float64) *Message {
	t.Helper()
	request, err := s.Encrypt(s.secret, inputs)
	must(t, err)
	return request
}

func (s *session) respond(t testing.TB, request *Message) *Message {
	t.Helper()
	response, err := s.Evaluate(t.Context(), s.circuit, s.weights, s.keys, request, Options{})
	must(t, err)
	return response
}

func (s *session) wantAnswer(t testing.TB, response *Message, inputs [][]float64, tolerance float64) {
	t.Helper()
	got, err := s.Decrypt(s.secret, response)
	must(t, err)
	wantClose(t, slices.Concat(got...), slices.Concat(s.plain(inputs)...), tolerance)
}

func secretFile(t testing.TB, sk *SecretKey) []byte {
	t.Helper()
	var file bytes.Buffer
	if n, err := sk.WriteTo(&file); err != nil || n != int64(file.Len()) {
		t.Fatalf("wrote %d bytes, reported %d: %v", file.Len(), n, err)
	}
	return file.Bytes()
}

func messageFile(t testing.TB, p *Program, messages ...*Message) []byte {
	t.Helper()
	var file bytes.Buffer
	w := p.NewMessageWriter(&file)
	for _, m := range messages {
		must(t, w.Write(m))
	}
	must(t, w.Close())
	return file.Bytes()
}

func readMessages(p *Program, file []byte) ([]*Message, error) {
	r, err := p.NewMessageReader(bytes.NewReader(file))
	var messages []*Message
	for err == nil {
		var m *Message
		if m, err = r.Next(); err == nil {
			messages = append(messages, m)
		}
	}
	if errors.Is(err, io.EOF) {
		return messages, nil
	}
	return nil, err
}
