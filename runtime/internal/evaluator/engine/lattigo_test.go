package engine

import (
	"math"
	"math/big"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v6/circuits/ckks/lintrans"
	"github.com/tuneinsight/lattigo/v6/circuits/ckks/polynomial"
	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/ring"
	"github.com/tuneinsight/lattigo/v6/ring/ringqp"
	"github.com/tuneinsight/lattigo/v6/schemes/ckks"
	"github.com/tuneinsight/lattigo/v6/utils/bignum"
)

// oracle is Lattigo with the primes and the secret of a fixture.
type oracle struct {
	*fixture
	params  ckks.Parameters
	secret  *rlwe.SecretKey
	keys    *rlwe.MemEvaluationKeySet
	eval    *ckks.Evaluator
	encoder *ckks.Encoder
}

// newOracle starts without keys.
func newOracle(f *fixture) *oracle {
	p, o := f.p, &oracle{fixture: f, keys: rlwe.NewMemEvaluationKeySet(nil)}
	var err error
	o.params, err = ckks.NewParametersFromLiteral(ckks.ParametersLiteral{
		LogN: p.logN, Q: p.primes[:p.MaxLevel()+1], P: p.primes[p.MaxLevel()+1:], LogDefaultScale: int(math.Log2(p.Scale(0))),
	})
	o.succeed(err)
	o.secret = rlwe.NewSecretKey(o.params)
	o.setQP(o.secret.Value, func(dst []uint64, prime int) { copy(dst, f.sk.limb(prime)) })
	o.eval, o.encoder = ckks.NewEvaluator(o.params, o.keys), ckks.NewEncoder(o.params)
	return o
}

func (f *fixture) succeed(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// reorder turns a limb from our order to Lattigo's, or back.
func reorder(limb []uint64) { slices.Reverse(limb[len(limb)/2:]) }

func (o *oracle) setQP(dst ringqp.Poly, fill func(dst []uint64, prime int)) {
	for i, limb := range slices.Concat(dst.Q.Coeffs, dst.P.Coeffs) {
		fill(limb, i)
		reorder(limb)
	}
	o.params.RingQP().MForm(dst, dst)
}

// shareKey gives Lattigo our key of the top level. The digits must be those that Lattigo would choose.
func (o *oracle) shareKey(id KeyID) {
	id.Level = o.p.MaxLevel()
	key, err := o.Key(id)
	o.succeed(err)
	theirs := rlwe.NewEvaluationKey(o.params)
	for digit, rows := range theirs.Value {
		for c, row := range rows[0] {
			o.setQP(row, func(dst []uint64, prime int) { key.limbs[prime].Row(dst, 2*digit+c) })
		}
	}
	if galois := o.params.GaloisElement(id.Step); id.Relinearization {
		o.keys.RelinearizationKey = &rlwe.RelinearizationKey{EvaluationKey: *theirs}
	} else {
		o.keys.GaloisKeys[galois] = &rlwe.GaloisKey{GaloisElement: galois, NthRoot: uint64(2 * o.p.n()), EvaluationKey: *theirs}
	}
	o.eval = o.eval.WithKey(o.keys)
}

// ownKeys lets Lattigo make its relinearization key and the given rotation keys.
func (o *oracle) ownKeys(galois ...uint64) {
	generator := rlwe.NewKeyGenerator(o.params)
	o.keys = rlwe.NewMemEvaluationKeySet(generator.GenRelinearizationKeyNew(o.secret), generator.GenGaloisKeysNew(galois, o.secret)...)
	o.eval = o.eval.WithKey(o.keys)
}

func (o *oracle) export(ct *Ciphertext) *rlwe.Ciphertext {
	theirs := ckks.NewCiphertext(o.params, 1, ct.Level())
	theirs.Scale = rlwe.NewScale(ct.scale)
	for c, x := range theirs.Value {
		for i, limb := range x.Coeffs {
			copy(limb, ct.pair[c][i])
			reorder(limb)
		}
	}
	return theirs
}

func (o *oracle) decrypt(ct *rlwe.Ciphertext) []complex128 {
	slots := make([]complex128, o.p.Slots())
	o.succeed(o.encoder.Decode(rlwe.NewDecryptor(o.params, o.secret).DecryptNew(ct), slots))
	return slots
}

func (o *oracle) sameBits(name string, ours *Ciphertext, theirs *rlwe.Ciphertext) {
	o.Helper()
	for c, x := range o.export(ours).Value {
		if !x.Equal(&theirs.Value[c]) {
			o.Fatalf("%s at level %d: polynomial %d differs from Lattigo's", name, ours.Level(), c)
		}
	}
}

// noNoisier fails if our result is further from want than twice Lattigo's, in root mean square. Lattigo
// decrypts both.
func (o *oracle) noNoisier(name string, ours *Ciphertext, theirs *rlwe.Ciphertext, want []float64) {
	o.Helper()
	var noise [2]float64
	for i, ct := range []*rlwe.Ciphertext{o.export(ours), theirs} {
		for s, got := range o.decrypt(ct) {
			noise[i] = math.Hypot(noise[i], cmplx.Abs(got-complex(want[s], 0))/math.Sqrt(float64(len(want))))
		}
	}
	if !(noise[0] <= 2*noise[1] && noise[1] < 1e-3) || ours.Level() != theirs.Level() {
		o.Errorf("%s: our error is %g at level %d, and Lattigo's %g at level %d", name, noise[0], ours.Level(), noise[1], theirs.Level())
	}
}

// filled returns a ciphertext with the given residues.
func (f *fixture) filled(level int, residue func(q uint64) uint64) *Ciphertext {
	b := f.p.chain[level]
	ct := &Ciphertext{pair: f.p.newPair(b.primes), basis: b, scale: f.p.Scale(level)}
	for _, x := range ct.pair {
		for _, i := range b.primes {
			for k := range x[i] {
				x[i][k] = residue(f.p.primes[i])
			}
		}
	}
	return ct
}

// evenChains have digits of as many primes as P, like Lattigo's.
var evenChains = map[string]chain{
	"small":  {logN: 9, q: []int{33, 30, 30, 30}, p: []int{35}, logScale: 30},
	"narrow": {logN: 9, q: []int{48, 40, 40, 40, 40}, p: []int{50, 50}, logScale: 40},
	"wide":   {logN: 9, q: []int{60, 50, 50, 52, 52, 52, 52}, p: []int{61, 61, 61}, logScale: 50},
}

func eachOracle(t *testing.T, test func(o *oracle)) {
	for name, c := range evenChains {
		t.Run(name, func(t *testing.T) { test(newOracle(newFixture(t, c))) })
	}
}

// seededKey replaces a key by uniform residues, so that no run can meet the rare coefficient that
// Lattigo rounds the other way.
func (o *oracle) seededKey(id KeyID) {
	id.Level = o.p.MaxLevel()
	key, limb := o.p.newKey(NewWords(int(o.p.KeyMemory(id)/8)), id, seed{}), make([]uint64, o.p.n())
	for _, i := range o.p.chain[id.Level].extended {
		for row := range 2 * o.p.Digits(id.Level) {
			o.p.uniform(limb, seed{1}, row, i)
			key.limbs[i].SetRow(row, limb)
		}
	}
	o.fixture.keys[id] = key
	o.shareKey(id)
}

func TestRotateAddAndDropMatchLattigoBitForBit(t *testing.T) {
	eachOracle(t, func(o *oracle) {
		steps := []int{1, 37, -1}
		for _, step := range steps {
			o.seededKey(KeyID{Step: o.p.step(step)})
		}
		for level := range o.p.MaxLevel() + 1 {
			for _, residue := range []func(uint64) uint64{o.random.Uint64N, func(q uint64) uint64 { return q - 1 }, func(uint64) uint64 { return 0 }} {
				a, b := o.filled(level, residue), o.filled(level, residue)
				for _, step := range steps {
					want, err := o.eval.RotateNew(o.export(a), step)
					o.succeed(err)
					o.sameBits("rotate", o.must(o.e.Rotate(a, step)), want)
				}
				want, err := o.eval.AddNew(o.export(a), o.export(b))
				o.succeed(err)
				o.sameBits("add", o.e.Add(a, b), want)
				if level > 0 {
					factor, _ := big.NewFloat(math.Round(o.p.Scale(level-1) * o.p.last(a.basis) / a.scale)).Int(nil)
					want, err := o.eval.MulNew(o.export(a), factor)
					o.succeed(err)
					o.succeed(o.eval.Rescale(want, want))
					o.sameBits("drop", o.e.Drop(a, level-1), want)
				}
			}
		}
	})
}

func TestLattigoCanUseOurKeysAndCiphertexts(t *testing.T) {
	eachOracle(t, func(o *oracle) {
		o.shareKey(KeyID{Relinearization: true})
		o.shareKey(KeyID{Step: 3})
		slots := o.p.Slots()
		for _, x := range [][]float64{o.values(slots), slices.Repeat([]float64{1}, slots)} {
			a := Encrypt(o.p, o.sk, x, o.p.MaxLevel())
			square, err := o.eval.MulRelinNew(o.export(a), o.export(a))
			o.succeed(err)
			o.succeed(o.eval.Rescale(square, square))
			o.noNoisier("mul", o.must(o.e.Mul(a, a)), square, tabulate(slots, func(s int) float64 { return x[s] * x[s] }))
			moved, err := o.eval.RotateNew(o.export(a), 3)
			o.succeed(err)
			o.noNoisier("rotate", o.must(o.e.Rotate(a, 3)), moved, tabulate(slots, func(s int) float64 { return x[(s+3)%slots] }))
			ours := Decrypt(o.p, o.sk, a)
			for s, want := range o.decrypt(o.export(a)) {
				if got := ours[s]; cmplx.Abs(got-want) > 1e-13 {
					o.Fatalf("slot %d decrypts to %g, and in Lattigo to %g", s, got, want)
				}
			}
		}
	})
}

func TestEncoderMatchesLattigo(t *testing.T) {
	o := newOracle(newFixture(t, evenChains["wide"]))
	slots, level := o.p.Slots(), o.p.MaxLevel()
	ringQ := o.params.RingQ()
	for period := 1; period <= slots; period *= 2 {
		// The last scale makes coefficients that overflow a word.
		for _, scale := range []float64{0x1p20, 0x1p45, 0x1p60, 0x1p90} {
			for _, isComplex := range []bool{false, true} {
				coder, want := o.p.newEncoder(period, isComplex), make([]complex128, slots)
				re, im := o.values(period), make([]float64, period)
				if copy(coder.real, re); isComplex {
					im = o.values(period)
					for s := range re {
						coder.complex[s] = complex(re[s], im[s])
					}
				}
				for s := range want {
					want[(s+3)%slots] = complex(re[s%period], im[s%period])
				}
				coder.load(3, scale)
				ours, theirs := ringQ.NewPoly(), ckks.NewPlaintext(o.params, level)
				for i, limb := range ours.Coeffs {
					coder.fullHalf(limb[:slots], o.p.modulus(i), 0)
					if coder.fullHalf(limb[slots:], o.p.modulus(i), 1); !isComplex && !slices.Equal(limb[:slots], limb[slots:]) {
						t.Fatalf("period %d, scale %g: the halves of a real vector differ", period, scale)
					}
					reorder(limb)
				}
				theirs.Scale = rlwe.NewScale(scale)
				o.succeed(o.encoder.Encode(want, theirs))
				ringQ.Sub(ours, theirs.Value, ours)
				if got := largestCoefficient(ringQ, ours); got > 1+scale*0x1p-48 {
					t.Fatalf("period %d, scale %g: a coefficient differs from Lattigo's by %g", period, scale, got)
				}
			}
		}
	}
}

func largestCoefficient(r *ring.Ring, x ring.Poly) (largest float64) {
	r.INTT(x, x)
	integers := make([]*big.Int, r.N())
	for i := range integers {
		integers[i] = new(big.Int)
	}
	r.PolyToBigintCentered(x, 1, integers)
	for _, c := range integers {
		value, _ := c.Float64()
		largest = max(largest, math.Abs(value))
	}
	return largest
}

// grid returns a map of babies·giants consecutive diagonals.
func (f *fixture) grid(level, width, babies, giants int) *LinearMap {
	m := &LinearMap{Level: level, Width: width, Period: width, Count: 1}
	for k := range babies * giants {
		m.Diagonals = append(m.Diagonals, f.diagonal(width, 0, 0, k-k%babies, k%babies))
	}
	return m
}

// linear returns Lattigo's evaluation of a map of one ciphertext, with keys of its own.
func (o *oracle) linear(m *LinearMap) func(*rlwe.Ciphertext) *rlwe.Ciphertext {
	diagonals := lintrans.Diagonals[float64]{}
	for _, d := range m.Diagonals {
		values := make([]float64, m.Width)
		d.Values(values)
		diagonals[d.Giant+d.Baby] = slices.Repeat(values, o.p.Slots()/m.Width)
	}
	transformation := lintrans.NewTransformation(o.params, lintrans.Parameters{
		DiagonalsIndexList: diagonals.DiagonalsIndexList(), LevelQ: m.Level, LevelP: o.params.MaxLevelP(),
		Scale: rlwe.NewScale(o.p.primes[m.Level]), LogDimensions: o.params.LogMaxDimensions(), LogBabyStepGiantStepRatio: 1,
	})
	o.succeed(lintrans.Encode(o.encoder, diagonals, transformation))
	o.ownKeys(transformation.GaloisElements(o.params)...)
	evaluator := lintrans.NewEvaluator(o.eval)
	return func(ct *rlwe.Ciphertext) *rlwe.Ciphertext {
		out, err := evaluator.EvaluateNew(ct, transformation)
		o.succeed(err)
		o.succeed(o.eval.Rescale(out, out))
		return out
	}
}

func (o *oracle) polynomial(c []float64) func(*rlwe.Ciphertext) *rlwe.Ciphertext {
	o.ownKeys()
	series, evaluator := bignum.NewPolynomial(bignum.Chebyshev, c, [2]float64{-1, 1}), polynomial.NewEvaluator(o.params, o.eval)
	return func(ct *rlwe.Ciphertext) *rlwe.Ciphertext {
		out, err := evaluator.Evaluate(ct, series, o.params.DefaultScale())
		o.succeed(err)
		return out
	}
}

func TestLinearAndPolynomialAreNoNoisierThanLattigo(t *testing.T) {
	eachOracle(t, func(o *oracle) {
		slots, level := o.p.Slots(), o.p.MaxLevel()
		for _, x := range [][]float64{o.values(slots), slices.Repeat([]float64{1, -1}, slots/2)} {
			a, m := Encrypt(o.p, o.sk, x, level), o.grid(level, slots, 8, 4)
			out, err := o.e.Linear(t.Context(), NewLinear(o.p, m, true, 1), []*Ciphertext{a})
			o.succeed(err)
			o.noNoisier("linear", out[0], o.linear(m)(o.export(a)), applyPlain(m, [][]float64{x})[0])

			c := o.series(min(1<<level-1, 31), "dense")
			want := tabulate(slots, func(s int) float64 { return chebyshevAt(c, x[s]) })
			o.noNoisier("polynomial", o.must(o.e.Polynomial(t.Context(), a, c)), o.polynomial(c)(o.export(a)), want)
		}
	})
}
