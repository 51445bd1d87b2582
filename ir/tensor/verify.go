package tensor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/internal/text"
)

// Verify checks that every value follows its arguments, and that shapes and data agree.
func (p *Program) Verify() error { return p.VerifyContext(context.Background()) }

// VerifyContext is Verify, but gives up when the context is done.
func (p *Program) VerifyContext(ctx context.Context) error {
	defined := make(map[*Value]bool, len(p.Values))
	for i, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return err
		}
		if v == nil || v.Op == nil {
			return fmt.Errorf("value %%%d has no operation", i)
		}
		if err := v.check(defined); err != nil {
			if len(v.Origin) > 0 {
				return fmt.Errorf("value %%%d, from %v: %w", i, v.Origin, err)
			}
			return fmt.Errorf("value %%%d: %w", i, err)
		}
		defined[v] = true
	}
	for _, out := range p.Outputs {
		if !defined[out.Value] {
			return fmt.Errorf("output %q is no value of the program", out.Name)
		}
		if err := checkBatched(out.Batched, out.Value.Shape); err != nil {
			return fmt.Errorf("output %q: %w", out.Name, err)
		}
	}
	return nil
}

func (v *Value) check(defined map[*Value]bool) error {
	if _, ok := v.Op.(*summarized); ok {
		return text.ErrSummarized
	}
	if defined[v] {
		return errors.New("it is listed twice")
	}
	for i, arg := range v.Args {
		if !defined[arg] {
			return fmt.Errorf("argument %d does not come before it", i)
		}
	}
	if err := v.Shape.check(); err != nil {
		return err
	}
	if err := v.checkOp(); err != nil {
		return err
	}
	if v.Range != nil {
		return v.Range.check(v.Shape)
	}
	return nil
}

func (v *Value) checkOp() error {
	info := infoOf(v.Op)
	if info.check == nil && info.infer == nil {
		return fmt.Errorf("unknown operation %T", v.Op)
	}
	if err := checkArity(len(v.Args), info.args); err != nil {
		return err
	}
	if info.check != nil {
		if err := info.check(v.Op, v); err != nil || info.infer == nil {
			return err
		}
	}
	shapes := make([]Shape, len(v.Args))
	for i, arg := range v.Args {
		shapes[i] = arg.Shape
	}
	want, err := Infer(v.Op, shapes...)
	if err == nil && !slices.Equal(want, v.Shape) {
		return fmt.Errorf("its shape is %v, but its arguments give %v", v.Shape, want)
	}
	return err
}

func (g *Gather) check(v *Value) error {
	available := 0
	for _, arg := range v.Args {
		available += arg.Shape.Size()
	}
	for _, source := range g.Index {
		if source < -1 || int(source) >= available {
			return fmt.Errorf("index %d is outside the %d elements of the arguments", source, available)
		}
	}
	return checkLength("the index", len(g.Index), v.Shape)
}

func (a *Affine) check(v *Value) error {
	if err := checkArity(len(v.Args), len(a.Terms)); err != nil {
		return err
	}
	for k, term := range a.Terms {
		if err := term.check(v.Shape.Size(), v.Args[k].Shape.Size()); err != nil {
			return fmt.Errorf("term %d: %w", k, err)
		}
	}
	if len(a.Bias) == 0 {
		return nil
	}
	if err := checkFinite("a bias", a.Bias); err != nil {
		return err
	}
	return checkLength("the bias", len(a.Bias), v.Shape)
}

func (r *Range) check(shape Shape) error {
	for _, bound := range [][]float64{r.Lo, r.Hi} {
		if err := checkLength("the range", len(bound), shape); err != nil {
			return err
		}
	}
	for i, lo := range r.Lo {
		if !(lo <= r.Hi[i]) {
			return fmt.Errorf("element %d has the empty range [%v, %v]", i, lo, r.Hi[i])
		}
	}
	return nil
}

func checkBatched(batched bool, shape Shape) error {
	if batched && (len(shape) == 0 || shape[0] != 1) {
		return fmt.Errorf("it is batched, but shape %v has no leading axis of size 1", shape)
	}
	return nil
}

func checkLength(what string, length int, shape Shape) error {
	if length != shape.Size() {
		return fmt.Errorf("%s has %d elements, but shape %v has %d", what, length, shape, shape.Size())
	}
	return nil
}

func checkFinite(what string, numbers []float64) error {
	for _, x := range numbers {
		if !(math.Abs(x) <= math.MaxFloat64) {
			return fmt.Errorf("%s is %v", what, x)
		}
	}
	return nil
}
