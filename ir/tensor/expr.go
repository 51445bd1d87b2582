package tensor

import (
	"errors"
	"fmt"
	"math"
)

// Eval returns the function's value at x.
func (e *Expr) Eval(x float64) float64 {
	var room [16]float64
	values := room[:0]
	for _, term := range e.Terms {
		value := term.Value
		switch {
		case len(term.Args) == 1:
			value = unary(term.Name)(values[term.Args[0]])
		case len(term.Args) == 2:
			value = binary(term.Name)(values[term.Args[0]], values[term.Args[1]])
		case term.Name == "x":
			value = x
		}
		values = append(values, value)
	}
	return values[len(values)-1]
}

// evalAll is Eval on many numbers. It looks each function up once a block.
func (e *Expr) evalAll(dst, x []float64) {
	block := min(len(x), 256)
	values := make([]float64, block*len(e.Terms))
	for at := 0; at < len(x); at += block {
		n := min(block, len(x)-at)
		of := func(term int) []float64 { return values[term*block:][:n] }
		for t, term := range e.Terms {
			out := of(t)
			switch {
			case len(term.Args) == 1:
				apply(out, of(term.Args[0]), unary(term.Name))
			case len(term.Args) == 2:
				f, a, b := binary(term.Name), of(term.Args[0]), of(term.Args[1])
				for i := range out {
					out[i] = f(a[i], b[i])
				}
			case term.Name == "x":
				copy(out, x[at:])
			case at == 0:
				fill(out, term.Value)
			}
		}
		copy(dst[at:], of(len(e.Terms)-1))
	}
}

func (e *Expr) check() error {
	if e == nil || len(e.Terms) == 0 {
		return errors.New("the expression is empty")
	}
	for t, term := range e.Terms {
		want := 0
		switch {
		case unary(term.Name) != nil:
			want = 1
		case binary(term.Name) != nil:
			want = 2
		case term.Name != "x" && term.Name != "const":
			return fmt.Errorf("unknown function %q", term.Name)
		}
		if len(term.Args) != want {
			return fmt.Errorf("the number of arguments of %s is %d, not %d", term.Name, len(term.Args), want)
		}
		if math.IsNaN(term.Value) {
			return errors.New("the expression holds NaN")
		}
		for _, arg := range term.Args {
			if arg < 0 || arg >= t {
				return fmt.Errorf("term %d uses term %d, which does not come before it", t, arg)
			}
		}
	}
	return nil
}
