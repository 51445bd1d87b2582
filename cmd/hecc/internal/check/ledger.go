// Package check keeps the ledger of a run: where its time goes, and where its error comes from.
package check

import (
	"math"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
)

// Ledger is the account of a run. A layer's errors are RMS over the standard deviation of its exact values, an
// output's are as the tolerance measures them, and times and bytes are for one evaluation.
type Ledger struct {
	Simulated bool `json:"simulated"`
	Samples   int  `json:"samples"`
	// Flagged counts samples from 1. They take no part in the figures.
	Flagged []int    `json:"flagged"`
	Layers  []*Layer `json:"layers"`
	Outputs []Output `json:"outputs"`
	// In fhe mode, ByLayer sums those by the model's own layers, and ByStage gives the seconds of each stage of all bootstraps.
	ByLayer []Sum              `json:"by_layer,omitempty"`
	ByStage map[string]float64 `json:"by_bootstrap_stage,omitempty"`
	// Error is that of the worst float output.
	Error   float64 `json:"error"`
	Passed  bool    `json:"passed"`
	Seconds float64 `json:"seconds"`
	// The bytes of keys and of encoded weights that an evaluation reads, and the rate that this implies.
	KeyBytesRead    int64   `json:"key_bytes_read"`
	WeightBytesRead int64   `json:"weight_bytes_read"`
	BytesPerSecond  float64 `json:"bytes_per_second"`
}

// Layer is the account of one operation. Its errors include those that it inherits.
type Layer struct {
	// Value is the operation's number in the IR. In the assisted mode a layer is a step of the "host",
	// or all that the "enclave" does for a node up to this value.
	Value     int      `json:"value"`
	Operation string   `json:"operation"`
	Nodes     []string `json:"nodes"`
	Level     int      `json:"level"`
	Seconds   float64  `json:"seconds"`
	// Error is against the plaintext model. Approximation is the error without noise, and Noise the rest.
	Error         float64    `json:"error"`
	Approximation float64    `json:"approximation"`
	Noise         float64    `json:"noise"`
	Bootstrap     *Bootstrap `json:"bootstrap,omitempty"`
	// Fuse marks an operation that serves only the range fuse. It has no errors.
	Fuse bool `json:"fuse,omitempty"`

	exact                       moments
	total, approximation, noise moments
}

// Bootstrap adds to the account of a bootstrap.
type Bootstrap struct {
	StageSeconds map[string]float64 `json:"stage_seconds"`
	ErrorBefore  float64            `json:"error_before"`
	NoiseBefore  float64            `json:"noise_before"`
}

// Output compares one of the model's outputs with the expected one.
type Output struct {
	Name string `json:"name"`
	// Error is nil for labels.
	Error *float64 `json:"error,omitempty"`
	// Parts gives that error in the output's own units, for its elements of each size.
	Parts []compiler.OutputError `json:"parts,omitempty"`
	// LabelAgreement is the share of equal labels, or of samples whose greatest element is the same.
	// It is nil for an output of one float.
	LabelAgreement *float64 `json:"label_agreement,omitempty"`
}

type moments struct{ count, mean, squares float64 }

func (m *moments) add(x float64) {
	m.count++
	delta := x - m.mean
	m.mean += delta / m.count
	m.squares += delta * (x - m.mean)
}

func (m moments) rms() float64 { return math.Sqrt(m.squares/max(m.count, 1) + m.mean*m.mean) }

// over returns the RMS of m over the standard deviation of exact, or over its size if it is constant.
func (m moments) over(exact moments) float64 {
	deviation := math.Sqrt(exact.squares / max(exact.count, 1))
	if deviation <= 1e-9*exact.rms() {
		deviation = exact.rms()
	}
	if deviation == 0 {
		deviation = 1
	}
	return m.rms() / deviation
}

func newLayer(number int, v *he.Value) *Layer {
	layer := &Layer{Value: number, Operation: run.Operation(v), Level: v.Level, Nodes: nodeNames(v.Origin), Fuse: v.Fuse}
	switch v.Op.(type) {
	case *he.Bootstrap, *he.Sine:
		layer.Bootstrap = &Bootstrap{StageSeconds: map[string]float64{}}
	}
	return layer
}

func nodeNames(origin ir.Origin) []string {
	names := []string{}
	for _, node := range origin {
		names = append(names, node.String())
	}
	return names
}

// Elements of this size or more are masks, or not numbers, and would swamp a layer's figures.
const masked = 1e30

// compare takes one sample's elements: exact, as a run without noise gives them, and as the run gave them.
func (l *Layer) compare(exact, clean, got []float64) {
	for e, x := range exact {
		if !(max(math.Abs(x), math.Abs(clean[e]), math.Abs(got[e])) < masked) {
			continue
		}
		l.exact.add(x)
		l.total.add(got[e] - x)
		l.approximation.add(clean[e] - x)
		l.noise.add(got[e] - clean[e])
	}
	l.Error, l.Approximation, l.Noise = l.total.over(l.exact), l.approximation.over(l.exact), l.noise.over(l.exact)
}
