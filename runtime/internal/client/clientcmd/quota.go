package clientcmd

import (
	"errors"
	"fmt"

	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/remote"
	"github.com/hecc/hecc/runtime/samples"
)

// shortfall keeps what a quota has paid for, when it runs out within a file.
type shortfall struct{ cause error }

// absorb returns any other error of a run that has dealt with some samples. It cuts the ids to those.
func (s *shortfall) absorb(err error, done, all int, ids *samples.IDs) error {
	if refusal, ok := errors.AsType[*remote.Error](err); !ok || refusal.Code != route.OverQuota || done == 0 {
		return err
	}
	s.cause = fmt.Errorf("kept only the first %d of %d samples: %w", done, all, err)
	ids.Texts = ids.Texts[:min(len(ids.Texts), done)]
	return nil
}

// or returns the command's error. That of flagged samples alone would say that the run had finished.
func (s *shortfall) or(err error) error {
	if s.cause != nil && err != nil {
		return fmt.Errorf("%s\n%w", err.Error(), s.cause)
	} else if s.cause != nil {
		return s.cause
	}
	return err
}
