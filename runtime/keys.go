package runtime

import (
	"context"
	"io"

	"github.com/hecc/hecc/runtime/internal/evaluator"
)

// Keys holds one client's evaluation keys. Concurrent evaluations can share it.
type Keys evaluator.Keys

// ReadKeys loads the keys that the program needs from what WriteKeys wrote, and passes over any others.
// It holds them all in memory, whatever the memory plan says: OpenKeys follows the plan.
func (p *Program) ReadKeys(ctx context.Context, r io.Reader) (*Keys, error) {
	keys, err := evaluator.ReadKeys(ctx, p.inner, r)
	return (*Keys)(keys), err
}

// OpenKeys is ReadKeys for a file that stays open for as long as the keys are used. It checks the
// whole file, and loads only the keys that the memory plan does not leave on disk. Evaluations read
// the others, and fail if what they read has changed.
func (p *Program) OpenKeys(ctx context.Context, file io.ReaderAt) (*Keys, error) {
	keys, err := evaluator.OpenKeys(ctx, p.inner, file)
	return (*Keys)(keys), err
}
