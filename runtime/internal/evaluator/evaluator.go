// Package evaluator runs a circuit on ciphertexts, with a client's evaluation keys and within a memory plan.
package evaluator

import (
	"context"
	"fmt"
	"time"

	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
	"github.com/hecc/hecc/runtime/internal/evaluator/timings"
	"github.com/hecc/hecc/runtime/internal/weights"
)

// Value is an encrypted tensor within one evaluation: one or more ciphertexts at one level.
type Value struct {
	evaluator   *Evaluator
	ciphertexts []*engine.Ciphertext // nil once released
	borrowed    bool                 // they belong to the request
}

// Ciphertexts returns nil for a value that is nil or released.
func Ciphertexts(v *Value) []*engine.Ciphertext {
	if v == nil {
		return nil
	}
	return v.ciphertexts
}

func (v *Value) level() int { return v.ciphertexts[0].Level() }

// Evaluator performs the operations of one call of a Circuit, on one goroutine. No operation
// changes its arguments. After the first error every operation returns nil at once, and Evaluate
// returns that error, so a circuit checks nothing.
type Evaluator struct {
	ctx      context.Context
	weights  *weights.Encoded
	usage    *Usage
	engine   *engine.Evaluator
	stages   func(stage string, took time.Duration)
	progress func(part string, done float64)
	timings  *timings.Recorder
	err      error
}

func (e *Evaluator) invalid(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf("invalid circuit: "+format, args...)
	}
}

// ready reports whether the evaluation goes on and the arguments are live and at one level.
func (e *Evaluator) ready(op string, args ...*Value) bool {
	if e.err == nil {
		e.err = e.ctx.Err()
	}
	for _, v := range args {
		switch {
		case e.err != nil:
		case v == nil || v.evaluator != e || v.ciphertexts == nil:
			e.invalid("%s uses a value that is nil, released or from another evaluation", op)
		case v.level() != args[0].level():
			e.invalid("%s uses values at levels %d and %d", op, args[0].level(), v.level())
		}
	}
	return e.err == nil
}

// each makes a value whose ciphertexts come from those of x, one by one.
func (e *Evaluator) each(x *Value, f func(i int, ct *engine.Ciphertext) (*engine.Ciphertext, error)) *Value {
	out := &Value{evaluator: e, ciphertexts: make([]*engine.Ciphertext, len(x.ciphertexts))}
	for i := 0; i < len(x.ciphertexts) && e.err == nil; i++ {
		if e.err = e.ctx.Err(); e.err == nil {
			out.ciphertexts[i], e.err = f(i, x.ciphertexts[i])
		}
	}
	if e.err != nil {
		return nil
	}
	return out
}

// Layer says that the operations up to its next call compute the named part of the model. It only
// labels the timings that a server reports.
func (e *Evaluator) Layer(name string) { e.timings.Layer(name) }

// Progress says that the evaluation has come to a part of the model, after about that share of its time.
func (e *Evaluator) Progress(part string, done float64) {
	if e.progress != nil && e.err == nil {
		e.progress(part, done)
	}
}

// Linear applies the LinearMap that is the given constant to the ciphertexts of all the arguments.
func (e *Evaluator) Linear(constant int, args ...*Value) *Value {
	if !e.ready("Linear", args...) {
		return nil
	}
	defer e.timings.Operation("linear")()
	var in []*engine.Ciphertext
	for _, arg := range args {
		in = append(in, arg.ciphertexts...)
	}
	var out []*engine.Ciphertext
	switch m := e.weights.Maps[constant]; {
	case m == nil:
		e.invalid("constant %d is not a linear map", constant)
	case len(in) < max(m.Inputs, 1):
		e.invalid("constant %d takes %d ciphertexts, not %d", constant, max(m.Inputs, 1), len(in))
	case args[0].level() != m.Level:
		e.invalid("constant %d applies at level %d, not %d", constant, m.Level, args[0].level())
	default:
		var linear *engine.Linear
		if linear, e.err = m.Linear(); e.err == nil {
			out, e.err = e.engine.Linear(e.ctx, linear, in)
		}
		e.usage.WeightBytes += m.Bytes
	}
	if e.err != nil {
		return nil
	}
	return &Value{evaluator: e, ciphertexts: out}
}

// Polynomial applies the Polynomial that is the given constant to every slot.
func (e *Evaluator) Polynomial(constant int, x *Value) *Value {
	if !e.ready("Polynomial", x) {
		return nil
	}
	defer e.timings.Operation("polynomial")()
	series := e.weights.Series[constant]
	if series == nil {
		e.invalid("constant %d is not a polynomial", constant)
	} else if x.level() != series.Level {
		e.invalid("constant %d applies at level %d, not %d", constant, series.Level, x.level())
	}
	return e.each(x, func(_ int, ct *engine.Ciphertext) (*engine.Ciphertext, error) {
		return e.engine.Polynomial(e.ctx, ct, series.Coefficients)
	})
}

// Mul multiplies two values slot by slot. The one with fewer ciphertexts starts again when they run out. The product is
// one level lower.
func (e *Evaluator) Mul(a, b *Value) *Value {
	if !e.ready("Mul", a, b) {
		return nil
	}
	if len(a.ciphertexts) < len(b.ciphertexts) {
		a, b = b, a
	}
	defer e.timings.Operation("mul")()
	if a.level() == 0 {
		e.invalid("Mul has no level left")
	}
	return e.each(a, func(i int, ct *engine.Ciphertext) (*engine.Ciphertext, error) {
		return e.engine.Mul(ct, b.ciphertexts[i%len(b.ciphertexts)])
	})
}

// Add adds two values slot by slot.
func (e *Evaluator) Add(a, b *Value) *Value {
	if !e.ready("Add", a, b) {
		return nil
	}
	if len(a.ciphertexts) != len(b.ciphertexts) {
		e.invalid("Add uses values of %d and %d ciphertexts", len(a.ciphertexts), len(b.ciphertexts))
	}
	defer e.timings.Operation("add")()
	return e.each(a, func(i int, ct *engine.Ciphertext) (*engine.Ciphertext, error) {
		return e.engine.Add(ct, b.ciphertexts[i]), nil
	})
}

// Drop lowers a value to a level.
func (e *Evaluator) Drop(x *Value, level int) *Value {
	if !e.ready("Drop", x) {
		return nil
	}
	defer e.timings.Operation("drop")()
	if level < 0 || level > x.level() {
		e.invalid("Drop cannot go from level %d to level %d", x.level(), level)
	}
	return e.each(x, func(_ int, ct *engine.Ciphertext) (*engine.Ciphertext, error) {
		return e.engine.Drop(ct, level), nil
	})
}

// Release gives the memory of values to later operations. They must not be used again.
func (e *Evaluator) Release(values ...*Value) {
	for _, v := range values {
		if !e.ready("Release", v) {
			return
		}
		if !v.borrowed {
			for _, ct := range v.ciphertexts {
				e.engine.Release(ct)
			}
		}
		v.ciphertexts = nil
	}
}

// Bootstrap raises a value from level Reserve to a level up to Top, and clears its imaginary part.
// Its slots have the given period and lie in [-bound, bound], for a bound from 2^-16 to 2^16.
func (e *Evaluator) Bootstrap(x *Value, period, level int, bound float64) *Value {
	return e.refresh("Bootstrap", x, period, level, bound, (*engine.Bootstrapper).Check, e.engine.Bootstrap)
}

// Sine is a bootstrap that returns sin(2π·turns·x).
func (e *Evaluator) Sine(x *Value, period, level int, turns float64) *Value {
	return e.refresh("Sine", x, period, level, turns, (*engine.Bootstrapper).CheckSine, e.engine.Sine)
}

// refresh runs either kind of bootstrap. Each has one number of its own.
func (e *Evaluator) refresh(op string, x *Value, period, level int, own float64, check func(*engine.Bootstrapper, int, int, float64) error,
	run func(context.Context, *engine.Bootstrapper, *engine.Ciphertext, int, int, float64, func(string, time.Duration)) (*engine.Ciphertext, error),
) *Value {
	if !e.ready(op, x) {
		return nil
	}
	defer e.timings.Operation("bootstrap")()
	b := e.weights.Bootstrapper
	if b == nil {
		e.invalid("it bootstraps, and the parameters do not")
	} else if err := check(b, period, level, own); err != nil {
		e.invalid("%w", err)
	} else if reserve := e.weights.Program.Params.Literal.Bootstrap.Reserve; x.level() != reserve {
		e.invalid("%s applies at level %d, not %d", op, reserve, x.level())
	}
	return e.each(x, func(_ int, ct *engine.Ciphertext) (*engine.Ciphertext, error) {
		return run(e.ctx, b, ct, period, level, own, e.stageEnded)
	})
}

func (e *Evaluator) stageEnded(stage string, took time.Duration) {
	if e.timings.Stage(stage, took); e.stages != nil {
		e.stages(stage, took)
	}
}
