package split

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/assisted/steptest"
	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
	"github.com/hecc/hecc/runtime/internal/assisted/verdict"
	"github.com/hecc/hecc/runtime/internal/common/parallel"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

// tape stands in for the secret generator, so that a test can choose extreme keys and errors.
type tape struct{ bytes.Reader }

func (s *tape) XORKeyStream(dst, _ []byte) { _, _ = s.Read(dst) }

// exchange is the enclave's side of a connection with one step, on one goroutine.
type exchange struct {
	*Enclave
	host                      *Host
	encryptor                 *encryptor
	decryptor                 *decryptor
	random                    tape
	fromHost                  bytes.Reader
	toHost                    bytes.Buffer
	weights, randomness, back []byte
	x, y                      []float64
	reply                     []byte
}

// newExchange takes a ring that is far too small to be secure, since following code is slow.
func newExchange(t *testing.T, set *kernel.Set, logN int, prime uint64) *exchange {
	t.Helper()
	p := &assisted.Program{Constants: []assisted.Constant{{Floats: []float64{1, 2}}}, Matrices: [][]int32{{1, -2, 3, 4, 5, -6, 7, 8}}}
	p.Plan.Ops = []assisted.Op{{Kind: hostKind, Limit: 100}}
	layout, err := tiling.New(&assisted.Product{
		Batch: 1, Groups: 1, Inputs: 2, Outputs: 2, WeightBits: 5, Axes: []assisted.Axis{{In: 3, Out: 3, Kernel: 2, Stride: 1, Dilation: 1, Pad: 1}},
		Packing: assisted.Packing{Tile: []int{2}, Lanes: 2, Inputs: 2, Outputs: 2},
	}, logN)
	if err != nil {
		t.Fatal(err)
	}
	r, err := ring.NewRing(1<<logN, []uint64{prime})
	if err != nil {
		t.Fatal(err)
	}
	p.Plan.Prime = prime
	s := &scheme{
		plan: &p.Plan, Modulus: kernel.NewModulus(set, r.SubRings[0]), n: 1 << logN, width: (bits.Len64(prime) + 7) / 8,
		products: []*tiling.Tiling{layout}, steps: []int{0},
	}
	var weights bytes.Buffer
	if err := p.WriteWeights(&weights); err != nil {
		t.Fatal(err)
	}
	e := &exchange{
		Enclave: &Enclave{scheme: s, local: &local{constants: p.Constants}}, host: &Host{scheme: s, threads: 1}, weights: weights.Bytes(),
		randomness: make([]byte, 16*s.n), x: make([]float64, 6), y: make([]float64, 6), reply: make([]byte, 8*7),
	}
	random := newSampler(s.n)
	random.stream = &e.random
	e.encryptor, e.decryptor = s.newEncryptor(s.newSender(&e.toHost), nil, random), s.newDecryptor(s.newReceiver(&e.fromHost), nil)
	if err := e.host.load(t.Context(), e.matrices(), layout, parallel.NewTeam(1)); err != nil {
		t.Fatal(err)
	}
	return e
}

// rewind makes the next run draw the same secrets again.
func (e *exchange) rewind() {
	e.random.Reset(e.randomness)
	e.fromHost.Reset(e.back)
	e.toHost.Reset()
	e.decryptor.in.malformed, e.decryptor.in.err, e.decryptor.in.unread = 0, nil, nil
}

// matrices returns the weights file, past the constants.
func (e *exchange) matrices() *wire.Reader {
	file, err := wire.NewReader(bytes.NewReader(e.weights), wire.SplitWeights)
	if err != nil {
		panic(err)
	}
	file.BeginRecord()
	_ = file.SkipRecord() // the error sticks
	return file
}

// run does what Connect and Answer do with secrets. A step that breaks off leaves a wrong verdict.
func (e *exchange) run() {
	layout, random, head := e.products[0], e.encryptor.errors, newHeader(0, seed{})
	e.encryptor.key, e.decryptor.key = e.newKey(random)
	p, _ := e.newProbe(context.Background(), e.matrices(), layout, random, make([]uint64, foldWords(layout)))
	c := e.newScaling(e.local, 0, e.x)
	_ = e.encryptor.send(head, layout, &p, &c, e.x)
	misfit, _ := e.decryptor.receive(head, layout, &p, &c, e.y)
	writeReply(e.reply, [][]float64{e.y}, c.blown, misfit|settle(&e.encryptor.expected, &e.decryptor.found))
}

// scene is one choice of all that is secret, with what the host does to its reply.
type scene struct {
	randomness func(b []byte)
	x          []float64
	alter      func(reply []byte)
	verdict    uint64
}

func seeded(key byte) func([]byte) {
	return func(b []byte) { _, _ = rand.NewChaCha8([32]byte{key}).Read(b) }
}

func allOnes(b []byte) { copy(b, bytes.Repeat([]byte{0xff}, len(b))) }

var scenes = []scene{
	{seeded(1), []float64{1, -2, 0.5, 3, 40, -7}, func([]byte) {}, 0},
	{seeded(2), make([]float64, 6), func(reply []byte) { reply[headerSize] ^= 1 }, verdict.HostFailed},
	{allOnes, []float64{1e-310, 1e200, math.NaN(), 0, math.Inf(-1), 1}, func([]byte) {}, verdict.Fuse},
	{func(b []byte) { clear(b) }, slices.Repeat([]float64{-50}, 6), allOnes, verdict.HostFailed},
}

// prepare sets a scene, with the real host's reply to the request that the next run will make.
func (e *exchange) prepare(t *testing.T, s scene) {
	t.Helper()
	s.randomness(e.randomness)
	copy(e.x, s.x)
	e.rewind()
	e.run()
	var replies bytes.Buffer
	requests := bytes.NewReader(append([]byte(e.greeting()), e.toHost.Bytes()...))
	if err := e.host.Serve(t.Context(), struct {
		io.ReadCloser
		io.Writer
	}{io.NopCloser(requests), &replies}); err != nil {
		t.Fatal(err)
	}
	e.back = append(e.back[:0], replies.Bytes()[len(e.greeting()):]...)
	s.alter(e.back)
	e.rewind()
}

func TestAStepDoesTheSameWhateverItsSecrets(t *testing.T) {
	for _, set := range kernel.Sets() {
		// The vector kernels have an arithmetic for each size of prime, and all their passes at log N 8.
		logN, rings := 8, testRings
		if set.Name() == "portable" {
			logN, rings = 5, rings[:1]
		}
		for i, r := range rings {
			t.Run(fmt.Sprintf("%s with %d bits", set.Name(), bits.Len64(r.prime)), func(t *testing.T) {
				if i > 0 && testing.Short() {
					t.Skip("it is slow")
				}
				e := newExchange(t, set, logN, r.prime)
				for i, s := range scenes {
					e.prepare(t, s)
					if e.run(); binary.LittleEndian.Uint64(e.reply) != s.verdict {
						t.Fatalf("scene %d has the reply %x, want the verdict %d", i, e.reply, s.verdict)
					}
				}
				steptest.Same(t, steptest.Subject{Secrets: len(scenes), Prepare: func(i int) { e.prepare(t, scenes[i]) }, Run: e.run})
			})
		}
	}
}

func TestTheGeneratorDoesTheSameWhateverItsSeed(t *testing.T) {
	if len(kernel.Sets()) == 1 {
		t.Skip("without assembly, Go's AES reads tables by secret indices")
	}
	var key seed
	s := newSampler(32)
	steptest.Same(t, steptest.Subject{Secrets: 2, Prepare: func(i int) { seeded(byte(i))(key[:]) }, Run: func() {
		s.reseed(key)
		s.next(203)
	}})
}
