package programfile_test

import (
	"encoding/json"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/internal/client/clientcmd"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/universal/description"
	"github.com/hecc/hecc/runtime/programfile"
	"github.com/hecc/hecc/runtime/samples"
)

var numbers = regexp.MustCompile(`[:,[]-?\d[\d.e+-]*`)

func seeds(t testing.TB) [][]byte {
	return [][]byte{changed(t, ornate(), func(*runtime.Spec) {}), fixture(t, "assisted"), fixture(t, "fhe"), fixture(t, "bootstrapping")}
}

// withNumber replaces one of a file's numbers, which gets further into Parse than most changes of a byte do.
func withNumber(text []byte, place int, number string) []byte {
	places := numbers.FindAllIndex(text, -1)
	if len(places) == 0 {
		return text
	}
	span := places[place%len(places)]
	return slices.Concat(text[:span[0]+1], []byte(number), text[span[1]:])
}

func FuzzParse(f *testing.F) {
	for _, seed := range seeds(f) {
		f.Add(seed, uint16(0), int64(1), uint16(0), 1.0)
	}
	f.Fuzz(func(t *testing.T, text []byte, first uint16, whole int64, second uint16, fraction float64) {
		text = withNumber(text, int(first), strconv.FormatInt(whole, 10))
		text = withNumber(text, int(second), strconv.FormatFloat(fraction, 'g', -1, 64))
		if file, err := programfile.Parse(text, programfile.Pin{}); err == nil {
			use(t, file, true)
		}
	})
}

func TestNoExtremeNumberMakesAClientPanic(t *testing.T) {
	for _, seed := range seeds(t)[:2] {
		if use(t, parsed(t, seed), true) == 0 {
			t.Fatal("the unchanged file answers no sample")
		}
		for place := range numbers.FindAllIndex(seed, -1) {
			for _, number := range []string{"-1", "0", "1000", "9223372036854775807", "1e308"} {
				if file, err := programfile.Parse(withNumber(seed, place, number), programfile.Pin{}); err == nil {
					use(t, file, false)
				}
			}
		}
	}
}

// use does what a client would with a small program, and counts the samples that get all the way.
func use(t *testing.T, file *programfile.File, withKeys bool) (answered int) {
	d := description.Of(file)
	must(t, json.NewEncoder(io.Discard).Encode(d))
	size := int(d.RequestBytes+d.ResponseBytes) >> 10
	for _, tensor := range slices.Concat(d.Inputs, d.Outputs) {
		size += assisted.Tensor{Shape: tensor.Shape}.Size()
	}
	if size > 1<<14 {
		return 0
	}
	for _, x := range []float64{1, 0, -1, 2.5, math.NaN()} {
		var sample [][]float64
		for _, in := range d.Inputs {
			sample = append(sample, slices.Repeat([]float64{x}, assisted.Tensor{Shape: in.Shape}.Size()))
		}
		if p := file.Program(); p != nil && useFHE(t, p, sample, x, withKeys && x == 1 && d.KeyBytes < 1<<20) ||
			p == nil && useAssisted(t, file.Assisted(), sample) {
			answered++
		}
	}
	return answered
}

func useFHE(t *testing.T, p *runtime.Program, sample [][]float64, slot float64, withKeys bool) bool {
	spec := p.Spec()
	inputs, outputs := clientcmd.Signature(spec)
	results.DescribeInputs(inputs)
	_, refusal := spec.Pack(sample)
	if withKeys {
		secret, err := p.NewSecretKey()
		must(t, err)
		must(t, p.WriteKeys(t.Context(), io.Discard, secret))
		if request, err := p.Encrypt(secret, sample); (err == nil) != (refusal == nil) {
			t.Fatalf("Pack gives %v, and Encrypt %v", refusal, err)
		} else if err == nil {
			must(t, p.NewMessageWriter(io.Discard).Write(request))
		}
	}
	var slots [][]float64
	for _, result := range spec.Results {
		slots = append(slots, slices.Repeat([]float64{slot}, result.Layout.Period*result.Layout.Count))
	}
	row, err := spec.Unpack(slots)
	return samples.Print(io.Discard, outputs, [][][]float64{row}) == nil && err == nil && refusal == nil
}

func useAssisted(t *testing.T, spec *assisted.Spec, sample [][]float64) bool {
	_, refusal := spec.Request(sample)
	row, err := spec.Reply(make([]byte, spec.ReplyBytes()))
	must(t, err)
	var outputs []samples.Tensor
	for _, out := range spec.Outputs {
		outputs = append(outputs, samples.Tensor(out))
	}
	return samples.Print(io.Discard, outputs, [][][]float64{row}) == nil && refusal == nil
}
