package engine

import (
	"bytes"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tuneinsight/lattigo/v6/ring"
)

// GenerateKey makes a key and loads it.
func GenerateKey(p *Params, sk *SecretKey, id KeyID) *Key {
	k, err := ReadKey(p, id, bytes.NewReader(AppendKey(nil, p, sk, id)))
	if err != nil {
		panic(err)
	}
	return k
}

// stored returns the bytes that a key was read from.
func (k *Key) stored() []byte {
	p, limb := k.p, make([]uint64, k.p.n())
	data := append(make([]byte, 0, p.KeyBytes(k.id)+wordBytes), k.seed[:]...)
	for digit := range p.keyDigits(k.id) {
		for _, i := range p.chain[k.id.Level].extended {
			k.limbs[i].Row(limb, 2*digit)
			data = appendLimb(data, limb, p.primes[i])
		}
	}
	return data
}

// chain describes parameters by the bit lengths of their primes.
type chain struct {
	logN     int
	q, p     []int
	special  []int // all of p at every level, if nil
	logScale int
}

func repeat(count, bits int) []int { return slices.Repeat([]int{bits}, count) }

// primesUnder returns for each size the greatest prime under 2^size that the ring can use and that
// is not taken yet.
func primesUnder(logN int, sizes []int) []uint64 {
	var primes []uint64
	for _, size := range sizes {
		candidate := uint64(1)<<size + 1 - 2<<logN
		for !ring.IsPrime(candidate) || slices.Contains(primes, candidate) {
			candidate -= 2 << logN
		}
		primes = append(primes, candidate)
	}
	return primes
}

func (c chain) params(t testing.TB) *Params {
	t.Helper()
	primes, special := primesUnder(c.logN, slices.Concat(c.q, c.p)), c.special
	if special == nil {
		special = repeat(len(c.q), len(c.p))
	}
	p, err := NewParams(c.logN, primes[:len(c.q)], primes[len(c.q):], special, math.Ldexp(1, c.logScale))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// fixture is a secret with an evaluator. As a KeySource it makes keys on demand and records the requests.
type fixture struct {
	testing.TB
	p      *Params
	sk     *SecretKey
	e      *Evaluator
	random *rand.Rand

	mu    sync.Mutex
	keys  map[KeyID]*Key
	asked map[KeyID]bool
}

func newFixture(t testing.TB, c chain) *fixture {
	t.Helper()
	f := &fixture{TB: t, p: c.params(t), random: rand.New(rand.NewPCG(1, 2)), keys: map[KeyID]*Key{}, asked: map[KeyID]bool{}}
	f.sk, f.e = NewSecretKey(f.p, seed{7}), NewEvaluator(f.p, f, 1)
	return f
}

// Key returns the key of the highest level that serves id.
func (f *fixture) Key(id KeyID) (*Key, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asked[id] = true
	for level := id.Level; level <= f.p.MaxLevel(); level++ {
		if f.p.special[level] == f.p.special[id.Level] {
			id.Level = level
		}
	}
	if f.keys[id] == nil {
		f.keys[id] = GenerateKey(f.p, f.sk, id)
	}
	return f.keys[id], nil
}

// checkAsked checks that exactly the given keys were asked for since it was last called.
func (f *fixture) checkAsked(want []KeyID) {
	f.Helper()
	if len(want) != len(f.asked) || slices.ContainsFunc(want, func(id KeyID) bool { return !f.asked[id] }) {
		f.Errorf("the keys used are %v, but those listed are %v", f.asked, want)
	}
	clear(f.asked)
}

func (f *fixture) values(count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = 2*f.random.Float64() - 1
	}
	return values
}

// must returns an operation's result.
func (f *fixture) must(ct *Ciphertext, err error) *Ciphertext {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
	return ct
}

// check compares every slot of a ciphertext with one period of values.
func (f *fixture) check(name string, ct *Ciphertext, level int, want []float64, tolerance float64) {
	f.Helper()
	if ct.Level() != level {
		f.Fatalf("%s: the level is %d, want %d", name, ct.Level(), level)
	}
	for s, got := range Decrypt(f.p, f.sk, ct) {
		if w := want[s%len(want)]; !(cmplx.Abs(got-complex(w, 0)) <= tolerance) {
			f.Fatalf("%s: slot %d is %g, want %g within %g", name, s, got, w, tolerance)
		}
	}
}

func (f *fixture) bytes(cts ...*Ciphertext) []byte {
	f.Helper()
	var buffer bytes.Buffer
	for _, ct := range cts {
		if err := f.p.WriteCiphertext(&buffer, ct, false); err != nil {
			f.Fatal(err)
		}
	}
	return buffer.Bytes()
}

func tabulate(count int, value func(s int) float64) []float64 {
	values := make([]float64, count)
	for s := range values {
		values[s] = value(s)
	}
	return values
}

// chains covers each class of primes, one and several primes to a digit, and the smallest ring.
var chains = map[string]chain{
	"small":  {logN: 9, q: []int{36, 30, 30, 30}, p: []int{36}, logScale: 30},
	"narrow": {logN: 9, q: []int{50, 40, 40, 40, 40}, p: []int{50, 47, 46}, special: []int{1, 1, 2, 3, 3}, logScale: 40},
	"wide":   {logN: 9, q: []int{61, 45, 45, 52, 55}, p: []int{61, 61}, logScale: 45},
	"tiny":   {logN: 4, q: []int{40, 32, 32, 32}, p: []int{33, 33}, logScale: 32},
}

// tolerance bounds the error of a few operations at the least scale of a chain.
func (f *fixture) tolerance() float64 { return 64 * float64(f.p.n()) / f.p.Scale(0) }

func eachChain(t *testing.T, test func(f *fixture)) {
	for name, c := range chains {
		t.Run(name, func(t *testing.T) { test(newFixture(t, c)) })
	}
}
