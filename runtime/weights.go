package runtime

import (
	"context"
	"io"

	"github.com/hecc/hecc/runtime/internal/evaluator"
	"github.com/hecc/hecc/runtime/internal/weights"
)

// Weights holds a program's constants, checked and encoded. Concurrent evaluations can share it.
type Weights struct{ inner evaluator.Weights }

func wrapWeights(encoded *weights.Encoded, err error) (*Weights, error) {
	if err != nil {
		return nil, err
	}
	return &Weights{evaluator.Weights{Encoded: encoded}}, nil
}

func (w *Weights) unwrap() *evaluator.Weights {
	if w == nil {
		return nil
	}
	return &w.inner
}

// WriteWeights writes a weights file and returns its SHA-256 in hexadecimal. Equal constants give
// equal bytes.
func WriteWeights(w io.Writer, constants []Constant) (string, error) {
	return weights.Write(w, each(constants, innerConstant))
}

// OpenWeights loads what WriteWeights wrote, from a file that stays open for as long as the weights are used.
// It uses nothing in the file until all of it has matched the hash. The maps that the memory plan leaves
// for each evaluation stay in the file, and an evaluation fails if what it reads there has changed.
func (p *Program) OpenWeights(ctx context.Context, file io.ReaderAt, sha256Hex string) (*Weights, error) {
	return wrapWeights(weights.Open(ctx, p.inner, file, sha256Hex))
}

// ReadWeights is OpenWeights for a stream. It holds the file's bytes, which the memory plan does not count:
// while it loads, and for good if the plan leaves any map for each evaluation.
func (p *Program) ReadWeights(ctx context.Context, r io.Reader, sha256Hex string) (*Weights, error) {
	return wrapWeights(weights.Read(ctx, p.inner, r, sha256Hex))
}

// NewWeights checks constants against the parameters, and encodes on all cores those that the memory
// plan does not leave for each evaluation. They must not change afterwards.
func (p *Program) NewWeights(ctx context.Context, constants []Constant) (*Weights, error) {
	return wrapWeights(weights.Encode(ctx, p.inner, each(constants, innerConstant)))
}
