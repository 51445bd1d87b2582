// Package discrete spells out all that jumps, and that the server must compute. Operators on whole numbers become exact
// tables on their digits. Comparisons, roundings and rankings of real numbers become steps that are right outside a margin.
package discrete

import (
	"context"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/simplify"
)

// Options says what is known of the inputs, and what is asked.
type Options struct {
	// Samples are calibrated, or else they only span a range that was given.
	Samples    []calibrate.Sample
	Calibrated bool
	Tolerance  float64
	// Widening multiplies the margins of steps, and with them the samples that are flagged.
	Widening float64
	// EncryptedTail leaves the client only to read off the winners of a ranking.
	EncryptedTail bool
}

var (
	comparisons = []string{"less", "lessequal", "equal", "sign"}
	roundings   = []string{"floor", "ceil", "round", "trunc"}
	jumps       = slices.Concat(comparisons, roundings, []string{"mod", "fmod", "bitand", "bitor", "bitxor"})
	kinks       = []string{"abs", "relu", "max", "min"}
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
	// inner marks what the server goes on to compute with, indexes what some jump depends on, and counts those and
	// what a whole output does.
	inner, indexes, counts map[*tensor.Value]bool
	rankings               map[rankingKey]*ranking
	bases                  map[*tensor.Value][]*tensor.Value
}

// Run leaves p intact. What it returns is right only for the inputs that it promises the client will admit.
func Run(ctx context.Context, p *tensor.Program, options Options) (*tensor.Program, domain.Promises, error) {
	s := newPass(ctx, p, options)
	if !slices.ContainsFunc(p.Values, s.concerns) {
		return p, nil, nil
	}
	admitted, codings := domain.Promise(p, options.Samples, options.Calibrated)
	for _, v := range p.Values {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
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
	for _, output := range p.Outputs {
		output.Value = s.copies[output.Value]
		s.program.Outputs = append(s.program.Outputs, output)
	}
	promises := domain.Promises{}
	for v, coding := range codings {
		if s.relied[s.copies[v]] {
			promises[coding.Name] = coding
		}
	}
	// A table on an earlier value may have taken the place of one that was refused.
	s.program.Prune()
	for _, v := range s.program.Values {
		if err := s.refused[v]; err != nil {
			return nil, nil, err
		}
	}
	return s.program, promises, ctx.Err()
}

func newPass(ctx context.Context, p *tensor.Program, options Options) *pass {
	s := &pass{
		builder: newBuilder(ctx, options), source: p, copies: map[*tensor.Value]*tensor.Value{}, inner: simplify.InnerValues(p),
		indexes: map[*tensor.Value]bool{}, counts: map[*tensor.Value]bool{},
		rankings: map[rankingKey]*ranking{}, bases: map[*tensor.Value][]*tensor.Value{},
	}
	for _, output := range p.Outputs {
		s.counts[output.Value] = s.counts[output.Value] || output.Integer
	}
	for _, v := range slices.Backward(p.Values) {
		decides := (isJump(v) || ranks(v)) && s.isOnServer(v)
		if decides && !looksUp(v) {
			s.decisions++
		}
		for _, arg := range v.Args {
			s.indexes[arg] = s.indexes[arg] || s.indexes[v] || decides
			s.counts[arg] = s.counts[arg] || s.indexes[arg] || s.counts[v] && v.Traits().Step.Kind == 0
		}
	}
	return s
}

func (s *pass) isOnServer(v *tensor.Value) bool {
	return s.inner[v] || !simplify.ClientCanApply(v) || s.options.EncryptedTail && ranks(v)
}

// concerns reports whether a value may need spelling out. A kink that only real outputs depend on is better fitted.
func (s *pass) concerns(v *tensor.Value) bool {
	return (isJump(v) || ranks(v) || isKink(v) && s.counts[v]) && s.isOnServer(v)
}

func (s *pass) lower(v *tensor.Value) (made *tensor.Value) {
	args := make([]*tensor.Value, len(v.Args))
	for i, arg := range v.Args {
		args[i] = s.copies[arg]
	}
	if s.concerns(v) && v.Shape.Size() > 0 {
		if ranks(v) {
			return s.rank(v, args[0])
		}
		if made = s.tabulate(v); made == nil {
			made = s.spell(v, args)
		}
	}
	if made == nil {
		made = s.add(v.Op, v.Shape, args...)
	}
	return made
}

// spell returns nil for what one series can follow.
func (s *pass) spell(v *tensor.Value, args []*tensor.Value) *tensor.Value {
	if looksUp(v) {
		return s.lookUp(v, args[0])
	}
	if op, isReduce := v.Op.(*tensor.Reduce); isReduce {
		return s.reduceWhole(op, args[0])
	}
	if made := s.operate(lineage.Function(v), args); made != nil || isKink(v) {
		return made
	}
	return s.decide(lineage.Function(v), args, s.indexes[v])
}
