package screen

import (
	"slices"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

// Padded returns the beginnings of some texts, filled up with one token, if the model attends to tokens and takes no mask. Whoever
// decodes with it sends such inputs, which no file of whole texts has.
func Padded(p *tensor.Program, samples []calibrate.Sample) (padded []calibrate.Sample) {
	inputs, first := p.Inputs(), slices.IndexFunc(p.Values, lineage.Is[*tensor.Softmax])
	if len(inputs) != 1 || len(samples) == 0 || first < 0 || !attends(p.Values[first], inputs[0].Shape.Size()) {
		return nil
	}
	rows := 0
	for _, v := range p.Values {
		if op, ok := v.Op.(*tensor.Embed); ok && rows == 0 && isReshaped(v.Args[0], inputs[0]) {
			rows = op.Rows
		}
	}
	// Vocabularies have their special tokens at one end.
	pads := []int{0, 1, 2, rows - 1}
	for kept := 1; kept < inputs[0].Shape.Size()/2 && rows > len(pads); kept *= 4 {
		for _, pad := range pads {
			sample := calibrate.Clone(samples[len(padded)%len(samples)])
			for e := kept; e < len(sample[0]); e++ {
				sample[0][e] = float64(pad)
			}
			padded = append(padded, sample)
		}
	}
	return padded
}

func attends(softmax *tensor.Value, tokens int) bool {
	return len(softmax.Shape) > 2 && slices.Equal(softmax.Shape[len(softmax.Shape)-2:], tensor.Shape{tokens, tokens})
}

func isReshaped(v, input *tensor.Value) bool {
	return v == input || lineage.Is[*tensor.Reshape](v) && isReshaped(v.Args[0], input)
}
