package onnx

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/hint"
)

type axes = []*onnxpb.TensorShapeProto_Dimension

func (r *reader) declareInputs(graph *onnxpb.GraphProto, o Options) error {
	given := o.Shapes
	var inputs []*onnxpb.ValueInfoProto
	var names []string
	// A size given for a named axis of one input holds for that axis of the others.
	symbols := map[string]int{}
	for _, input := range graph.GetInput() {
		if r.weights[edge{name: input.GetName()}] != nil {
			continue
		}
		inputs, names = append(inputs, input), append(names, input.GetName())
		if shape, declared := given[input.GetName()], axesOf(input); len(shape) == len(declared) {
			for i, axis := range declared {
				if symbol := axis.GetDimParam(); symbol != "" && symbol != "?" {
					symbols[symbol] = shape[i]
				}
			}
		}
	}
	if len(inputs) == 0 {
		return errors.New("the model has no input")
	}
	for i, named := range [][]string{slices.Sorted(maps.Keys(given)), slices.Sorted(maps.Keys(o.Fixed))} {
		for _, name := range named {
			if !slices.Contains(names, name) {
				return hint.Add(fmt.Errorf("%s names %q, which is no input of the model", []string{"--shape", "--fix"}[i], name), "its inputs are %q", names)
			}
		}
	}
	if len(o.Fixed) == len(inputs) {
		return errors.New("--fix leaves the model no input")
	}
	for _, input := range inputs {
		if err := r.declareInput(input, o, symbols); err != nil {
			return fmt.Errorf("input %q: %w", input.GetName(), err)
		}
	}
	return nil
}

func (r *reader) declareInput(input *onnxpb.ValueInfoProto, o Options, symbols map[string]int) error {
	name, declaration := input.GetName(), input.GetType().GetTensorType()
	if r.values[edge{name: name}] != nil {
		return errors.New("it is listed twice")
	}
	if declaration == nil {
		return errors.New("it is not a tensor, and only tensors can be encrypted")
	}
	k, err := kindOf(int(declaration.GetElemType()))
	if err != nil {
		return err
	}
	declared := axesOf(input)
	shape, isGiven := o.Shapes[name]
	switch {
	case isGiven && declaration.GetShape() != nil && !fits(shape, declared):
		return fmt.Errorf("--shape gives it the shape %v, but the model says %s", tensor.Shape(shape), describe(declared))
	case !isGiven && declaration.GetShape() == nil:
		return hint.Add(errors.New("the model does not give its shape"), "give it, as in --shape %s=1x3x32x32", printable(name))
	case !isGiven:
		if shape, err = resolve(name, declared, symbols); err != nil {
			return err
		}
	}
	if err := checkShape(shape); err != nil {
		return err
	}
	if slices.Contains(shape, 0) {
		return fmt.Errorf("shape %v is empty", tensor.Shape(shape))
	}
	if given, isFixed := o.Fixed[name]; isFixed {
		r.values[edge{name: name}], err = r.fixed(given, k, shape)
		return err
	}
	batched := len(shape) > 0 && shape[0] == 1 && (len(shape) > 1 || len(declared) == 1 && isDynamic(declared[0]))
	op := &tensor.Input{Name: name, Batched: batched, Integer: k.class != classFloat}
	if !o.Exact {
		op.Least, op.Most = k.ends()
	}
	v := &value{Value: r.program.Add(op, slices.Clone(shape), nil), kind: k, whole: op.Integer}
	if k == stringKind {
		if r.vocabulary[name] == nil {
			r.vocabulary[name] = map[string]map[int]bool{}
		}
		v.texts = texts{r.vocabulary.of(name), []string{name}}
		op.Admits = &coding.Admitted{Text: true, Categories: v.names}
	}
	r.values[edge{name: name}] = v
	return nil
}

// resolve sizes the axes of an input whose shape was not given.
func resolve(name string, declared axes, symbols map[string]int) ([]int, error) {
	shape, open := make([]int, len(declared)), false
	for i, axis := range declared {
		size, known := symbols[axis.GetDimParam()]
		switch {
		case !isDynamic(axis):
			shape[i] = toInt(axis.GetDimValue())
		case known:
			shape[i] = size
		case i == 0:
			shape[i] = 1
		default:
			shape[i], open = 32, true
		}
	}
	if open {
		return nil, hint.Add(fmt.Errorf("its shape %s has a dynamic axis that is not the batch", describe(declared)),
			"give its sizes, as in --shape %s=%v", printable(name), tensor.Shape(shape))
	}
	return shape, nil
}

func axesOf(input *onnxpb.ValueInfoProto) axes {
	return input.GetType().GetTensorType().GetShape().GetDim()
}

// isDynamic also takes the sizes 0 and -1, which some exporters write for "any".
func isDynamic(axis *onnxpb.TensorShapeProto_Dimension) bool {
	return axis.GetDimValue() == 0 || axis.GetDimValue() == -1
}

func fits(shape []int, declared axes) bool {
	return slices.EqualFunc(shape, declared, func(size int, axis *onnxpb.TensorShapeProto_Dimension) bool {
		return isDynamic(axis) || axis.GetDimValue() == int64(size)
	})
}

func describe(declared axes) string {
	sizes := make([]string, len(declared))
	for i, axis := range declared {
		switch {
		case !isDynamic(axis):
			sizes[i] = strconv.FormatInt(axis.GetDimValue(), 10)
		case axis.GetDimParam() != "":
			sizes[i] = printable(axis.GetDimParam())
		default:
			sizes[i] = "?"
		}
	}
	return "[" + strings.Join(sizes, ", ") + "]"
}

// printable quotes a name from the file unless it is plain, so that it cannot disturb a terminal.
func printable(name string) string {
	odd := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-./:", c)
	}
	if name == "" || strings.ContainsFunc(name, odd) {
		return strconv.Quote(name)
	}
	return name
}
