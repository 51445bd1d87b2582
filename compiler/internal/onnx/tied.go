package onnx

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// tieTables marks the products with the transpose of a weight that is also a table of embeddings. They read that weight as it
// stands, so that it is held and stored once.
func (r *reader) tieTables(nodes []*node) {
	isTable, transposed := map[edge]bool{}, map[edge]edge{}
	for _, n := range nodes {
		if n.domain != "" || len(n.inputs) == 0 || len(n.outputs) != 1 || len(r.weights[n.inputs[0]].GetDims()) != 2 {
			continue
		}
		perm := n.attributes["perm"].GetInts()
		if isTable[n.inputs[0]] = isTable[n.inputs[0]] || n.operator == "Gather"; n.operator == "Transpose" && (perm == nil || slices.Equal(perm, []int64{1, 0})) {
			transposed[n.outputs[0]] = n.inputs[0]
		}
	}
	for _, n := range nodes {
		if n.domain != "" || len(n.inputs) < 2 {
			continue
		}
		if table := transposed[n.inputs[1]]; n.operator == "MatMul" && isTable[table] {
			n.inputs[1], n.isTied = table, true
		} else if n.operator == "Gemm" {
			n.isTied = isTable[n.inputs[1]]
		}
	}
}

// timesTransposed multiplies x by the transpose of a matrix, without making that.
func (l *lowering) timesTransposed(x, matrix *value) *value {
	last := x.rank() - 1
	l.require(last >= 0 && x.Shape[last] == matrix.Shape[1], "its input of shape %v does not fit the transpose of a matrix of shape %v", x.Shape, matrix.Shape)
	columns := l.transpose(l.reshape(x, x.Shape[:last].Size(), x.Shape[last]), 1, 0)
	return l.reshape(l.transpose(l.apply(&tensor.MatMul{}, matrix, columns), 1, 0), append(slices.Clone(x.Shape[:last]), matrix.Shape[0])...)
}
