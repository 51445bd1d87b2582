// Package domain infers what is certain of a program's values, apart from what the samples showed:
// the intervals that hold them, and the finite sets of numbers that they can be. All of it follows from
// the model and from what the client admits, which this package decides too.
package domain

import (
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/sparse"
	"github.com/hecc/hecc/runtime"
)

// Domains describes the values of one simplified program.
type Domains struct {
	// Inputs describes the model's inputs, and Encrypted how the client scales and checks each value that Sent lists.
	// Neither has layouts or levels yet.
	Inputs, Encrypted []runtime.Input

	program *tensor.Program
	inputs  []*input
	sets    *sets
}

// input is what is known of a tensor that the client encrypts.
type input struct {
	value *tensor.Value
	// rows holds its elements in each sample, unless they are marks, which need no range.
	rows   [][]float64
	coding runtime.Input
}

// Evidence is what the client's ranges follow from.
type Evidence struct {
	// Inputs like the Samples are admitted. Unless those are Calibrated, they only span a range that was given.
	Samples    []calibrate.Sample
	Calibrated bool
	// Like, if set, is the spec of existing clients. Their ranges, shifts and scales then stay.
	Like *runtime.Spec
}

// Promises holds, by name, the inputs and codes whose bounds a pass has relied on.
type Promises map[string]runtime.Input

// Promise returns the narrowest bounds that Infer gives what the client sends, and what it takes to hold Infer to them.
func Promise(p *tensor.Program, from Evidence) (Bounds, map[*tensor.Value]runtime.Input) {
	bends, codings := map[*tensor.Value][]bend{}, map[*tensor.Value]runtime.Input{}
	for _, v := range Sent(p) {
		bends[v] = slices.Repeat([]bend{approximated}, v.Shape.Size())
	}
	d := admit(p, from, bends)
	for _, in := range d.inputs {
		codings[in.value] = in.coding
	}
	return d.Bounds(), codings
}

// Infer decides what the client admits.
func Infer(p *tensor.Program, from Evidence, promises Promises) *Domains {
	d := admit(p, from, bendsOf(p))
	for _, in := range d.inputs {
		if promised, found := promises[in.coding.Name]; found {
			in.coding.Lo, in.coding.Hi = promised.Lo, promised.Hi
		}
	}
	d.choose(p)
	for _, in := range d.inputs {
		d.Encrypted = append(d.Encrypted, in.coding)
	}
	return d
}

func admit(p *tensor.Program, from Evidence, bends map[*tensor.Value][]bend) *Domains {
	d := &Domains{program: p}
	for _, v := range p.Inputs() {
		d.Inputs = append(d.Inputs, Describe(v))
	}
	for _, v := range Sent(p) {
		in := &input{value: v, coding: Describe(v)}
		if d.inputs = append(d.inputs, in); isMarks(v) {
			continue
		}
		for _, sample := range from.Samples {
			in.rows = append(in.rows, d.sent(v, sample))
		}
		in.code(bends[v], from.Calibrated)
		in.adopt(from.Like)
	}
	return d
}

// sent returns the elements that the client encrypts for a sample: an input's own, or a code of them all.
func (d *Domains) sent(v *tensor.Value, sample calibrate.Sample) []float64 {
	if i := slices.Index(d.program.Inputs(), v); i >= 0 {
		return sample[i]
	}
	return tensor.Eval(v, sample, 1)
}

// choose holds an element to the whole numbers that it seems to take, if that gives a step a finite domain.
func (d *Domains) choose(p *tensor.Program) {
	d.sets = newSets(d.inputs, func(*input, int) bool { return true })
	feeds := upstream(p, func(v *tensor.Value) bool { return HasStep(v) && d.Points(v.Args[0]) != nil })
	d.sets = newSets(d.inputs, func(in *input, e int) bool { return feeds[in.value][e] })
	for _, in := range d.inputs {
		places := map[*set]int{}
		for e, chosen := range feeds[in.value] {
			// An integer is held to its set by its range.
			if !chosen || in.coding.Integer {
				continue
			}
			values := d.sets.element(in.value, e)
			if values == nil {
				continue
			}
			if _, listed := places[values]; !listed {
				places[values], in.coding.Choices = len(in.coding.Choices), append(in.coding.Choices, runtime.Choice{Values: *values})
			}
			choice := &in.coding.Choices[places[values]]
			choice.Elements = append(choice.Elements, e)
		}
	}
}

// Points returns, in order, all the numbers that any element of v can be, or nil if they are too many.
func (d *Domains) Points(v *tensor.Value) []float64 { return d.sets.union(v) }

// IsDiscrete reports whether v depends only on inputs that are whole numbers, or seem to be.
func (d *Domains) IsDiscrete(v *tensor.Value) bool {
	feeds := upstream(d.program, func(other *tensor.Value) bool { return other == v })
	for _, in := range d.inputs {
		for e, marked := range feeds[in.value] {
			if marked && !in.coding.Integer && !in.seemsWhole(e) {
				return false
			}
		}
	}
	return true
}

// Bounds returns the ranges that the client admits, from which those of other values can be derived.
func (d *Domains) Bounds() Bounds {
	bounds := Bounds{}
	for _, in := range d.inputs {
		r := Between(0, 0, in.value.Shape)
		for e := range r.Lo {
			r.Lo[e], r.Hi[e] = in.coding.Lo.At(e), in.coding.Hi.At(e)
		}
		bounds[in.value] = r
	}
	return bounds
}

// bend says how far from linear the way from an element to the results is.
type bend int

const (
	straight bend = iota
	polynomial
	approximated
)

func bendsOf(p *tensor.Program) map[*tensor.Value][]bend {
	bends := map[*tensor.Value][]bend{}
	multiplied := upstream(p, func(v *tensor.Value) bool {
		switch v.Op.(type) {
		case *tensor.Binary, *tensor.MatMul, *tensor.Func:
			return true
		}
		return false
	})
	fitted := upstream(p, func(v *tensor.Value) bool {
		op, ok := v.Op.(*tensor.Func)
		return ok && Degree(op.Expr) < 0 || lineage.Is[*tensor.Step](v)
	})
	for _, v := range Sent(p) {
		bends[v] = make([]bend, v.Shape.Size())
		for e := range bends[v] {
			if fitted[v][e] {
				bends[v][e] = approximated
			} else if multiplied[v][e] {
				bends[v][e] = polynomial
			}
		}
	}
	return bends
}

// upstream marks the elements on which any value that is picked depends. It goes by structure, and counts a weight
// of zero too, since the client sees what follows from it.
func upstream(p *tensor.Program, picked func(*tensor.Value) bool) map[*tensor.Value][]bool {
	marks := map[*tensor.Value][]bool{}
	for _, v := range p.Values {
		marks[v] = slices.Repeat([]bool{picked(v)}, v.Shape.Size())
	}
	for _, v := range slices.Backward(p.Values) {
		if op, ok := v.Op.(*tensor.Affine); ok {
			for k, m := range op.Terms {
				sparse.Read(m, marks[v], marks[v.Args[k]])
			}
			continue
		}
		if lineage.Is[*tensor.MatMul](v) && slices.Contains(marks[v], true) {
			for _, arg := range v.Args {
				marks[arg] = slices.Repeat([]bool{true}, arg.Shape.Size())
			}
			continue
		}
		for e, marked := range marks[v] {
			if marked {
				reads(v, e, func(arg *tensor.Value, element int, _ float64) bool {
					marks[arg][element] = true
					return true
				})
			}
		}
	}
	return marks
}

// reads yields the elements from which element e of a value in normal form is computed, each with its
// weight if the value is a map. Trees and the client's steps read nothing that matters here.
func reads(v *tensor.Value, e int, yield func(arg *tensor.Value, element int, weight float64) bool) {
	switch op := v.Op.(type) {
	case *tensor.Affine:
		for k, m := range op.Terms {
			for column, weight := range sparse.Row(m, e) {
				if !yield(v.Args[k], int(column), weight) {
					return
				}
			}
		}
	case *tensor.Gather:
		yield(v.Args[0], int(op.Index[e]), 1)
	case *tensor.Guard:
		yield(v.Args[0], e, 1)
	case *tensor.Reshape, *tensor.Func, *tensor.Cycle, *tensor.Step, *tensor.Binary:
		for _, arg := range v.Args {
			if !yield(arg, e, 1) {
				return
			}
		}
	}
}
