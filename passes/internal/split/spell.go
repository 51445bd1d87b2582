package split

import (
	"math"
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
)

// spell writes an operation on categories or gaps in the enclave's arithmetic, which never branches. It returns nil
// for any other.
func (s *splitter) spell(v *tensor.Value, args []*tensor.Value) *tensor.Value {
	switch op := v.Op.(type) {
	case *tensor.Recode:
		return s.recode(op, args[0])
	case *tensor.OneHot:
		index, places := s.withLastAxis(args[0]), s.list(op.Depth, func(i int) float64 { return float64(i) })
		hot := s.binary("add", s.binary("equal", index, places), s.binary("equal", s.binary("add", index, s.number(float64(op.Depth))), places))
		return s.binary("add", hot, s.binary("sub", index, index))
	case *tensor.Leaves:
		return s.leaves(op, v.Shape, args)
	}
	switch lineage.Function(v) {
	case "isnan":
		return s.not(s.isNumber(args[0]))
	case "fill":
		known := s.isNumber(args[0])
		return s.binary("add", s.binary("gate", known, args[0]), s.binary("gate", s.not(known), args[1]))
	case "blank":
		return s.undefinedWhere(s.matches(args[0], args[1]), args[0])
	}
	return nil
}

func (s *splitter) binary(name string, x, y *tensor.Value) *tensor.Value {
	op := &tensor.Binary{Name: name}
	shape, _ := tensor.Infer(op, x.Shape, y.Shape) // the verifier catches arguments that do not fit
	return s.Add(op, shape, s.origin, x, y)
}

func (s *splitter) number(x float64) *tensor.Value {
	return s.Add(&tensor.Const{Data: []float64{x}}, nil, s.origin)
}

func (s *splitter) list(size int, element func(i int) float64) *tensor.Value {
	data := make([]float64, size)
	for i := range data {
		data[i] = element(i)
	}
	return s.Add(&tensor.Const{Data: data}, tensor.Shape{size}, s.origin)
}

func (s *splitter) withLastAxis(x *tensor.Value) *tensor.Value {
	return s.Add(&tensor.Reshape{}, append(slices.Clone(x.Shape), 1), s.origin, x)
}

func (s *splitter) not(x *tensor.Value) *tensor.Value      { return s.binary("sub", s.number(1), x) }
func (s *splitter) isNumber(x *tensor.Value) *tensor.Value { return s.binary("equal", x, x) }

// undefinedWhere makes x NaN where a condition holds.
func (s *splitter) undefinedWhere(condition, x *tensor.Value) *tensor.Value {
	return s.binary("add", x, s.binary("div", s.number(0), s.not(condition)))
}

// matches tests for equality with constants. Those that are fractions match all that rounds to them in float32.
func (s *splitter) matches(x, keys *tensor.Value) *tensor.Value {
	data := constant(keys).Data
	slack := s.list(len(data), func(i int) float64 {
		if data[i] == math.Trunc(data[i]) || float64(float32(data[i])) != data[i] {
			return 0
		}
		return math.Abs(data[i]) / (1 << 24)
	})
	slack.Shape = keys.Shape
	gap := s.binary("sub", x, keys)
	return s.binary("lessequal", s.Add(&tensor.Unary{Name: "abs"}, gap.Shape, s.origin, gap), slack)
}

func (s *splitter) recode(op *tensor.Recode, x *tensor.Value) *tensor.Value {
	keys, values, forGap, otherwise := op.Keys, op.Values, math.NaN(), op.Default
	if len(keys) > 0 && math.IsNaN(keys[0]) {
		keys, values, forGap = keys[1:], values[1:], values[0]
	}
	if op.Strict {
		otherwise = math.NaN()
	}
	// Exactly one of these holds: a key matches, x is NaN, or it is another number.
	gap := s.not(s.isNumber(x))
	other, sum := s.not(gap), func(func(float64) float64) *tensor.Value { return s.number(0) }
	if len(keys) > 0 {
		hot := s.matches(s.withLastAxis(x), s.list(len(keys), func(i int) float64 { return keys[i] }))
		sum = func(part func(float64) float64) *tensor.Value {
			terms := s.binary("gate", hot, s.list(len(keys), func(i int) float64 { return part(values[i]) }))
			total := s.Add(&tensor.Reduce{Name: "add", Axes: []int{len(x.Shape)}}, append(slices.Clone(x.Shape), 1), s.origin, terms)
			return s.Add(&tensor.Reshape{}, x.Shape, s.origin, total)
		}
		other = s.binary("sub", other, sum(func(float64) float64 { return 1 }))
	}
	pick := func(part func(float64) float64) *tensor.Value {
		return s.binary("add", sum(part), s.binary("add", s.binary("gate", gap, s.number(part(forGap))), s.binary("gate", other, s.number(part(otherwise)))))
	}
	// No constant may be NaN, so that travels apart.
	return s.undefinedWhere(pick(func(y float64) float64 { return indicator(math.IsNaN(y)) }), pick(func(y float64) float64 {
		if math.IsNaN(y) {
			return 0
		}
		return y
	}))
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// leaves gives each comparison one threshold, and makes a gap a 0 and a flag that is compared too.
func (s *splitter) leaves(op *tensor.Leaves, shape tensor.Shape, args []*tensor.Value) *tensor.Value {
	if op.Further == nil && op.Missing == nil {
		return nil
	}
	size := int32(0)
	for i, arg := range slices.Clone(args) {
		if size += int32(arg.Shape.Size()); op.Missing != nil {
			known := s.isNumber(arg)
			args = append(args, s.not(known))
			args[i] = s.binary("gate", known, arg)
		}
	}
	plain := &tensor.Leaves{Width: op.Width, Depth: op.Depth}
	// Each old comparison is its Plus less its Minus.
	sums := make([]tensor.Path, len(op.Element))
	for k, element := range op.Element {
		add := func(element int32, threshold float64, counts bool) {
			list := &sums[k].Minus
			if counts {
				list = &sums[k].Plus
			}
			*list = append(*list, int32(len(plain.Element)))
			plain.Element, plain.Threshold = append(plain.Element, element), append(plain.Threshold, threshold)
		}
		for i, threshold := range op.Thresholds(k) {
			add(element, threshold, i%2 == 0)
		}
		if op.Missing != nil && op.Missing[k] != op.Holds(k, 0) {
			add(size+element, 0.5, op.Missing[k])
		}
	}
	for _, old := range op.Paths {
		path := tensor.Path{Base: old.Base}
		for _, k := range old.Plus {
			path.Plus, path.Minus = append(path.Plus, sums[k].Plus...), append(path.Minus, sums[k].Minus...)
		}
		for _, k := range old.Minus {
			path.Plus, path.Minus = append(path.Plus, sums[k].Minus...), append(path.Minus, sums[k].Plus...)
		}
		plain.Paths = append(plain.Paths, path)
	}
	return s.Add(plain, shape, s.origin, args...)
}
