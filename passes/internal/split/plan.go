package split

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/passes/internal/parameters"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/assisted/local"
)

// Packed is a split program as the runtime takes it. Its operations are those of Tensor, in order.
type Packed struct {
	assisted.Program
	Tensor *tensor.Program
	// Seconds is the predicted time of the products, and of all else that the enclave does.
	ProductSeconds, EnclaveSeconds float64

	ring      Ring
	thrift    float64
	constants map[[sha256.Size]byte]int
	packings  map[string]assisted.Packing
	products  map[arrangement]int
}

// unlimited is the fuse of a product until the rehearsal sets it.
const unlimited = 1e150

// Pack chooses the packing of each tensor.Host of a split program, and writes the plan. A thrift over 0
// trades speed for the host's memory.
func Pack(ctx context.Context, p *tensor.Program, ring Ring, thrift float64) (*Packed, error) {
	k := &Packed{
		Tensor: p, ring: ring, thrift: thrift,
		constants: map[[sha256.Size]byte]int{}, packings: map[string]assisted.Packing{}, products: map[arrangement]int{},
	}
	plan := &k.Plan
	plan.LogN, plan.Prime = ring.LogN, parameters.LargestPrime(ring.LogN, ring.PrimeBits)
	numbers := map[*tensor.Value]int{}
	for i, v := range p.Values {
		op, err := k.lower(v)
		if err != nil {
			return nil, v.Origin.Blame(err)
		}
		for _, arg := range v.Args {
			op.Args = append(op.Args, numbers[arg])
		}
		op.Shape, numbers[v] = slices.Clone(v.Shape), i
		if plan.Ops = append(plan.Ops, op); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	for _, o := range p.Outputs {
		plan.Results = append(plan.Results, numbers[o.Value])
		plan.Spec.Outputs = append(plan.Spec.Outputs, assisted.Tensor{
			Name: o.Name, Shape: o.Value.Shape.Sample(o.Batched), Batched: o.Batched, Integer: o.Integer, Names: o.Names, Classes: o.Classes,
		})
	}
	return k, nil
}

func (k *Packed) lower(v *tensor.Value) (assisted.Op, error) {
	switch op := v.Op.(type) {
	case *tensor.Input:
		spec := &k.Plan.Spec
		spec.Inputs = append(spec.Inputs, assisted.Tensor{Name: op.Name, Shape: v.Shape.Sample(op.Batched), Batched: op.Batched, Integer: op.Integer, Admits: op.Admits})
		return assisted.Op{Kind: "input", Index: len(spec.Inputs) - 1}, nil
	case *tensor.Host:
		index := k.product(v, op)
		product := &k.Plan.Products[index]
		work, _ := local.Count(product, k.ring.LogN)
		seconds, _ := k.ring.seconds(product, work)
		op.Packing, op.Limit, k.ProductSeconds = product.Packing, 0, k.ProductSeconds+seconds
		return assisted.Op{Kind: "host", Index: index, Limit: unlimited}, nil
	}
	k.EnclaveSeconds += enclaveSeconds(v)
	return lowerInEnclave(v, k.keep)
}

// enclaveSeconds is a rough time for an operation of the enclave.
func enclaveSeconds(v *tensor.Value) float64 {
	size := float64(v.Shape.Size())
	switch op := v.Op.(type) {
	case *tensor.Const, *tensor.Reshape:
		return 0
	case *tensor.Conv, *tensor.MatMul:
		return cost.MultiplyAddSeconds * calibrate.Multiplications(v)
	case *tensor.Embed:
		return cost.MultiplyAddSeconds * size * float64(op.Rows)
	case *tensor.Softmax:
		size *= cost.TranscendentalFactor
	case *tensor.Unary:
		if !slices.Contains([]string{"relu", "abs", "neg"}, op.Name) {
			size *= cost.TranscendentalFactor
		}
	}
	return cost.ElementSeconds * size
}

// product returns the number of an operation's product, which it adds to the plan if it is new.
func (k *Packed) product(v *tensor.Value, op *tensor.Host) int {
	x := v.Args[0].Shape
	p := assisted.Product{Batch: x[0], Groups: op.Groups, Inputs: op.Filters[1], Outputs: op.Filters[0] / op.Groups}
	for i, kernel := range op.Filters[2:] {
		p.Axes = append(p.Axes, assisted.Axis{In: x[2+i], Out: v.Shape[2+i], Kernel: kernel, Stride: op.Strides[i], Dilation: op.Dilations[i], Pad: op.Pads[i]})
	}
	geometry := fmt.Sprint(p)
	key := arrangement{&op.Weights[0], geometry}
	if index, known := k.products[key]; known {
		return index
	}
	if _, known := k.packings[geometry]; !known {
		k.packings[geometry] = k.ring.fastestPacking(p, k.thrift)
	}
	p.Packing = k.packings[geometry]
	p.WeightBits = k.ring.weightBits(&p, len(op.Weights)/op.Filters[0])
	matrix, inputs, outputs := quantize(&p, op.Weights)
	p.InputScales, p.OutputScales = k.keep(assisted.Constant{Floats: inputs}), k.keep(assisted.Constant{Floats: outputs})
	k.products[key] = len(k.Matrices)
	k.Plan.Products, k.Matrices = append(k.Plan.Products, p), append(k.Matrices, matrix)
	return k.products[key]
}

// keep returns the number of one of the enclave's constants. Equal ones share a number.
func (k *Packed) keep(c assisted.Constant) int {
	hash := sha256.New()
	fmt.Fprintln(hash, len(c.Floats), len(c.Singles), len(c.Indices))
	for _, numbers := range []any{c.Floats, c.Singles, c.Indices} {
		_ = binary.Write(hash, binary.LittleEndian, numbers) // a hash takes any slice of numbers
	}
	sum := [sha256.Size]byte(hash.Sum(nil))
	if _, known := k.constants[sum]; !known {
		k.constants[sum], k.Constants = len(k.Constants), append(k.Constants, c)
	}
	return k.constants[sum]
}
