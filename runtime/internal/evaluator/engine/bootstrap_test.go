package engine_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// smallTolerance bounds the RMS error of smallDesign.
const smallTolerance = 0x1p-16

func TestBootstrapEveryPeriod(t *testing.T) {
	r := newRig(t, smallDesign(512, 1, 2, 4, 8, 16, 32, 64, 128, 256))
	for i, period := range r.Periods {
		values, level := sample("uniform", period, 1), i%(r.top+1)
		clear(r.asked)
		// The bound is on an RMS, which one or two random errors do not show.
		runs, squares := max(16/period, 1), 0.0
		for range runs {
			deviation := r.deviation(r.bootstrap(r.encrypt(values), period, level, 1), values)
			squares += deviation * deviation
		}
		if got := math.Sqrt(squares / float64(runs)); !(got < smallTolerance) {
			t.Errorf("period %d to level %d: the error is 2^%.1f", period, level, math.Log2(got))
		}
		if listed := r.b.Keys(period); len(listed) != len(r.asked) || slices.ContainsFunc(listed, func(id engine.KeyID) bool { return !r.asked[id] }) {
			t.Errorf("period %d used the keys %v, and lists %v", period, r.asked, listed)
		}
	}
}

func TestBootstrapAnyDataAndBound(t *testing.T) {
	r := newRig(t, smallDesign(512))
	for kind := range kinds {
		for _, bound := range []float64{0.4, 13, 1000} {
			values := sample(kind, 512, bound)
			if got := r.deviation(r.bootstrap(r.encrypt(values), 512, r.top, bound), values); !(got < smallTolerance*bound) {
				t.Errorf("%s up to %g: the error is 2^%.1f of that", kind, bound, math.Log2(got/bound))
			}
		}
	}
}

func TestBootstrapClearsTheImaginaryPart(t *testing.T) {
	r := newRig(t, smallDesign(512, 16))
	for _, period := range r.Periods {
		values := sample("relu", period, 1)
		ct := r.e.Add(r.encrypt(values), engine.TimesI(r.p, r.encrypt(sample("negative", period, 1))))
		if got := engine.Decrypt(r.p, r.sk, ct)[0]; math.Abs(imag(got)) < 0.4 {
			t.Fatalf("the argument %g has no large imaginary part", got)
		}
		for s, got := range engine.Decrypt(r.p, r.sk, r.bootstrap(ct, period, r.top, 1)) {
			if want := values[s%period]; !(cmplx.Abs(got-complex(want, 0)) < 8*smallTolerance) {
				t.Fatalf("period %d: slot %d is %g, want %g", period, s, got, want)
			}
		}
	}
}

func TestBootstrapResultComputesAndBootstrapsAgain(t *testing.T) {
	r := newRig(t, smallDesign(512))
	id := engine.KeyID{Relinearization: true, Level: r.Reserve + 1}
	r.keys[id] = engine.GenerateKey(r.p, r.sk, id)
	values := sample("negative", 512, 1)
	ct := r.encrypt(values)
	for range 3 {
		raised := r.bootstrap(ct, 512, id.Level, 1)
		var err error
		ct, err = r.e.Mul(raised, raised)
		check(t, err)
		for i, v := range values {
			values[i] = v * v
		}
	}
	if got := r.deviation(ct, values); !(got < 8*smallTolerance) {
		t.Errorf("the error of the eighth power is 2^%.1f", math.Log2(got))
	}
}

func TestBootstrapGivesTheSameBits(t *testing.T) {
	r := newRig(t, smallDesign(512, 32))
	onDemand, err := engine.NewBootstrapper(r.p, engine.BootstrapSpec(r.BootstrapLiteral))
	check(t, err)
	written := func(ct *engine.Ciphertext) []byte {
		var buffer bytes.Buffer
		check(t, r.p.WriteCiphertext(&buffer, ct, false))
		return buffer.Bytes()
	}
	for _, period := range r.Periods {
		ct := r.encrypt(sample("uniform", period, 1))
		before, want := written(ct), written(r.bootstrap(ct, period, 3, 1))
		for threads, b := range map[int]*engine.Bootstrapper{1: onDemand, 2: r.b, 3: onDemand, 5: r.b} {
			var stages []string
			got, err := engine.NewEvaluator(r.p, r, threads).Bootstrap(t.Context(), b, ct, period, 3, 1,
				func(stage string, _ time.Duration) { stages = append(stages, stage) })
			check(t, err)
			if !bytes.Equal(written(got), want) {
				t.Errorf("period %d: the result on %d threads differs", period, threads)
			}
			if !slices.Equal(stages, []string{"slots-to-coefficients", "raise", "coefficients-to-slots", "modular reduction"}) {
				t.Errorf("the stages are %q", stages)
			}
		}
		if !bytes.Equal(written(ct), before) {
			t.Error("the argument changed")
		}
	}
}

// Each case starves one part of the chain, so that its term of the model decides.
func TestBootstrapDeviationMatchesMeasurement(t *testing.T) {
	for name, change := range map[string]func(*design){
		"balanced":          func(*design) {},
		"result's scale":    func(d *design) { d.scale, d.own[0], d.base = 23, 43, 44 },
		"bend":              func(d *design) { d.Ratio = 40 },
		"series":            func(d *design) { d.Ratio = 2000; d.grow(7) },
		"full degree":       func(d *design) { d.Ratio, d.Degree = 3000, 62; d.grow(6) },
		"first square":      func(d *design) { d.own[6], d.own[5] = 49, 30 },
		"argument":          func(d *design) { d.Scale, d.own[6], d.own[9] = 0x1p33, 24, 41 },
		"quotients":         func(d *design) { d.own[1] = 29 },
		"matrices to slots": func(d *design) { d.own[7], d.own[8], d.own[9] = 27, 27, 26 },
		"base prime":        func(d *design) { d.base = 28 },
		"one special prime": func(d *design) { d.special = []int{44}; d.Scale, d.own[6], d.own[9] = 0x1p36, 30, 38 },
		"other stages": func(d *design) {
			d.Reserve, d.ToCoefficients, d.ToSlots, d.own = 3, []int{3, 3, 3}, []int{4, 5}, d.own[:9]
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := smallDesign(512, 128)
			change(&d)
			r, kind := newRig(t, d), "uniform"
			if name == "bend" {
				kind = "ones" // the worst case, which the model takes
			}
			for _, period := range d.Periods {
				values, model := sample(kind, period, 1), he.BootstrapDeviation(d.literal(), period)
				measure := func(trials int) float64 {
					sum := 0.0
					for range trials {
						sum += math.Pow(r.deviation(r.bootstrap(r.encrypt(values), period, d.top, 1), values), 2)
					}
					return math.Sqrt(sum / float64(trials))
				}
				got := measure(min(2, 512/period))
				// One rare slot can sway a few hundred, so a doubt is settled on many more.
				if got >= 1.5*model || model >= 1.5*got {
					got = measure(8192 / period)
				}
				t.Logf("period %d: 2^%.2f, and the model gives 2^%.2f", period, math.Log2(got), math.Log2(model))
				if !(got < 1.5*model && model < 1.5*got) {
					t.Fail()
				}
			}
		})
	}
}

func TestSmallBoundKeepsItsLimit(t *testing.T) {
	const period, bound = 512, 1.0 / 16
	d := smallDesign(period)
	d.own[1] = 33 // the quotients' noise is of the kind that falls slowest
	r, values := newRig(t, d), sample("uniform", period, bound)
	deviation := he.BootstrapDeviation(d.literal(), period)
	limit := math.Sqrt(bound*deviation*deviation + he.NoiseOf(&he.Drop{}, d.literal(), d.top, 0).Result)
	if got := r.deviation(r.bootstrap(r.encrypt(values), period, d.top, bound), values); !(got < 1.5*limit) {
		t.Errorf("the error is 2^%.1f, and the limit 2^%.1f", math.Log2(got), math.Log2(limit))
	}
}

// grow adds bits to every scale and prime.
func (d *design) grow(bits int) {
	d.base, d.scale, d.Scale = d.base+bits, d.scale+bits, math.Ldexp(d.Scale, bits)
	for i := range d.own {
		d.own[i] += bits
	}
	d.special = []int{58, 58, 58}
}

func TestSparseSecret(t *testing.T) {
	p := smallDesign().params(t)
	secret := engine.SparseSecret(p, engine.NewSecretKey(p, [32]byte{1}))
	counts := map[int8]int{}
	for _, c := range secret {
		counts[c]++
	}
	if counts[1]+counts[-1] != 32 || counts[1] == 0 || counts[-1] == 0 || len(counts) != 3 {
		t.Errorf("the coefficients are %v", counts)
	}
	if slices.Equal(secret, engine.SparseSecret(p, engine.NewSecretKey(p, [32]byte{2}))) {
		t.Error("two main secrets have the same sparse one")
	}
}

// The multiple is a rounded sum of uniform numbers, whose tail Irwin and Hall's formula gives.
func TestOverflowIsNegligible(t *testing.T) {
	const terms = engine.SparseWeight
	tail, choices := 0.0, 1.0
	for k, room := 0, terms/2-engine.MaxMultiple-0.5; room > 0; k, room = k+1, room-1 {
		tail += choices * math.Pow(room, terms) / math.Gamma(terms+1)
		choices *= -float64(terms-k) / float64(k+1)
	}
	if chance := 2 * tail; !(chance > 0 && chance < 0x1p-58) {
		t.Errorf("a coefficient overflows with probability 2^%.1f", math.Log2(chance))
	}
}

func TestBootstrapRefusals(t *testing.T) {
	for want, change := range map[string]func(*design){
		"no period":         func(d *design) { d.Periods = nil },
		"distinct powers":   func(d *design) { d.Periods = []int{512, 12} },
		"up to 512":         func(d *design) { d.Periods = []int{1024} },
		"stages [3 3]":      func(d *design) { d.ToSlots = []int{3, 3} },
		"stages [-1 5 5]":   func(d *design) { d.ToSlots = []int{-1, 5, 5} },
		"reserves 3 levels": func(d *design) { d.Reserve = 3 },
		"primes of its own": func(d *design) { d.top = 1 },
		"degree is 30":      func(d *design) { d.Degree = 30 },
		"ratio NaN":         func(d *design) { d.Ratio = math.NaN() },
		"scale 0":           func(d *design) { d.Scale = 0 },
	} {
		d := smallDesign(512)
		change(&d)
		if _, err := engine.NewBootstrapper(d.params(t), engine.BootstrapSpec(d.BootstrapLiteral)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}

	r := newRig(t, smallDesign(512))
	ct := r.encrypt([]float64{1})
	for want, c := range map[string]struct {
		ct            *engine.Ciphertext
		period, level int
		bound         float64
	}{
		"period 8": {ct, 8, 3, 1}, "level 6": {ct, 512, 6, 1}, "bound 0": {ct, 512, 3, 0}, "level 2, not 1": {r.e.Drop(ct, 1), 512, 3, 1},
	} {
		if _, err := r.e.Bootstrap(t.Context(), r.b, c.ct, c.period, c.level, c.bound, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := r.e.Bootstrap(ctx, r.b, ct, 512, 3, 1, func(string, time.Duration) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation the error is %v", err)
	}
	delete(r.keys, engine.KeyID{Change: engine.FromSparse, Level: r.p.MaxLevel()})
	if _, err := r.e.Bootstrap(t.Context(), r.b, ct, 512, 3, 1, nil); err == nil || !strings.Contains(err.Error(), "not listed") {
		t.Errorf("without a key the error is %v", err)
	}
}

func TestSineIsAsPreciseAsModelledOnAnyNumberOfTurns(t *testing.T) {
	const period = 512
	for _, degree := range []int{54, 62} {
		d := smallDesign(period)
		d.Circle, d.Ratio, d.Degree, d.Radix = true, 4, degree, 4
		r := newRig(t, d)
		for _, turns := range []float64{0.25, 1, 37} {
			values, want := sample("uniform", period, 1), make([]float64, period)
			for i, x := range values {
				want[i] = math.Sin(2 * math.Pi * turns * x)
			}
			out, err := r.e.Sine(t.Context(), r.b, r.encrypt(values), period, d.top, turns, nil)
			check(t, err)
			inAngle, inResult := he.SineDeviation(d.literal(), period, turns/math.Sqrt(3))
			// The argument's own noise is not the bootstrap's.
			fresh := 2 * math.Pi * turns * r.deviation(r.encrypt(values), values)
			got, model := r.deviation(out, want), math.Hypot(math.Hypot(inAngle, fresh)/math.Sqrt2, inResult)
			t.Logf("degree %d, %g turns: 2^%.2f, and the model gives 2^%.2f", degree, turns, math.Log2(got), math.Log2(model))
			if !(got < 1.5*model && model < 2*got) {
				t.Fail()
			}
		}
		if _, err := r.e.Bootstrap(t.Context(), r.b, r.encrypt(sample("ones", period, 1)), period, d.top, 1, nil); err == nil {
			t.Error("a chain for sines returned its argument")
		}
	}
}
