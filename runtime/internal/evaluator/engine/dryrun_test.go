package engine

import (
	"slices"
	"testing"
)

// lender records requests as a dry run does.
type lender struct {
	KeySource
	groups [][]KeyID
	held   int
}

func (l *lender) Key(id KeyID) (*Key, error) {
	if l.held++; l.held == 1 {
		l.groups = append(l.groups, nil)
	}
	l.groups[len(l.groups)-1] = append(l.groups[len(l.groups)-1], id)
	return l.KeySource.Key(id)
}

func (l *lender) Return(*Key) { l.held-- }

func TestADryRunForeseesTheKeysAndTheBuffers(t *testing.T) {
	eachChain(t, func(f *fixture) {
		for i := range 12 {
			m, ahead, batch := f.randomMap(2), i%2 == 0, int64(96*f.p.n())
			apply := func(e *Evaluator, l *Linear, in ...*Ciphertext) {
				out, err := e.Linear(t.Context(), l, in)
				if err != nil {
					f.Fatal(err)
				}
				if out[0].Level() >= 2 {
					out = append(out, f.must(e.Polynomial(t.Context(), out[0], []float64{0.1, 0.2, 0.3, 0.4})))
				}
				e.releaseAll(slices.Concat(in, out))
			}
			dry := NewDryRun(f.p)
			apply(dry.Evaluator, dry.NewLinear(m, ahead, batch), dry.NewCiphertext(m.Level), dry.NewCiphertext(m.Level))

			l := NewLinearOnDemand(f.p, m, batch)
			if ahead {
				l = NewLinear(f.p, m, true, 1)
			}
			x := Encrypt(f.p, f.sk, f.values(4), m.Level)
			keys := &lender{KeySource: f}
			e := NewEvaluator(f.p, keys, 1)
			// The first pass makes the keys. After the second the pool holds all that was ever out at once.
			for range 2 {
				f.p.Trim(0)
				keys.groups = nil
				apply(e, l, e.clone(x), e.clone(x))
			}
			if !slices.EqualFunc(keys.groups, dry.Keys, slices.Equal) || keys.held != 0 {
				f.Errorf("the requests are %v, with %d not returned; the dry run has %v", keys.groups, keys.held, dry.Keys)
			}
			if used := int64(len(f.p.limbs.items)) * f.p.limbBytes(); used < dry.Ciphertexts() || used > dry.Ciphertexts()+dry.threadLimbs() {
				f.Errorf("limbs took %d bytes; the dry run has %d, and %d for a thread", used, dry.Ciphertexts(), dry.threadLimbs())
			}
			if used := 8 * int64(len(e.slab)); used != dry.Batch {
				f.Errorf("a batch took %d bytes; the dry run has %d", used, dry.Batch)
			}
		}
	})
}
