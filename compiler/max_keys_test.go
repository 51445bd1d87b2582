package compiler_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/size"
)

// advised returns the size that a refusal gives for a flag.
func advised(t *testing.T, flag string, refusal error) int64 {
	t.Helper()
	if refusal == nil {
		t.Fatalf("an absurd %s is met", flag)
	}
	advice := regexp.MustCompile(flag + ` (\d+[KM]iB)`).FindStringSubmatch(refusal.Error())
	if advice == nil {
		t.Fatal(refusal)
	}
	return orFail(size.Parse(advice[1]))(t)
}

func TestKeysMeetTheirLimitDownToTheLeastThatIsAdvised(t *testing.T) {
	for name, model := range map[string]trained{
		"squares":     train(t, network(1, "Mul", 64, 64, 64, 8), 64, -1, 1),
		"convolution": train(t, convolution(1), 64, 0, 1),
	} {
		for _, batch := range []int{1, 5} {
			whole := orFail(model.compile(t, compiler.Options{Batch: batch}))(t).Report()
			_, err := model.compile(t, compiler.Options{Batch: batch, MaxKeys: 1})
			least := advised(t, "--max-keys", err)
			if least > whole.KeyBytes/2 {
				t.Errorf("%s: the keys go from %d bytes only down to %d", name, whole.KeyBytes, least)
			}
			for _, limit := range []int64{least, (least + whole.KeyBytes) / 2} {
				options := compiler.Options{Batch: batch, MaxKeys: limit}
				client := newDataOwner(t, model.publish(t, options))
				if got := int64(client.keys.Len()); got > limit {
					t.Errorf("%s: the keys take %d bytes of %d", name, got, limit)
				}
				client.wantAnswers(t, orFail(model.compile(t, options))(t), model.samples)
			}
			if loose := orFail(model.compile(t, compiler.Options{Batch: batch, MaxKeys: 2 * whole.KeyBytes}))(t).Report(); loose.Program != whole.Program {
				t.Errorf("%s: a limit that is met changes the program", name)
			}
		}
	}
}

func TestDetoursWorkWithKeysAndWeightsOnDisk(t *testing.T) {
	model := train(t, network(1, "Mul", 256, 256, 256, 8), 256, -1, 1)
	options := compiler.Options{MaxKeys: orFail(model.compile(t, compiler.Options{}))(t).Report().KeyBytes / 2, Memory: 24 << 20}
	_, err := model.compile(t, options)
	options.Memory = advised(t, "--memory", err)
	compiled := orFail(model.compile(t, options))(t)
	if plan := compiled.CompactIR().Spec.Memory; len(plan.OnDisk) == 0 || len(plan.OnDemand) == 0 {
		t.Fatalf("%d keys and %d maps stay on disk", len(plan.OnDisk), len(plan.OnDemand))
	}
	newDataOwner(t, model.publish(t, options)).wantAnswers(t, compiled, model.samples)
}

// BenchmarkHalfTheKeys reports how many times as long an evaluation on one thread takes with half its keys. The two alternate.
func BenchmarkHalfTheKeys(b *testing.B) {
	shared := os.Getenv("HECC_SHARED")
	if shared == "" {
		b.Skip("HECC_SHARED is not set")
	}
	for _, name := range []string{"mlp_diabetes", "cnn_silu"} {
		b.Run(name, func(b *testing.B) {
			folder := filepath.Join(shared, "models", name)
			whole := newRunner(b, folder, "expected.npy", compiler.Options{})
			half := newRunner(b, folder, "expected.npy", compiler.Options{MaxKeys: whole.keyBytes / 2})
			for b.Loop() {
				whole.evaluateNext()
				half.evaluateNext()
			}
			b.ReportMetric(half.median()/whole.median(), "times-as-long")
			b.ReportMetric(float64(half.keyBytes)/float64(whole.keyBytes), "of-the-keys")
		})
	}
}
