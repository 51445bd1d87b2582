package tensor

import (
	"reflect"

	"github.com/hecc/hecc/ir/internal/text"
	"github.com/hecc/hecc/runtime"
)

// Traits is what a pass can know of an operation without knowing its type.
type Traits struct {
	// IsProduct says that it multiplies by a matrix. If that is dense, each element sums so many Terms.
	IsProduct bool
	Terms     int
	// IsCurved says that it is a function that a polynomial may have to follow over its argument's range.
	IsCurved bool
	// IsDiscrete says that it picks among finitely many results, however large its argument is.
	IsDiscrete bool
	// Step is how the client applies it at the end of a model. Its Kind is 0 if the client cannot.
	Step runtime.Step
	// Role names the numbers from the model that whoever computes it must hold, and Holds is their shape.
	Role  string
	Holds Shape
}

// Traits describes a value of a verified program.
func (v *Value) Traits() Traits {
	if info := infoOf(v.Op); info.traits != nil {
		return info.traits(v.Op, v)
	}
	return Traits{}
}

// anyNumber is the number of arguments of an operation that checks them itself.
const anyNumber = -1

// row is all that the printer, the parser, the verifier, the interpreter and the passes know of an operation.
type row[O Op] struct {
	word string
	args int
	// infer is nil if the shape is given. check, if set, looks at what infer does not.
	infer func(O, []Shape) (Shape, error)
	check func(O, *Value) error
	// eval gets constants repeated for each sample, unless it takesConstants as they are.
	eval           func(op O, out batch, in []batch)
	takesConstants bool
	traits         func(O, *Value) Traits
}

// descriptor is a row of any type.
type descriptor interface {
	erased() (example Op, info row[Op])
}

func (r row[O]) erased() (Op, row[Op]) {
	info := row[Op]{word: r.word, args: r.args, takesConstants: r.takesConstants}
	if r.infer != nil {
		info.infer = func(op Op, args []Shape) (Shape, error) { return r.infer(op.(O), args) }
	}
	if r.check != nil {
		info.check = func(op Op, v *Value) error { return r.check(op.(O), v) }
	}
	if r.eval != nil {
		info.eval = func(op Op, out batch, in []batch) { r.eval(op.(O), out, in) }
	}
	if r.traits != nil {
		info.traits = func(op Op, v *Value) Traits { return r.traits(op.(O), v) }
	}
	return *new(O), info
}

var infos, opWords = func() (map[reflect.Type]row[Op], text.Words[Op]) {
	infos, words := map[reflect.Type]row[Op]{}, text.Words[Op]{}
	for _, d := range ops {
		example, info := d.erased()
		if infos[reflect.TypeOf(example)] = info; info.word != "" {
			words[info.word] = example
		}
	}
	return infos, words
}()

func infoOf(op Op) row[Op] { return infos[reflect.TypeOf(op)] }
