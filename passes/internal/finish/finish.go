// Package finish turns the end of a model into steps that the client can apply: a threshold, and whatever text or
// arithmetic follows a label.
package finish

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/tail"
)

// Run leaves p intact. With encryptedTail a threshold stays on the server.
func Run(p *tensor.Program, encryptedTail bool) (*tensor.Program, error) {
	f := finisher{&tensor.Program{Values: slices.Clone(p.Values), Outputs: slices.Clone(p.Outputs)}, map[*tensor.Value]*tensor.Value{}}
	columns, labels := lineage.New(p), lineage.OfLabels(p)
	for i, output := range p.Outputs {
		v := output.Value
		label := labelOf(labels, v)
		if label == nil && !encryptedTail && !columns.IsFinite(v) {
			f.Outputs[i].Value = f.bands(v)
		}
		if _, steps := tail.Split(v); label == nil || slices.Contains(steps, label) || columns.IsFinite(v) {
			continue
		}
		table := labels.Table(v, nil)
		_, isThreshold := label.Op.(*tensor.Binary)
		if isThreshold && encryptedTail || slices.ContainsFunc(table, func(row []float64) bool {
			return !slices.Equal(row, table[0]) || math.IsInf(slices.Max(row)-slices.Min(row), 0)
		}) {
			continue
		}
		if lineage.Function(label) == "lessequal" {
			slices.Reverse(table[0])
		}
		if isThreshold {
			label = f.threshold(label)
		}
		if !isIdentity(table[0]) {
			label = f.Add(&tensor.Lookup{Values: table[0]}, label.Shape, v.Origin, label)
		}
		f.Outputs[i].Value = f.Add(&tensor.Reshape{}, v.Shape, v.Origin, label)
	}
	f.Prune()
	return f.Program, nil
}

// labelOf returns the choice from which each element of v follows in its place, if there is one.
func labelOf(l *lineage.Lineage, v *tensor.Value) *tensor.Value {
	roots := l.Roots(v)
	for e, root := range roots {
		if !root.IsLabel() || root.Value != roots[0].Value || root.First != e || root.Value.Shape.Size() != len(roots) {
			return nil
		}
	}
	if roots == nil {
		return nil
	}
	return roots[0].Value
}

func isIdentity(table []float64) bool {
	for i, x := range table {
		if x != float64(i) {
			return false
		}
	}
	return true
}

type finisher struct {
	*tensor.Program
	thresholds map[*tensor.Value]*tensor.Value
}

// threshold returns 1 where the second argument of "less" is the greater, or the first of "lessequal". The server
// takes the difference, so the client's files hold no threshold.
func (f finisher) threshold(v *tensor.Value) *tensor.Value {
	if f.thresholds[v] != nil {
		return f.thresholds[v]
	}
	args := slices.Clone(v.Args)
	for side, arg := range args {
		if bound, isConstant := args[1-side].Op.(*tensor.Const); isConstant {
			score, bounds := f.beforeSigmoid(arg, bound.Data)
			args[side], args[1-side] = score, f.Add(&tensor.Const{Data: bounds}, args[1-side].Shape, v.Origin)
			break
		}
	}
	if lineage.Function(v) == "less" {
		slices.Reverse(args)
	}
	f.thresholds[v] = f.Add(&tensor.Positive{}, v.Shape, v.Origin, f.Add(&tensor.Binary{Name: "sub"}, v.Shape, v.Origin, args...))
	return f.thresholds[v]
}

// beforeSigmoid moves a comparison to the logit, if the score has one. A sigmoid keeps the order, and so needs no polynomial.
func (f finisher) beforeSigmoid(score *tensor.Value, bounds []float64) (*tensor.Value, []float64) {
	if slices.Min(bounds) <= 0 || slices.Max(bounds) >= 1 {
		return score, bounds
	}
	logit, _ := tail.NewLogits(f.Program).Of(score)
	if logit == nil {
		return score, bounds
	}
	logits := make([]float64, len(bounds))
	for e, p := range bounds {
		logits[e] = math.Log(p / (1 - p))
	}
	return logit, logits
}
