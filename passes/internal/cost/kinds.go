package cost

import (
	"fmt"
	"reflect"

	"github.com/hecc/hecc/ir/he"
)

// Kind is a kind of operation.
type Kind int

// The kinds of operation.
const (
	Input Kind = iota
	Linear
	Series
	Product
	Sum
	Drop
	Bootstrap
	Sine
)

// Bootstraps reports whether the kind raises a ciphertext.
func (k Kind) Bootstraps() bool { return k == Bootstrap || k == Sine }

// kinds holds the price of each operation of the HE form.
var kinds = [...]struct {
	word    string
	example he.Op
	// outline, if set, adds what the price depends on beside the layout and the depth.
	outline func(op *Op, of he.Op)
	// seconds is for one thread, with the result at a level. charge is for what must be sent. Either may be nil.
	seconds, charge func(c *Chain, op *Op, level int) float64
}{
	Input: {
		word: "input", example: &he.Input{},
		charge: func(c *Chain, op *Op, level int) float64 { return float64(op.Count*(level+1)) * transfer * c.n },
	},
	Linear: {
		word: "linear", example: &he.Linear{},
		outline: func(op *Op, of he.Op) { op.Steps = CountSteps(of.(*he.Linear).Map) },
		seconds: func(c *Chain, op *Op, level int) float64 {
			return c.linear(op.Count, op.Steps, c.borrowing(level+1, op.Steps.KeyLevel))
		},
		charge: func(c *Chain, op *Op, level int) float64 { return c.keyCharge(op, level) + c.encodingCharge(op, level) },
	},
	Series: {
		word: "polynomial", example: &he.Polynomial{},
		outline: func(op *Op, of he.Op) {
			op.SquareGain, op.Sharp = of.(*he.Polynomial).SquareGain, of.(*he.Polynomial).Sharp
			op.Products, op.Terms = CountProducts(of.(*he.Polynomial).Series.Coefficients)
		},
		seconds: func(c *Chain, op *Op, level int) float64 {
			// The terms and the products between them are spread over the series' levels. About every other
			// product has a factor that is a plain sum of terms.
			middle := c.at(level + (op.Depth+1)/2)
			return float64(op.Count) * (float64(op.Products)*(c.product(middle)+c.rescale(middle)/2) + c.multiples(middle, float64(op.Terms)))
		},
	},
	Product: {
		word: "mul", example: &he.Mul{},
		seconds: func(c *Chain, op *Op, level int) float64 { return float64(op.Count) * c.product(c.at(level+1)) },
	},
	Sum: {
		word: "add", example: &he.Add{},
		seconds: func(c *Chain, op *Op, level int) float64 { return float64(op.Count) * 4 * c.passes(c.at(level).q) },
	},
	Drop: {
		word: "drop", example: &he.Drop{},
		seconds: func(c *Chain, op *Op, level int) float64 {
			l := c.at(level + 1)
			return float64(op.Count) * (2*c.sum(l.q, 1) + c.rescale(l))
		},
	},
	Bootstrap: {
		word: "bootstrap", example: &he.Bootstrap{},
		seconds: func(c *Chain, op *Op, level int) float64 { return c.bootstrap(op, level) },
	},
	Sine: {
		word: "sine", example: &he.Sine{},
		outline: func(op *Op, of he.Op) { op.Turns = of.(*he.Sine).Turns },
		seconds: func(c *Chain, op *Op, level int) float64 { return c.bootstrap(op, level) },
	},
}

// String returns the word of the text form.
func (k Kind) String() string { return kinds[k].word }

func kindOf(op he.Op) Kind {
	for k, kind := range kinds {
		if reflect.TypeOf(kind.example) == reflect.TypeOf(op) {
			return Kind(k)
		}
	}
	panic(fmt.Sprintf("cost: the operation %T has no price", op))
}
