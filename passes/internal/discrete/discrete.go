// Package discrete spells out all that jumps, and that the server must compute. Operators on whole numbers become exact
// tables on their digits. Comparisons, roundings and rankings of real numbers become steps that are right outside a margin.
package discrete

import (
	"context"
	"errors"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/simplify"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
)

// Options says what is known of the inputs, and what is asked.
type Options struct {
	domain.Evidence
	Tolerance float64
	// Widening multiplies the margins of steps, and with them the samples that are flagged.
	Widening float64
	// EncryptedTail leaves the client only to read off the winners of a ranking.
	EncryptedTail bool
}

var (
	comparisons = []string{"less", "lessequal", "equal", "sign"}
	roundings   = []string{"floor", "ceil", "round", "trunc"}
	bitwise     = []string{"bitand", "bitor", "bitxor"}
	jumps       = slices.Concat(comparisons, roundings, bitwise, []string{"mod", "fmod"})
	// kinks keep whole numbers whole, and can also be fitted.
	kinks = []string{"abs", "relu", "max", "min", "pow"}
)

func looksUp(v *tensor.Value) bool { return lineage.LooksUp(v) || lineage.Is[*tensor.Lookup](v) }

func ranks(v *tensor.Value) bool { return lineage.Is[*tensor.ArgMax](v) || lineage.Is[*tensor.Top](v) }

func isJump(v *tensor.Value) bool { return looksUp(v) || slices.Contains(jumps, lineage.Function(v)) }

func isKink(v *tensor.Value) bool {
	op, isReduce := v.Op.(*tensor.Reduce)
	return slices.Contains(kinks, lineage.Function(v)) || isReduce && slices.Contains(kinks, op.Name)
}

// pass rewrites one program.
type pass struct {
	*builder
	source *tensor.Program
	copies map[*tensor.Value]*tensor.Value
	// inner marks what the server goes on to compute with, indexes what some jump depends on, and needsWhole those and
	// what a whole output does.
	inner, indexes, needsWhole map[*tensor.Value]bool
	rankings                   map[rankingKey]*ranking
	bases                      map[*tensor.Value][]*tensor.Value
	// unsent lists the inputs whose bounds alone decide all that depends on them. The client checks only what it sends.
	unsent []*tensor.Value
}

// Run leaves p intact. What it returns is right only for the inputs that it promises the client will admit.
func Run(ctx context.Context, p *tensor.Program, options Options) (*tensor.Program, domain.Promises, error) {
	s := newPass(ctx, p, options)
	if !slices.ContainsFunc(p.Values, s.concerns) {
		return p, nil, nil
	}
	admitted, codings := domain.Promise(p, options.Evidence)
	if err := s.run(admitted, codings); err != nil {
		return nil, nil, err
	}
	promises, sent := domain.Promises{}, domain.Sent(s.program)
	var unsent []*tensor.Value
	for _, v := range domain.Sent(p) {
		if !s.relied[s.copies[v]] {
			continue
		}
		if promises[codings[v].Name] = codings[v]; !slices.Contains(sent, s.copies[v]) {
			unsent = append(unsent, v)
		}
	}
	if unsent == nil {
		return s.program, promises, nil
	}
	s = newPass(ctx, p, options)
	s.unsent = unsent
	return s.program, promises, s.run(admitted, codings)
}

func (s *pass) run(admitted domain.Bounds, codings map[*tensor.Value]runtime.Input) error {
	for _, v := range s.source.Values {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		s.origin = v.Origin
		made := s.lower(v)
		if coding, isSent := codings[v]; isSent {
			s.bounds[made], s.whole[made] = admitted[v], coding.Integer
		} else if v.Range != nil {
			s.bounds[made] = *v.Range
		}
		s.copies[v] = s.reshape(made, v.Shape)
	}
	for _, output := range s.source.Outputs {
		// A table on an earlier value may have taken the place of one that was refused.
		if output.Value = s.copies[output.Value]; s.refused[output.Value] != nil {
			return s.refused[output.Value]
		}
		s.program.Outputs = append(s.program.Outputs, output)
	}
	s.program.Prune()
	return s.ctx.Err()
}

func newPass(ctx context.Context, p *tensor.Program, options Options) *pass {
	s := &pass{
		builder: newBuilder(ctx, options), source: p, copies: map[*tensor.Value]*tensor.Value{}, inner: simplify.InnerValues(p),
		indexes: map[*tensor.Value]bool{}, needsWhole: map[*tensor.Value]bool{},
		rankings: map[rankingKey]*ranking{}, bases: map[*tensor.Value][]*tensor.Value{},
	}
	for _, output := range p.Outputs {
		s.needsWhole[output.Value] = s.needsWhole[output.Value] || output.Integer
	}
	for _, v := range slices.Backward(p.Values) {
		decides := (isJump(v) || ranks(v)) && s.isOnServer(v)
		if decides && !looksUp(v) {
			s.decisions++
		}
		for _, arg := range v.Args {
			s.indexes[arg] = s.indexes[arg] || s.indexes[v] || decides
			s.needsWhole[arg] = s.needsWhole[arg] || s.indexes[arg] || s.needsWhole[v] && v.Traits().Step.Kind == 0
		}
	}
	return s
}

func (s *pass) isOnServer(v *tensor.Value) bool {
	return s.inner[v] || !simplify.ClientCanApply(v) || s.options.EncryptedTail && ranks(v)
}

// concerns reports whether a value may need spelling out. A kink that only real outputs depend on is better fitted.
func (s *pass) concerns(v *tensor.Value) bool {
	return (isJump(v) || ranks(v) || isKink(v) && s.needsWhole[v]) && s.isOnServer(v)
}

func (s *pass) lower(v *tensor.Value) *tensor.Value {
	args := make([]*tensor.Value, len(v.Args))
	for i, arg := range v.Args {
		args[i] = s.copies[arg]
	}
	if !s.concerns(v) || v.Shape.Size() == 0 {
		return s.add(v.Op, v.Shape, args...)
	}
	s.misled = nil
	made := s.spell(v, args)
	if made == nil {
		return s.add(v.Op, v.Shape, args...)
	}
	if s.misled != nil {
		made = s.refuse(args[0], v.Shape, s.misled)
		s.refused[made] = s.misled
	}
	for _, input := range s.unsent {
		if s.relied[s.copies[input]] && !lineage.Is[*tensor.ArgMax](made) {
			made = s.guard(made, s.binary("mul", s.copies[input], s.all(nil, 0)))
		}
	}
	return made
}

// spell returns nil for what one series can follow.
func (s *pass) spell(v *tensor.Value, args []*tensor.Value) *tensor.Value {
	name := lineage.Function(v)
	if ranks(v) {
		return s.rank(v, args[0])
	}
	if name == "pow" {
		if made := s.power(args[0], args[1]); made != nil {
			return made
		}
	}
	if made := s.tabulate(v); made != nil {
		return made
	}
	if op, isReduce := v.Op.(*tensor.Reduce); isReduce {
		return s.reduceWhole(op, args[0])
	}
	if looksUp(v) {
		return s.lookUp(v, args[0])
	}
	switch made := s.operate(name, args); {
	case made != nil || isKink(v):
		return made
	case slices.Contains(bitwise, name):
		return s.refuse(args[0], v.Shape, hint.Add(errors.New("it reads the bits of numbers that the server computes only approximately"),
			"compute them with sums, products and look-ups of whole numbers, or pass --mode assisted"))
	}
	return s.spellReal(name, args, s.indexes[v])
}
