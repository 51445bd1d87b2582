package passes

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime"
)

var update = flag.Bool("update", false, "rewrite the expected part of the files in testdata")

// Each file has a program, this line, and then what the pass of its folder's name makes of it.
const divider = "-- after --\n"

// settings is the JSON that may follow "#set" in a file.
type settings struct {
	Options
	// Draw adds so many samples from Lo to Hi, after any that are given.
	Draw int
	// Raise gives, by its number, the level at which place bootstraps a value.
	Raise map[int]int
	// Report lists the fields of the report to show. Match, if set, shows only what it matches in each line.
	Report []string
	Match  string
}

func TestFiles(t *testing.T) {
	t.Parallel()
	for _, mode := range []Mode{FHE, Assisted} {
		for _, pass := range Names(mode) {
			paths := must(filepath.Glob(filepath.Join("testdata", string(mode), pass, "*.txt")))
			if len(paths) == 0 {
				t.Errorf("%s mode's %s has no case", mode, pass)
			}
			for _, path := range paths {
				t.Run(fmt.Sprintf("%s/%s/%s", mode, pass, filepath.Base(path)), func(t *testing.T) {
					source, want, _ := strings.Cut(string(must(os.ReadFile(path))), divider)
					got := outcome(t, mode, pass, source)
					switch {
					case got == "":
						t.Error("nothing is shown")
					case *update:
						if err := os.WriteFile(path, []byte(source+divider+got), 0o644); err != nil {
							t.Fatal(err)
						}
					case got != want:
						t.Errorf("got:\n%swant:\n%s", got, want)
					}
				})
			}
		}
	}
}

func outcome(t *testing.T, mode Mode, pass, source string) string {
	var out strings.Builder
	s := settings{Options: Options{Mode: mode, StopAfter: pass, Lo: -1, Hi: 1, Tolerance: tolerance, Memory: 12 << 30}}
	if _, rest, found := strings.Cut(source, "#set "); found {
		decoder := json.NewDecoder(strings.NewReader(rest))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&s); err != nil {
			t.Fatal(err)
		}
	}
	s.Notice = func(message string) { fmt.Fprintln(&out, message) }
	run := s.runOnTensors
	if _, alone := circuitPasses[pass]; alone && mode == FHE {
		run = s.runOnCircuit
	}
	if err := run(t.Context(), &out, source); err != nil {
		fmt.Fprintln(&out, "error:", err)
	}
	text := fraction.ReplaceAllStringFunc(out.String(), threeDigits)
	if s.Match == "" {
		return text
	}
	out.Reset()
	for line := range strings.Lines(text) {
		if matches := regexp.MustCompile(s.Match).FindAllString(strings.TrimSuffix(line, "\n"), -1); matches != nil {
			fmt.Fprintln(&out, strings.Join(matches, " "))
		}
	}
	return out.String()
}

var fraction = regexp.MustCompile(`-?\d+(\.\d{4,}(e[-+]\d+)?|(\.\d+)?e-\d+)`)

// threeDigits hides the last bits of a number, which differ between CPUs.
func threeDigits(number string) string {
	x := must(strconv.ParseFloat(number, 64))
	if math.Abs(x) < 1e-12 {
		return "0"
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

// runOnTensors runs the passes up to the one that is tested, since it needs what they find of the samples.
func (s settings) runOnTensors(ctx context.Context, out io.Writer, source string) error {
	p, random := must(tensor.Parse(source)), rand.New(rand.NewPCG(1, 1))
	for range s.Draw {
		var sample [][]float64
		for _, input := range p.Inputs() {
			elements := make([]float64, input.Shape.Size())
			for e := range elements {
				if elements[e] = s.Lo + (s.Hi-s.Lo)*random.Float64(); input.Op.(*tensor.Input).Integer {
					elements[e] = math.Round(elements[e])
				}
			}
			sample = append(sample, elements)
		}
		s.Samples = append(s.Samples, sample)
	}
	if s.StopAfter == domainsPass.name {
		// It leaves the program alone, and says what the client admits.
		screened := must(screenSamples(ctx, given{job: &job{p, s.Options}}))
		bounded := must(inferDomains(ctx, must(dropRounding(ctx, screened))))
		return (&he.Program{Spec: runtime.Spec{Inputs: bounded.domains.Encrypted}}).Print(out, false)
	}
	result, err := Run(ctx, p, s.Options)
	if err != nil {
		return err
	}
	var report map[string]json.RawMessage
	if err := json.Unmarshal(must(json.Marshal(result.Report)), &report); err != nil {
		return err
	}
	for _, field := range s.Report {
		fmt.Fprintf(out, "%s: %s\n", field, report[field])
	}
	if result.HE != nil {
		return result.HE.Print(out, false)
	}
	return result.Tensor.Print(out, false)
}

// circuitPasses are those that need nothing but a program in the HE form.
var circuitPasses = map[string]func(context.Context, lowered) (lowered, error){
	placePass.name: placePass.run, parametersPass.name: parametersPass.run, keysPass.name: keysPass.run,
	schedulePass.name: func(ctx context.Context, l lowered) (lowered, error) {
		_, err := schedulePass.run(ctx, rehearsed{lowered: l})
		return l, err
	},
}

func (s settings) runOnCircuit(ctx context.Context, out io.Writer, source string) error {
	c := &calibrated{}
	c.screened = &screened{given: given{job: &job{options: s.Options}}}
	a := &approximated{asked: asked{calibrated: c, demand: demand{quiet: 1}, caution: 1}}
	l := lowered{approximated: a, rings: &rings{approximated: a}, circuit: must(he.Parse(source)), reserves: map[*he.Value]int{}}
	for number, level := range s.Raise {
		l.reserves[l.circuit.Values[number]] = level
	}
	if l.circuit.Spec.Parameters.Q != nil {
		l.ring = must(runtime.NewParameters(l.circuit.Spec.Parameters))
	}
	l, err := circuitPasses[s.StopAfter](ctx, l)
	if err != nil {
		return err
	}
	if err := l.circuit.Verify(); err != nil {
		panic(err)
	}
	return l.circuit.Print(out, false)
}
