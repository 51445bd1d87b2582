package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// byHeads returns input i with the axes batch, head, token and width. One of 3 axes is split into as
// many heads as an attribute says.
func (l *lowering) byHeads(i int, attribute string) *value {
	x, heads := l.input(i), l.int(attribute, 0)
	if x.rank() == 4 {
		l.require(heads == 0 || heads == x.Shape[1], "its %s is %d, but its input of shape %v has %d", attribute, heads, x.Shape, x.Shape[1])
		return x
	}
	l.require(x.rank() == 3, "its input of shape %v needs 3 or 4 axes", x.Shape)
	l.require(heads > 0 && x.Shape[2]%heads == 0, "its %s is %d, which does not divide the last axis of shape %v", attribute, heads, x.Shape)
	return l.transpose(l.reshape(x, x.Shape[0], x.Shape[1], heads, x.Shape[2]/heads), 0, 2, 1, 3)
}

// joinHeads undoes byHeads, if the first input needed it.
func (l *lowering) joinHeads(y *value) *value {
	if l.input(0).rank() == 4 {
		return y
	}
	return l.reshape(l.transpose(y, 0, 2, 1, 3), y.Shape[0], y.Shape[2], y.Shape[1]*y.Shape[3])
}

func lowerAttention(l *lowering) *value {
	l.ignore("softmax_precision")
	q, k, v := l.byHeads(0, "q_num_heads"), l.byHeads(1, "kv_num_heads"), l.byHeads(2, "kv_num_heads")
	fresh := k.Shape[2]
	if l.has(4) || l.has(5) {
		l.require(l.input(4).rank() == 4 && l.input(5).rank() == 4, "its past keys and values need 4 axes")
		k, v = l.concat([]*value{l.input(4), k}, 2), l.concat([]*value{l.input(5), v}, 2)
	}
	l.require(q.Shape.Size() > 0 && k.Shape.Size() > 0 && slices.Equal(k.Shape[:3], v.Shape[:3]) &&
		q.Shape[0] == k.Shape[0] && q.Shape[1]%k.Shape[1] == 0 && q.Shape[3] == k.Shape[3],
		"its queries, keys and values do not fit: by heads their shapes are %v, %v and %v", q.Shape, k.Shape, v.Shape)

	scores := l.scale(l.groupedProduct(q, l.transpose(k, 0, 1, 3, 2)), l.float("scale", 1/math.Sqrt(float64(q.Shape[3]))))
	capped := scores
	if limit := l.float("softcap", 0); limit > 0 {
		capped = l.scale(l.unary("tanh", l.scale(scores, 1/limit)), limit)
	}
	mask := l.attentionMask(scores.Shape, k.Shape[2]-fresh)
	weights := l.maskedSoftmax(capped, mask)

	stages := []*value{scores, capped, nil, weights}
	mode := l.int("qk_matmul_output_mode", 0)
	l.require(0 <= mode && mode < len(stages), "its qk_matmul_output_mode %d is not supported", mode)
	if stages[mode] == nil {
		stages[mode] = l.hide(l.hide(l.biased(capped, mask), mask.known), mask.encrypted)
	}
	l.also(k, v, stages[mode])
	return l.joinHeads(l.groupedProduct(weights, v))
}

// groupedProduct multiplies each head of a by the head of b that its group shares. A group's rows
// make one matrix, so b is not repeated.
func (l *lowering) groupedProduct(a, b *value) *value {
	rows := l.reshape(a, a.Shape[0], b.Shape[1], a.Shape[1]/b.Shape[1]*a.Shape[2], a.Shape[3])
	return l.reshape(l.apply(&tensor.MatMul{}, rows, b), a.Shape[0], a.Shape[1], a.Shape[2], b.Shape[3])
}

func lowerRotaryEmbedding(l *lowering) *value {
	x := l.byHeads(0, "num_heads")
	width, turned := x.Shape[3], l.int("rotary_embedding_dim", 0)
	if turned == 0 {
		turned = width
	}
	l.require(0 < turned && turned <= width && turned%2 == 0, "it cannot rotate %d of a head's %d elements in pairs", turned, width)
	pairs, interleaved := turned/2, l.flag("interleaved")
	// locate returns the pair of an element, its partner there, and the sign of the partner's share.
	locate := func(i int) (pair, partner int, sign float64) {
		switch {
		case i >= turned:
			return -1, -1, 0
		case interleaved:
			return i / 2, i ^ 1, float64(i%2*2 - 1)
		}
		return i % pairs, (i + pairs) % turned, float64(i/pairs*2 - 1)
	}
	spread := func(input int) *value {
		return l.along(l.angles(input, x, pairs), 3, width, func(i int) int { pair, _, _ := locate(i); return pair })
	}
	cos := l.add(spread(1), l.filled(x.Shape[3:], func(i int) float64 { return truth(i >= turned) }))
	sin := l.mul(spread(2), l.filled(x.Shape[3:], func(i int) float64 { _, _, sign := locate(i); return sign }))
	partners := l.along(x, 3, width, func(i int) int { _, partner, _ := locate(i); return partner })
	return l.joinHeads(l.add(l.mul(x, cos), l.mul(partners, sin)))
}

// angles returns the cosines or sines of input i for each token of x, with one head that stands for all.
func (l *lowering) angles(i int, x *value, pairs int) *value {
	table := l.input(i)
	if l.has(3) {
		table = l.withInputs(lowerGather, table, l.input(3))
	}
	want := tensor.Shape{x.Shape[0], x.Shape[2], pairs}
	l.require(table.rank() == 3 && table.Shape[2] == pairs, "its cosines and sines have the shape %v for its tokens, but need %v", table.Shape, want)
	l.broadcastsTo("table of angles", table, want)
	return l.withAxis(table, 1)
}
