package tensor

import (
	"fmt"
	"strconv"
	"strings"
)

// How tightly the parts of a formula bind.
const (
	sumLevel = iota + 1
	productLevel
	atomLevel
)

type infixOperator struct {
	symbol string
	level  int
}

var infixOperators = map[string]infixOperator{
	"add": {"+", sumLevel}, "sub": {"-", sumLevel}, "mul": {"*", productLevel}, "div": {"/", productLevel},
}

// longestPart is the length beyond which a part of a formula gets a name, which bounds nesting.
const longestPart = 160

// String returns the function as a formula in x. A part that is used twice gets a name, as in
// "t1 = x * x; t1 * t1".
func (e *Expr) String() string {
	if err := e.check(); err != nil {
		return "invalid: " + err.Error()
	}
	last := len(e.Terms) - 1
	uses := make([]int, len(e.Terms))
	uses[last] = 1
	for t := last; t >= 0; t-- {
		for _, arg := range e.Terms[t].Args {
			uses[arg] += min(uses[t], 1)
		}
	}
	f := formula{terms: e.Terms, uses: uses, names: map[int]string{}}
	result, _ := f.part(last)
	return strings.Join(append(f.definitions, result), "; ")
}

type formula struct {
	terms       []Term
	uses        []int
	names       map[int]string
	definitions []string
}

// part returns the text of a term, and how tightly it binds.
func (f *formula) part(t int) (string, int) {
	term := f.terms[t]
	if name, ok := f.names[t]; ok {
		return name, atomLevel
	}
	switch term.Name {
	case "x":
		return "x", atomLevel
	case "const":
		return strconv.FormatFloat(term.Value, 'g', -1, 64), atomLevel
	}
	operator, isInfix := infixOperators[term.Name]
	args := make([]string, len(term.Args))
	for i, arg := range term.Args {
		var level int
		// Operators group to the left, so a right operand must bind more tightly.
		if args[i], level = f.part(arg); level < operator.level+i {
			args[i] = "(" + args[i] + ")"
		}
	}
	text, level := term.Name+"("+strings.Join(args, ", ")+")", atomLevel
	if isInfix {
		text, level = strings.Join(args, " "+operator.symbol+" "), operator.level
	}
	if t == len(f.terms)-1 || f.uses[t] == 1 && len(text) <= longestPart {
		return text, level
	}
	f.names[t] = fmt.Sprint("t", len(f.definitions)+1)
	f.definitions = append(f.definitions, f.names[t]+" = "+text)
	return f.names[t], atomLevel
}
