package run

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hecc/hecc/internal/scratch"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

// Stored returns a program that reads its weights from a file, as a server does, if its memory plan counts on that. It then holds
// nothing of p, and cannot be simulated. The caller calls done after the last evaluation.
func Stored(ctx context.Context, p Program, display Progress) (_ Program, done func(), _ error) {
	fhe, isFHE := p.(fheProgram)
	if !isFHE || len(fhe.ir.Spec.Memory.OnDemand) == 0 {
		return p, func() {}, nil
	}
	display.Step("storing weights", 0)
	file, err := scratch.Create("hecc-weights-")
	if err != nil {
		return nil, nil, err
	}
	// An interrupt makes the next write fail.
	defer context.AfterFunc(ctx, file.Discard)()
	constants, _ := fhe.ir.Constants()
	buffered := bufio.NewWriter(file)
	hash, err := runtime.WriteWeights(buffered, constants)
	if err = errors.Join(err, buffered.Flush()); err != nil {
		file.Discard()
		return nil, nil, cmp.Or(ctx.Err(), err)
	}
	open := func(ctx context.Context, program *runtime.Program) (*runtime.Weights, error) {
		return program.OpenWeights(ctx, file, hash)
	}
	return fheProgram{withoutMaps(fhe.ir), open}, file.Discard, nil
}

// withoutMaps copies what the interpreter needs of a program.
func withoutMaps(p *he.Program) *he.Program {
	light, copies := &he.Program{Spec: p.Spec, Parts: p.Parts}, map[*he.Value]*he.Value{}
	copied := func(values []*he.Value) []*he.Value {
		values = slices.Clone(values)
		for i, v := range values {
			values[i] = copies[v]
		}
		return values
	}
	for _, v := range p.Values {
		c := *v
		c.Args, c.Layout.Runs = copied(v.Args), nil
		if _, isMap := v.Op.(*he.Linear); isMap {
			c.Op = &he.Linear{Map: &runtime.LinearMap{}}
		}
		copies[v], light.Values = &c, append(light.Values, &c)
	}
	light.Results = copied(p.Results)
	return light
}
