package access

import (
	"log/slog"
	"time"
)

// KeepSaved saves the counts every second, and once more in stop. It logs the first of a run of failures. A nil ledger has nothing to save.
func (l *Ledger) KeepSaved(log *slog.Logger) (stop func() error) {
	if l == nil {
		return func() error { return nil }
	}
	stopped := make(chan struct{})
	go func() {
		for saves, hasFailed := time.Tick(time.Second), false; ; {
			select {
			case <-stopped:
				return
			case <-saves:
			}
			err := l.Save()
			if err != nil && !hasFailed {
				log.Error("cannot save what clients have spent", "error", err)
			}
			hasFailed = err != nil
		}
	}()
	return func() error {
		close(stopped)
		return l.Save()
	}
}
