package he

import (
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/internal/texttest"
	"github.com/hecc/hecc/runtime"
)

// finishedText has every operation. Its primes are powers of two, so that its scales are plain.
const finishedText = `id "c0ffee"
parameters logn=4 q=[34359738368 4294967296 8589934592 1073741824] p=[97] special=[1 1 1 1] scale=1.073741824e+09
key kind=relinearization level=2
key kind=rotation step=1 level=3
input name="x" shape=[3] batched shift={values=[0.5]} scale={values=[2]} lo={values=[-1]} hi={values=[1]} level=3 layout={period=4 count=1 runs=[0:3@0]}
result size=2 level=2 layout={period=4 count=1 runs=[0:2@1*-1]} limit=8 grid=0.001 scale=1
output name="y" shape=[2] steps=[{kind=softmax size=2 stride=1}]
%0 = input level=3 scale=2^31.00 layout={period=4 count=1 runs=[0:3@0]} range=1 gain=0.5
%1 = linear(%0) level=2 scale=2^32.00 layout={period=2 count=1 runs=[0:2@0]} map={level=3 width=4 period=2 count=1 diagonals=[{values={values=[1 2 3 4]}} {giant=2 baby=-1 values={values=[0 7] index=[0 1 1 0]}}] bias=[{values=[5 6]}]} from "dense" (Gemm)
%2 = polynomial(%1) level=1 scale=2^31.00 layout={period=2 count=1} series={level=2 coefficients=[0.5 0.25]}
%3 = drop(%0) level=1 scale=2^31.00 layout={period=4 count=1}
%4 = mul(%2, %3) level=0 scale=2^30.00 layout={period=4 count=1}
%5 = add(%4, %4) level=0 scale=2^30.00 layout={period=4 count=1}
%6 = bootstrap(%5) level=2 scale=2^32.00 layout={period=4 count=1} bound=1
return %6
`

// packedText has neither levels nor primes.
const packedText = `parameters logn=4
input name="x" shape=[2] layout={period=2 count=1 runs=[0:2@0]}
result size=2 layout={period=2 count=1 runs=[0:2@0]}
%0 = input layout={period=2 count=1 runs=[0:2@0]}
%1 = mul(%0, %0) layout={period=2 count=1 runs=[0:2@0]}
return %1
`

func parsedText(t *testing.T, source string) *Program {
	t.Helper()
	p, err := Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func printedText(t *testing.T, p *Program, weights bool) string {
	t.Helper()
	var text strings.Builder
	if err := p.Print(&text, weights); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestCanonicalText(t *testing.T) {
	for _, source := range []string{finishedText, packedText} {
		p := parsedText(t, source)
		if err := p.Verify(); err != nil {
			t.Error(err)
		}
		if got := printedText(t, p, false); got != source {
			t.Errorf("got:\n%swant:\n%s", got, source)
		}
	}
}

func TestTextRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		p := &Program{}
		texttest.Fill(random, &p.Spec)
		for i, op := range []Op{&Input{}, &Linear{}, &Polynomial{}, &Mul{}, &Add{}, &Drop{}, &Bootstrap{}} {
			v := &Value{Op: op, Level: random.IntN(4) - 1}
			texttest.Fill(random, op, &v.Layout, &v.Range, &v.Gain, &v.Origin)
			for range min(i, 2) {
				v.Args = append(v.Args, p.Values[random.IntN(i)])
			}
			p.Values = append(p.Values, v)
		}
		p.Results = p.Values[5:]
		full, brief := printedText(t, p, true), printedText(t, p, false)
		if back := parsedText(t, full); !reflect.DeepEqual(back, p) || printedText(t, back, true) != full {
			t.Fatalf("this changes when parsed:\n%s", full)
		}
		if again := printedText(t, parsedText(t, brief), false); again != brief {
			t.Fatalf("got:\n%swant:\n%s", again, brief)
		}
	}
}

func TestTextSummaries(t *testing.T) {
	for want, enlarge := range map[string]func(p *Program){
		"diagonals=<8 diagonals, 3 baby and 1 giant steps>": func(p *Program) {
			m := p.Values[1].Op.(*Linear).Map
			for i := range 6 {
				m.Diagonals = append(m.Diagonals, runtime.Diagonal{Giant: i / 3 * 2, Baby: i % 3, Values: m.Diagonals[0].Values})
			}
		},
		"runs=<5 runs in 7 slots>": func(p *Program) {
			for range 4 {
				p.Spec.Inputs[0].Layout.Runs = append(p.Spec.Inputs[0].Layout.Runs, runtime.Run{Length: 1, Slot: 3})
			}
		},
	} {
		p := parsedText(t, finishedText)
		enlarge(p)
		brief := printedText(t, p, false)
		if err := p.Verify(); err != nil || !strings.Contains(brief, want) {
			t.Errorf("got %v and:\n%swant %s", err, brief, want)
		}
		back := parsedText(t, brief)
		for _, err := range []error{back.Verify(), back.Print(io.Discard, true)} {
			if err == nil || !strings.Contains(err.Error(), "incomplete") {
				t.Errorf("with %s, got %v", want, err)
			}
		}
	}
}

func TestParseErrors(t *testing.T) {
	for source, want := range map[string]string{
		"ring logn=4":                   `line 1: unknown keyword "ring"`,
		"id \"a\"\nid \"b\"":            `line 2: "id" is given twice`,
		"key kind=rotate":               `line 1: expected a whole number within range, found "rotate"`,
		"parameters q=[-1]":             `line 1: expected a whole number within range, found "-1]"`,
		"%0 = input\n%1 = rotate(%0)":   `line 2: unknown operation "rotate"`,
		"%0 = input scale=30":           `line 1: expected "=2^", found "=30"`,
		"%0 = input layout={runs=[0:4]": `line 1: expected "@", found "]"`,
		"%0 = input layout={period=4":   `line 1: expected "}", found the end of the line`,
		"return %0":                     "line 1: %0 is not defined on an earlier line",
		"input layout={runs=<9 runs>}":  "line 1: the text has summaries, but no values",
	} {
		if _, err := Parse(source); err == nil || err.Error() != want {
			t.Errorf("%s\ngot %v, want %s", source, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(finishedText)
	f.Add(packedText)
	f.Fuzz(func(t *testing.T, source string) {
		p, err := Parse(source)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("the error names no line: %v", err)
			}
			return
		}
		weights := p.Verify() == nil
		first := printedText(t, p, weights)
		if second := printedText(t, parsedText(t, first), weights); second != first {
			t.Fatalf("%sbecame:\n%s", first, second)
		}
	})
}
