package split_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/split"
)

func TestABlownFuseConcernsOneSampleAndIsUnseen(t *testing.T) {
	s := newSite(t, 1)
	c := s.connect(t, nil)
	for i, outlier := range []float64{1e6, -1e300, math.Inf(1), math.NaN()} {
		// A client that keeps to no rule can send these.
		request, err := s.plan.Spec.Request(sample(0))
		must(t, err)
		binary.LittleEndian.PutUint64(request[800:], math.Float64bits(outlier))
		reply, err := c.session.Answer(t.Context(), request)
		must(t, err)
		s.wantRefusal(t, reply, assisted.ErrOutOfRange)

		reply, err = c.ask(t.Context(), t, sample(1))
		must(t, err)
		s.wantAnswer(t, sample(1), reply)
		if got, want := len(c.seen()), 1+2*(i+1)*len(s.sizes); got != want {
			t.Fatalf("the host saw %d messages, want %d", got, want)
		}
	}
}

func TestPrecisionFollowsTheInputsSize(t *testing.T) {
	s := newSite(t, 1)
	c := s.connect(t, nil)
	for _, size := range []float64{0, 1e-300, 1e-9, 3} {
		inputs := sample(2)
		for i := range inputs[0] {
			inputs[0][i] *= size
		}
		reply, err := c.ask(t.Context(), t, inputs)
		must(t, err)
		s.wantAnswer(t, inputs, reply)
	}
}

func TestTheHostSeesNoPatternInAnInputOfZeros(t *testing.T) {
	s := newSite(t, 1)
	zeros := [][]float64{make([]float64, len(sample(0)[0]))}
	seen := map[uint64]bool{}
	count, high := 0, 0
	for range 2 {
		c := s.connect(t, nil)
		for range 2 {
			_, err := c.ask(t.Context(), t, zeros)
			must(t, err)
		}
		for _, request := range c.seen()[1:] {
			editResidues(request, s.plan.Prime, func(_ int, r uint64) uint64 {
				seen[r], count, high = true, count+1, high+int(2*r/s.plan.Prime)
				return r
			})
		}
	}
	if count-len(seen) > 2 || math.Abs(float64(2*high-count)) > 7*math.Sqrt(float64(count)) {
		t.Errorf("of %d residues, %d differ and %d are in the upper half", count, len(seen), high)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestOtherWeightsAreRefused(t *testing.T) {
	s, other := newSite(t, 1), newSite(t, 2)
	damaged := slices.Clone(s.weights)
	damaged[len(damaged)/2] ^= 1
	for text, file := range map[string][]byte{"not the weights": other.weights, "corrupt": damaged, "truncated": s.weights[:len(s.weights)-20], "empty": nil} {
		_, err := split.NewEnclave(t.Context(), s.plan, bytes.NewReader(file))
		wantError(t, err, text)
		_, err = split.NewHost(t.Context(), s.plan, bytes.NewReader(file), 1)
		wantError(t, err, text)
	}
}

func (s *site) dial(t *testing.T, host *split.Host) error {
	t.Helper()
	near, far := net.Pipe()
	go func() { _ = host.Serve(t.Context(), far) }()
	_, err := s.enclave.Connect(t.Context(), near)
	return err
}

func TestWeightsThatChangeAfterTheStartAreRefused(t *testing.T) {
	s := newSite(t, 1)
	s.Assisted().Matrices[1][0]++
	var changed bytes.Buffer
	must(t, s.Assisted().WriteWeights(&changed))
	copy(s.weights, changed.Bytes())
	wantError(t, s.dial(t, s.host), "not the weights")
}

func TestAHostOfAnotherProgramIsNamed(t *testing.T) {
	wantError(t, newSite(t, 1).dial(t, newSite(t, 2).host), "the host runs another program")
}

func TestFaultyPlansAreRefused(t *testing.T) {
	s := newSite(t, 1)
	for text, spoil := range map[string]func(p *assisted.Plan){
		"128-bit bound":     func(p *assisted.Plan) { p.LogN = 10 },
		"61 bits at log N":  func(p *assisted.Plan) { p.Prime = 0x1fffffffffe00001 },
		"is no prime":       func(p *assisted.Plan) { p.Prime += 2 },
		"does not fit":      func(p *assisted.Plan) { p.Products[0].Packing.Lanes = 4096 },
		"out of range":      func(p *assisted.Plan) { p.Products[0].Packing.Tile = nil },
		"leave no room":     func(p *assisted.Plan) { p.Products[0].WeightBits = 45 },
		"suit its product":  func(p *assisted.Plan) { p.Products[0].Batch++ },
		"scale for each ch": func(p *assisted.Plan) { p.Products[0].InputScales = -1 },
	} {
		plan := *s.plan
		plan.Products = slices.Clone(plan.Products)
		spoil(&plan)
		_, err := split.NewEnclave(t.Context(), &plan, bytes.NewReader(s.weights))
		wantError(t, err, text)
	}
}
