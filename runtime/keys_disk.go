package runtime

import (
	"context"
	"io"
	"math"
)

// OpenKeys is ReadKeys for a file that stays open for as long as the keys are used. It checks the
// whole file, and loads only the keys that the memory plan does not leave on disk. Evaluations read
// the others, and fail if the file has changed.
func (p *Program) OpenKeys(ctx context.Context, file io.ReaderAt) (*Keys, error) {
	return p.ReadKeys(ctx, io.NewSectionReader(file, 0, math.MaxInt64))
}
