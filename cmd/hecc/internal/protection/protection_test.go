package protection

import (
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/cmd/hecc/internal/progress"
	"github.com/hecc/hecc/compiler"
)

func TestTiming(t *testing.T) {
	all := tally{elapsed: 4 * time.Second}
	for i := 20; i > 0; i-- {
		all.latencies = append(all.latencies, float64(i))
	}
	if got, want := all.timing(), (Timing{Requests: 20, PerSecond: 5, MedianSeconds: 10, P95Seconds: 19}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestTheIntervalHoldsTheTrueRatioNineteenTimesInTwenty(t *testing.T) {
	const trials, ratio = 2000, 0.96
	random, held := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		rounds := make([]Pair[tally], fewestRounds)
		for i := range rounds {
			// The machine's speed changes much between rounds, and a little within one.
			speed := 1 + random.Float64()/2
			turn := func(rate float64) tally {
				return tally{make([]float64, int(1000*rate*speed*(1+0.03*random.NormFloat64()))), time.Second}
			}
			rounds[i] = Pair[tally]{turn(1), turn(ratio)}
		}
		if within := interval(rounds); within[0] < ratio && ratio < within[1] {
			held++
		}
	}
	if share := float64(held) / trials; share < 0.935 || share > 0.965 {
		t.Errorf("it held in %.1f%% of the trials", 100*share)
	}
}

func TestEachCallInATraceCountsOnce(t *testing.T) {
	const trace = `0x4) = 0
101   read(0x3, 0xc0, 0x10 <unfinished ...>
102   futex(0x1, 0x81, 0x1) = 0x1
101   <... read resumed>) = 0x10
102   --- SIGURG {si_signo=SIGURG, si_code=SI_TKILL} ---
1234567 read(0x3, 0xc0, 0x10) = -1 EAGAIN (Resource temporarily unavailable)
101   write(0x3, 0xc0, 0x10) = 0x10
`
	if got := parseTrace([]byte(trace), 2); got.PerRequest != 2 || got.ByName["read"] != 1 || len(got.ByName) != 3 {
		t.Errorf("got %+v", got.ByName)
	}
}

func TestGramineBenchmark(t *testing.T) {
	if _, err := exec.LookPath("gramine-direct"); err != nil || testing.Short() {
		t.Skip("it builds a server, and needs gramine-direct on the PATH")
	}
	program, err := compiler.Compile(t.Context(), "../../../../testmodels/logreg_cancer/model.onnx", compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	display := progress.Start(io.Discard)
	defer display.Stop()
	r, err := Run(t.Context(), program, Options{Clients: []int{1, 3}, Duration: 100 * time.Millisecond}, display)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := r.Print(&text); err != nil || !strings.Contains(text.String(), "the library OS and the protocol, and not of SGX") {
		t.Errorf("%v:\n%s", err, &text)
	}
	if len(r.Loads) != 2 || r.Loads[1].On.Requests < 3*8 || r.Loads[1].Off.Requests < 3*8 || r.Startup.Runs < 4 {
		t.Errorf("got %+v", r)
	}
	// The model has 30 inputs, and a file adds little to its ciphertexts.
	if extra := int64(r.Expansion.RequestBytes) - program.Report().RequestBytes; r.Expansion.InputBytes != 120 || extra < 0 || extra > 1000 {
		t.Errorf("got %+v", r.Expansion)
	}
}
