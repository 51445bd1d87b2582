package results

import (
	"fmt"

	"github.com/hecc/hecc/runtime/samples"
)

// Shortfall keeps what a quota has paid for, when a refusal comes within a file. The zero value is that of a whole run.
type Shortfall struct{ cause error }

// Absorb takes the refusal of a run that has dealt with some samples, and cuts the ids to those. If there are none it returns it.
func (s *Shortfall) Absorb(refusal error, done, all int, ids *samples.IDs) error {
	if done == 0 {
		return refusal
	}
	s.cause = fmt.Errorf("kept only the first %d of %d samples: %w", done, all, refusal)
	ids.Texts = ids.Texts[:min(len(ids.Texts), done)]
	return nil
}

// Or returns the command's error. That of flagged samples alone would say that the run had finished.
func (s *Shortfall) Or(err error) error {
	if s.cause != nil && err != nil {
		return fmt.Errorf("%s\n%w", err.Error(), s.cause)
	} else if s.cause != nil {
		return s.cause
	}
	return err
}
