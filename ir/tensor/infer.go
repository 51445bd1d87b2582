package tensor

import (
	"errors"
	"fmt"
	"slices"
)

// Infer returns the shape of an operation's result. It serves every operation but Input, Const,
// Reshape, Gather and Affine, whose shape is given.
func Infer(op Op, args ...Shape) (Shape, error) {
	info := infoOf(op)
	if info.infer == nil {
		return nil, errors.New("the shape of this operation does not follow from its arguments")
	}
	if err := checkArity(len(args), info.args); err != nil {
		return nil, err
	}
	for _, arg := range args {
		if err := arg.check(); err != nil {
			return nil, err
		}
	}
	shape, err := info.infer(op, args)
	if err == nil {
		err = shape.check()
	}
	if err != nil {
		return nil, err
	}
	return shape, nil
}

func checkArity(got, want int) error {
	if got != want && want != anyNumber {
		return fmt.Errorf("the number of arguments is %d, not %d", got, want)
	}
	return nil
}

func checkFunction(name string, isKnown bool) error {
	if !isKnown {
		return fmt.Errorf("unknown function %q", name)
	}
	return nil
}

func (op *Binary) infer(args []Shape) (Shape, error) {
	shape, ok := broadcast(args[0], args[1])
	if err := checkFunction(op.Name, binary(op.Name) != nil); err != nil || ok {
		return shape, err
	}
	return nil, fmt.Errorf("shapes %v and %v do not broadcast", args[0], args[1])
}

func (op *ArgMax) infer(args []Shape) (Shape, error) {
	if args[0].checkAxis(op.Axis) == nil && args[0][op.Axis] == 0 {
		return nil, fmt.Errorf("axis %d of shape %v is empty, so it has no greatest element", op.Axis, args[0])
	}
	return foldAxes(args[0], op.Axis)
}

func foldAxes(shape Shape, axes ...int) (Shape, error) {
	folded := slices.Clone(shape)
	for i, axis := range axes {
		if err := shape.checkAxis(axis); err != nil {
			return nil, err
		}
		if slices.Contains(axes[:i], axis) {
			return nil, fmt.Errorf("axis %d is named twice", axis)
		}
		folded[axis] = 1
	}
	return folded, nil
}

func inferMatMul(a, b Shape) (Shape, error) {
	if len(a) < 2 || len(b) < 2 {
		return nil, fmt.Errorf("shapes %v and %v do not multiply: each needs two axes or more", a, b)
	}
	if columns, rows := a[len(a)-1], b[len(b)-2]; columns != rows {
		return nil, fmt.Errorf("shapes %v and %v do not multiply: %d columns against %d rows", a, b, columns, rows)
	}
	stack, ok := broadcast(a[:len(a)-2], b[:len(b)-2])
	if !ok {
		return nil, fmt.Errorf("shapes %v and %v do not multiply: their leading axes do not broadcast", a, b)
	}
	return append(stack, a[len(a)-2], b[len(b)-1]), nil
}

func inferConv(op *Conv, x, w Shape) (Shape, error) {
	spatial := len(x) - 2
	if spatial < 1 || len(w) != len(x) {
		return nil, fmt.Errorf("an input of shape %v and filters of shape %v need the same number of axes, three or more", x, w)
	}
	for _, list := range []struct {
		name          string
		values        []int
		length, least int
	}{{"strides", op.Strides, spatial, 1}, {"pads", op.Pads, 2 * spatial, 0}, {"dilations", op.Dilations, spatial, 1}} {
		if len(list.values) != list.length {
			return nil, fmt.Errorf("an input of shape %v needs %d %s, not %d", x, list.length, list.name, len(list.values))
		}
		if slices.Min(list.values) < list.least || slices.Max(list.values) > maxElements {
			return nil, fmt.Errorf("%s %v must lie between %d and %d", list.name, list.values, list.least, maxElements)
		}
	}
	if op.Groups < 1 || op.Groups > maxElements || w[0]%op.Groups != 0 {
		return nil, fmt.Errorf("%d filters do not divide into %d groups", w[0], op.Groups)
	}
	if x[1] != w[1]*op.Groups {
		return nil, fmt.Errorf("an input of shape %v has %d channels, but filters of shape %v take %d", x, x[1], w, w[1]*op.Groups)
	}
	shape := Shape{x[0], w[0]}
	for i := range spatial {
		padded := x[2+i] + op.Pads[i] + op.Pads[spatial+i]
		reach := (w[2+i]-1)*op.Dilations[i] + 1
		if reach < 1 || reach > padded {
			return nil, fmt.Errorf("a kernel of shape %v does not fit in an input of shape %v", w[2:], x)
		}
		shape = append(shape, (padded-reach)/op.Strides[i]+1)
	}
	return shape, nil
}
