package screen

import (
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
)

func TestOnlyAModelThatAttendsToTokensGetsPaddedTexts(t *testing.T) {
	p, text := &tensor.Program{}, []calibrate.Sample{{{5, 6, 7, 8}}}
	rows := p.Add(&tensor.Embed{Rows: 9, Table: make([]float64, 36)}, tensor.Shape{1, 4, 4}, nil, p.Add(&tensor.Input{}, tensor.Shape{1, 4}, nil))
	if padded := Padded(p, text); padded != nil {
		t.Errorf("without attention it gets %v", padded)
	}
	p.Add(&tensor.Softmax{Axis: 2}, rows.Shape, nil, rows)
	if got, want := slices.Concat(slices.Concat(Padded(p, text)...)...), []float64{5, 0, 0, 0, 5, 1, 1, 1, 5, 2, 2, 2, 5, 8, 8, 8}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
