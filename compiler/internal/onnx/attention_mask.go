package onnx

import (
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
)

// attentionMask says which keys each query sees. Its parts broadcast to the scores.
type attentionMask struct {
	// known and encrypted are 1 where a key is seen. The first is a constant, and the second may be nil.
	known, encrypted *value
	// bias, if there is one, is added to the scores.
	bias *value
}

// attentionMask reads the mask and is_causal of an Attention, whose first keys are from the past.
func (l *lowering) attentionMask(scores tensor.Shape, past int) attentionMask {
	keys, causal := scores[3], l.flag("is_causal")
	m := attentionMask{known: l.filled(scores[2:], func(i int) float64 { return truth(!causal || i%keys <= past+i/keys) })}
	if !l.has(3) {
		return m
	}
	given := l.input(3)
	// From opset 24, the keys beyond a short mask are hidden.
	if last := given.rank() - 1; l.opset >= 24 && last >= 0 && given.Shape[last] < keys {
		covered := given.Shape[last]
		m.known = l.mul(m.known, l.filled(scores[3:], func(key int) float64 { return truth(key < covered) }))
		given = l.along(given, last, keys, func(key int) int { return padSource("constant", key, covered) })
	}
	l.broadcastsTo("mask", given, scores)
	switch isBool := l.input(3).kind == boolKind; {
	case isBool && given.isConstant():
		m.known = l.mul(m.known, given)
	case isBool:
		m.encrypted = given
	case given.isConstant():
		finite := l.binary("less", scalar(math.Inf(-1)), given)
		m.known, m.bias = l.mul(m.known, finite), l.binary("gate", finite, given)
	default:
		m.bias = given
	}
	return m
}

func (l *lowering) biased(scores *value, m attentionMask) *value {
	if m.bias == nil {
		return scores
	}
	return l.add(scores, m.bias)
}

// hide puts the scores of the keys that are not seen at minus infinity.
func (l *lowering) hide(scores, seen *value) *value {
	switch {
	case seen == nil || seen.isConstant() && !slices.Contains(seen.data(), 0):
		return scores
	case seen.isConstant():
		return l.add(scores, l.unary("log", seen))
	}
	return l.choose(seen, scores, scalar(math.Inf(-1)))
}

// maskedSoftmax gives zeros to a query that sees no key, as the standard says.
func (l *lowering) maskedSoftmax(scores *value, m attentionMask) *value {
	scores = l.biased(scores, m)
	if m.encrypted != nil {
		return l.fill(l.apply(&tensor.Softmax{Axis: 3}, l.hide(scores, l.mul(m.encrypted, m.known))), scalar(0))
	}
	seesAny := l.binary("min", l.rowSums(m.known), scalar(1))
	// A row of nothing but infinities has no Softmax.
	blind := l.binary("equal", l.rowSums(m.known), scalar(0))
	weights := l.apply(&tensor.Softmax{Axis: 3}, l.hide(scores, l.add(m.known, blind)))
	if !slices.Contains(seesAny.data(), 0) {
		return weights
	}
	return l.mul(weights, seesAny)
}

func (l *lowering) rowSums(x *value) *value { return l.reduce("add", x, []int{x.rank() - 1}) }
