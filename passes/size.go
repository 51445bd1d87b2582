package passes

import (
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/footprint"
	"github.com/hecc/hecc/passes/internal/screen"
)

func (j *job) budget() footprint.Budget { return footprint.Budget(j.options.Memory) }

// samplesHeld bounds the samples that the passes hold at once, with those that they make up.
func (j *job) samplesHeld() int {
	given := len(j.options.Samples)
	if given == 0 {
		return 2 * calibrate.MadeUp(j.source)
	}
	if given < screen.Few && j.options.Mode != Assisted {
		return given + calibrate.MadeUp(j.source)
	}
	return given
}

// checkSize refuses a model that the first passes have no memory for. The later ones check as they learn more.
func (j *job) checkSize() error {
	if err := j.source.Verify(); err != nil {
		return err
	}
	if j.options.Mode == Assisted {
		return j.budget().CheckAssisted(j.source, j.samplesHeld())
	}
	return j.budget().CheckSource(j.source, j.samplesHeld())
}
