package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/eta"
)

// Progress shows how far a long step has come. A step that ends within one tick prints nothing.
type Progress struct {
	done          atomic.Int64
	stop, stopped chan struct{}
	start         time.Time
	total         int64
	mark          atomic.Pointer[eta.Mark]
}

// StartProgress begins a step that does total units of work, or an unknown amount if total is 0.
// On a terminal it keeps one line up to date; elsewhere it adds a line now and then.
func StartProgress(w io.Writer, label string, total int64) *Progress {
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return startProgress(w, label, total, 500*time.Millisecond, true)
		}
	}
	return startProgress(w, label, total, 5*time.Second, false)
}

func startProgress(w io.Writer, label string, total int64, tick time.Duration, terminal bool) *Progress {
	p := &Progress{stop: make(chan struct{}), stopped: make(chan struct{}), start: time.Now(), total: total}
	ticker := time.NewTicker(tick)
	go func() {
		defer close(p.stopped)
		defer ticker.Stop()
		width := 0 // of the line on the terminal
		for {
			select {
			case <-p.stop:
				if width > 0 {
					fmt.Fprintf(w, "\r%*s\r", width, "")
				}
				return
			case <-ticker.C:
			}
			line := fmt.Sprintf("%s: %v", label, time.Since(p.start).Round(time.Second))
			if mark := p.mark.Load(); mark != nil {
				line += mark.At(time.Since(p.start))
			} else if total > 0 {
				line += fmt.Sprintf(", %d%%", min(100*p.done.Load()/total, 100))
			}
			if terminal {
				width = max(width, len(line))
				fmt.Fprintf(w, "\r%-*s", width, line)
			} else {
				fmt.Fprintln(w, line)
			}
		}
	}()
	return p
}

// Add counts units of work as done.
func (p *Progress) Add(n int64) { p.done.Add(n) }

// Reach names the part that the step has come to, with so many units done beyond those that were added.
func (p *Progress) Reach(part string, units float64) {
	mark := &eta.Mark{Part: part, After: time.Since(p.start)}
	if p.total > 0 {
		mark.Done = (float64(p.done.Load()) + units) / float64(p.total)
	}
	p.mark.Store(mark)
}

// Write counts bytes as units of work, for use with io.TeeReader and io.MultiWriter.
func (p *Progress) Write(b []byte) (int, error) {
	p.Add(int64(len(b)))
	return len(b), nil
}

// Stop ends the step and erases its line.
func (p *Progress) Stop() {
	close(p.stop)
	<-p.stopped
}

// Samples spells a number of samples.
func Samples(n int) string {
	if n == 1 {
		return "1 sample"
	}
	return fmt.Sprintf("%d samples", n)
}
