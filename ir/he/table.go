package he

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/hecc/hecc/ir/internal/text"
	"github.com/hecc/hecc/runtime"
)

// opInfo is all that the printer, the parser, the verifier and the passes know of an operation, but its price.
// Only word and example must be set.
type opInfo struct {
	word    string
	example Op
	// args is the number of arguments, or the least if it takesMore.
	args      int
	takesMore bool
	// check verifies the operation's own data.
	check func(c *checker, v *Value) error
	// hasOwnLayout says that the result need not have the period and the count of the arguments.
	hasOwnLayout bool
	// moves is 1 or -1 if the result may be at any level above or below its argument's.
	moves int
	// constant returns what the weights file holds for it, and the level of the arguments that this is made for.
	constant func(op Op) (runtime.Constant, *int)
	// keys lists those that it uses beside its constant's.
	keys  func(p *Program, v *Value, parameters *runtime.Parameters) []runtime.Key
	noise func(p runtime.ParametersLiteral, level, depth int) Noise
}

// ops describes every operation.
var ops = []opInfo{
	{
		word: "input", example: &Input{}, hasOwnLayout: true,
		noise: func(p runtime.ParametersLiteral, level, _ int) Noise { return Noise{Result: levelOf(p, level).fresh} },
	},
	{
		word: "linear", example: &Linear{}, args: 1, takesMore: true, hasOwnLayout: true,
		check: func(c *checker, v *Value) error { return c.linear(v, v.Op.(*Linear).Map) },
		constant: func(op Op) (runtime.Constant, *int) {
			m := op.(*Linear).Map
			return m, &m.Level
		},
		noise: func(p runtime.ParametersLiteral, level, _ int) Noise {
			// Weights have the scale of the argument.
			above := levelOf(p, level+1)
			return Noise{Result: levelOf(p, level).rounding, Inner: above.switching, Stop: above.switching + above.rounding, Weight: 1 / (12 * above.scale * above.scale)}
		},
	},
	{
		word: "polynomial", example: &Polynomial{}, args: 1,
		check: func(_ *checker, v *Value) error {
			switch series := v.Op.(*Polynomial).Series; {
			case series == nil || len(series.Coefficients) < 2:
				return errors.New("the series needs a degree of 1 or more")
			case !finite(series.Coefficients...):
				return errors.New("a coefficient is not finite")
			}
			return nil
		},
		constant: func(op Op) (runtime.Constant, *int) {
			series := op.(*Polynomial).Series
			return series, &series.Level
		},
		noise: func(p runtime.ParametersLiteral, level, depth int) Noise {
			return Noise{Result: seriesRoundings * levelOf(p, level).rounding, Inner: seriesRoundings * levelOf(p, level+depth-1).rounding}
		},
	},
	{
		word: "mul", example: &Mul{}, args: 2, noise: oneRounding,
		keys: func(_ *Program, v *Value, _ *runtime.Parameters) []runtime.Key {
			return []runtime.Key{{Kind: runtime.Relinearization, Level: v.Level + 1}}
		},
	},
	{word: "add", example: &Add{}, args: 2},
	{word: "drop", example: &Drop{}, args: 1, moves: -1, noise: oneRounding},
	{
		// Its noise follows its period, and is given by BootstrapDeviation.
		word: "bootstrap", example: &Bootstrap{}, args: 1, moves: 1,
		check: func(_ *checker, v *Value) error {
			if bound := v.Op.(*Bootstrap).Bound; !finite(bound) || bound <= 0 {
				return fmt.Errorf("bound %v is not a positive number", bound)
			}
			return nil
		},
		keys: bootstrapKeys,
	},
	{
		// Its noise is given by SineDeviation.
		word: "sine", example: &Sine{}, args: 1, moves: 1, keys: bootstrapKeys,
		check: func(_ *checker, v *Value) error {
			if turns := v.Op.(*Sine).Turns; !finite(turns) || turns <= 0 {
				return fmt.Errorf("turns %v is not a positive number", turns)
			}
			return nil
		},
	},
}

func bootstrapKeys(p *Program, v *Value, parameters *runtime.Parameters) []runtime.Key {
	return parameters.BootstrapKeys(p.Period(v), v.Level)
}

var opWords = func() text.Words[Op] {
	words := text.Words[Op]{}
	for _, info := range ops {
		words[info.word] = info.example
	}
	return words
}()

func oneRounding(p runtime.ParametersLiteral, level, _ int) Noise {
	return Noise{Result: levelOf(p, level).rounding}
}

// infoOf returns a row without a word for what is no operation.
func infoOf(op Op) *opInfo {
	for i := range ops {
		if reflect.TypeOf(ops[i].example) == reflect.TypeOf(op) {
			return &ops[i]
		}
	}
	return &opInfo{}
}
