package tensor

import "github.com/hecc/hecc/runtime/coding"

// Op is a pointer to one of the operation types of this package.
type Op interface{ isOp() }

// Input is one of the model's inputs.
type Input struct {
	Name string
	// Batched says that the leading axis, of size 1, stands for the samples.
	Batched bool
	// Integer says that the elements are whole numbers, on which the program relies.
	Integer bool
	// Least and Most, unless both are 0, are the ends of an integer type that has few values or none below 0.
	//
	// Deprecated: Only hecc itself needs this.
	Least, Most float64
	// Admits, if set, says that it holds text, may be missing, or has few values.
	Admits *coding.Admitted
}

// Const is a tensor that is known at compile time.
type Const struct{ Data []float64 }

// Reshape gives its argument's elements another shape.
type Reshape struct{}

// Gather picks elements: element i is element Index[i] of the arguments laid end to end, or zero
// where Index[i] is -1. Transposing, slicing, padding, joining and broadcasting are all gathers.
type Gather struct{ Index []int32 }

// Conv correlates [N, C, spatial…] with filters [M, C/Groups, kernel…]. Pads lists the beginning of
// every spatial axis and then the ends.
type Conv struct {
	Strides, Pads, Dilations []int
	Groups                   int
}

// MatMul multiplies matrices in the last two axes, and broadcasts the others.
type MatMul struct{}

// Unary applies a named function to every element.
type Unary struct{ Name string }

// Binary applies a named function of two numbers, with broadcasting.
type Binary struct{ Name string }

// Reduce folds Axes to size 1 with the Binary function Name: add, mul, max or min.
type Reduce struct {
	Name string
	Axes []int
}

// Softmax turns an axis into probabilities, or with Log into their logarithms.
type Softmax struct {
	Axis int
	Log  bool
}

// Normalize divides by the sum of magnitudes along an axis.
type Normalize struct{ Axis int }

// ArgMax folds an axis to size 1: the index of its first element that is within Slack of the greatest.
type ArgMax struct {
	Axis  int
	Slack float64
}

// Lookup replaces each index i by Table[i], or by Values[i] if those are set.
type Lookup struct {
	Table  []int64
	Values []float64
}

// Affine is Bias plus the sum of Terms[k] times argument k, on flattened tensors.
type Affine struct {
	Terms []*Sparse
	Bias  []float64
}

// Func applies a function of one variable to every element.
type Func struct {
	Expr *Expr
	// Demand, if set, says how to approximate it. No other function is then fused with it.
	//
	// Deprecated: Only hecc itself needs this.
	Demand *Demand
}

// Demand is what the pass that spelled a function out knows of its use.
//
// Deprecated: Only hecc itself needs this.
type Demand struct {
	// The interval need reach no further than Lo and Hi, unless a sample does. An end is proved if no argument can pass it.
	Lo, Hi             float64
	LoProved, HiProved bool
	// Error, unless it is 0, bounds the series' error anywhere on the interval, even if no output depends on it.
	Error float64
}

// Chebyshev applies a Chebyshev series on [-1, 1] to every element.
type Chebyshev struct{ Coefficients []float64 }

// Sine is sin(2π·Turns·x) of every element, which a bootstrap computes.
//
// Deprecated: Only hecc itself needs this.
type Sine struct{ Turns float64 }

func (*Input) isOp()     {}
func (*Const) isOp()     {}
func (*Reshape) isOp()   {}
func (*Gather) isOp()    {}
func (*Conv) isOp()      {}
func (*MatMul) isOp()    {}
func (*Unary) isOp()     {}
func (*Binary) isOp()    {}
func (*Reduce) isOp()    {}
func (*Softmax) isOp()   {}
func (*Normalize) isOp() {}
func (*ArgMax) isOp()    {}
func (*Lookup) isOp()    {}
func (*Affine) isOp()    {}
func (*Func) isOp()      {}
func (*Chebyshev) isOp() {}
func (*Sine) isOp()      {}

// Expr is a function of one variable, as a list of terms of which the last is the result.
type Expr struct{ Terms []Term }

// Term is the variable (Name "x"), a number (Name "const"), or a Unary or Binary function of
// earlier terms.
type Term struct {
	Name  string
	Args  []int
	Value float64
}
