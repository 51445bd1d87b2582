package runtime

import "github.com/hecc/hecc/runtime/internal/evaluator"

// Value is an encrypted tensor within one evaluation: one or more ciphertexts at one level.
type Value evaluator.Value

func wrapValue(v *evaluator.Value) *Value { return (*Value)(v) }

func (v *Value) inner() *evaluator.Value { return (*evaluator.Value)(v) }

// Evaluator performs the operations of one call of a Circuit, on one goroutine. No operation
// changes its arguments. After the first error every operation returns nil at once, and Evaluate
// returns that error, so a circuit checks nothing.
type Evaluator evaluator.Evaluator

func (e *Evaluator) inner() *evaluator.Evaluator { return (*evaluator.Evaluator)(e) }

// Layer says that the operations up to its next call compute the named part of the model. It only
// labels the timings that a server reports.
func (e *Evaluator) Layer(name string) { e.inner().Layer(name) }

// Progress says that the evaluation has come to a part of the model, after about that share of its time. It only shows as progress.
func (e *Evaluator) Progress(part string, done float64) { e.inner().Progress(part, done) }

// Linear applies the LinearMap that is the given constant to the ciphertexts of all the arguments.
func (e *Evaluator) Linear(constant int, args ...*Value) *Value {
	return wrapValue(e.inner().Linear(constant, each(args, (*Value).inner)...))
}

// Polynomial applies the Polynomial that is the given constant to every slot.
func (e *Evaluator) Polynomial(constant int, x *Value) *Value {
	return wrapValue(e.inner().Polynomial(constant, x.inner()))
}

// Mul multiplies two values slot by slot. The one with fewer ciphertexts starts again when they run out. The product is
// one level lower.
func (e *Evaluator) Mul(a, b *Value) *Value { return wrapValue(e.inner().Mul(a.inner(), b.inner())) }

// Add adds two values slot by slot.
func (e *Evaluator) Add(a, b *Value) *Value { return wrapValue(e.inner().Add(a.inner(), b.inner())) }

// Drop lowers a value to a level.
func (e *Evaluator) Drop(x *Value, level int) *Value {
	return wrapValue(e.inner().Drop(x.inner(), level))
}

// Bootstrap raises a value from level Reserve to a level up to Top, and clears its imaginary part.
// Its slots have the given period and lie in [-bound, bound], for a bound from 2^-16 to 2^16.
func (e *Evaluator) Bootstrap(x *Value, period, level int, bound float64) *Value {
	return wrapValue(e.inner().Bootstrap(x.inner(), period, level, bound))
}

// Sine is a bootstrap that returns sin(2π·turns·x), for slots of any size. A Polynomial of that can be any function
// of x with the period 1/turns. The parameters must have Circle set, and 64·Ratio·turns must be a whole number from 4 up.
func (e *Evaluator) Sine(x *Value, period, level int, turns float64) *Value {
	return wrapValue(e.inner().Sine(x.inner(), period, level, turns))
}

// Release gives the memory of values to later operations. They must not be used again.
func (e *Evaluator) Release(values ...*Value) { e.inner().Release(each(values, (*Value).inner)...) }
