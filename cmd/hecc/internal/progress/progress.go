// Package progress shows, on standard error, what a long command is doing.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/hecc/hecc/runtime/eta"
	"golang.org/x/term"
)

// A terminal's line is redrawn often. A log gets a line now and then, so a quick command adds none.
const (
	terminalTick = 250 * time.Millisecond
	logTick      = 10 * time.Second
)

// Display shows one step at a time. Its methods are safe for concurrent use.
type Display struct {
	w        io.Writer
	terminal bool
	stop     func()

	mu          sync.Mutex
	label       string
	done, total int64
	began       time.Time
	mark        eta.Mark
	bar         *progressbar.ProgressBar
}

// Start returns a display that runs until Stop.
func Start(w io.Writer) *Display {
	file, ok := w.(*os.File)
	d := &Display{w: w, terminal: ok && term.IsTerminal(int(file.Fd()))}
	tick := logTick
	if d.terminal {
		tick = terminalTick
	}
	stop := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(tick):
				d.draw()
			}
		}
	})
	d.stop = sync.OnceFunc(func() {
		close(stop)
		running.Wait()
		d.Step("", 0)
	})
	return d
}

// Stop erases the display. Say still works after it.
func (d *Display) Stop() { d.stop() }

// Step begins a step of total units of work, or of an unknown amount if that is 0.
func (d *Display) Step(label string, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.erase()
	d.label, d.done, d.total, d.began, d.mark = label, 0, total, time.Now(), eta.Mark{}
}

// Add counts units of work as done.
func (d *Display) Add(n int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.done += n
}

// Reach names the part that the step has come to, with that share of it done.
func (d *Display) Reach(part string, done float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mark = eta.Mark{Part: part, After: time.Since(d.began), Done: done}
}

// Say prints a message that stays.
func (d *Display) Say(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.erase()
	fmt.Fprintln(d.w, "hecc:", message)
}

func (d *Display) erase() {
	if d.bar != nil {
		// Progress that cannot be shown is no reason to fail.
		_ = d.bar.Clear()
		d.bar = nil
	}
}

func (d *Display) draw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.label == "" {
		return
	}
	status := fmt.Sprintf("%s (%v)%s", d.label, time.Since(d.began).Round(time.Second), d.mark.At(time.Since(d.began)))
	switch {
	case d.terminal:
		if d.bar == nil {
			// The bar is never filled, since a full one would draw itself for good.
			length := d.total + 1
			if d.total == 0 {
				length = -1
			}
			d.bar = progressbar.NewOptions64(length, progressbar.OptionSetWriter(d.w), progressbar.OptionSetWidth(20),
				progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionSetSpinnerChangeInterval(0))
		}
		_ = d.bar.Set64(min(d.done, d.total))
		d.bar.Describe(status)
	case d.total > 0 && d.mark.Part == "":
		fmt.Fprintf(d.w, "hecc: %s, %d%%\n", status, min(100*d.done/d.total, 100))
	default:
		fmt.Fprintln(d.w, "hecc:", status)
	}
}
