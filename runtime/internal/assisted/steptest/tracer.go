//go:build linux && amd64 && !race

package steptest

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// tracer follows one thread of the child.
type tracer struct {
	thread   int
	attached bool
	// shift is the distance from an address in our code to the same in the child's.
	shift     uint64
	known     map[uint64]*instruction
	registers unix.PtraceRegs
	// allocations lists those of this run.
	allocations []allocation
}

// follow attaches to the thread, tells it to start, and records its runs.
func (tr *tracer) follow(start io.Writer, count int) ([][]event, error) {
	if err := unix.PtraceSeize(tr.thread); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotAllowed, err)
	}
	tr.attached = true
	tr.shareCore()
	if _, err := start.Write([]byte{0}); err != nil {
		return nil, err
	}
	var runs [][]event
	for {
		signal, err := tr.wait()
		if err != nil {
			return nil, err
		}
		if signal == beginSignal {
			run, err := tr.record()
			if runs = append(runs, run); err != nil || len(runs) == count {
				return runs, err
			}
			signal = 0
		}
		if err := unix.PtraceCont(tr.thread, int(signal)); err != nil {
			return nil, err
		}
	}
}

// shareCore keeps both threads on one core, since waking another for each step
// is several times slower. Failing to is harmless.
func (tr *tracer) shareCore() {
	var allowed, one unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	skip := tr.thread % allowed.Count()
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			if skip--; skip < 0 {
				one.Set(core)
			}
		}
	}
	_ = unix.SchedSetaffinity(0, &one)
	_ = unix.SchedSetaffinity(tr.thread, &one)
}

// wait returns the signal at which the thread stops next.
func (tr *tracer) wait() (unix.Signal, error) {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(tr.thread, &status, unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || !status.Stopped() {
			tr.attached = false
			return 0, errors.Join(errors.New("it ended early"), err)
		}
		return status.StopSignal(), nil
	}
}

// reap waits for the killed thread, whose process cannot end until then.
func (tr *tracer) reap() {
	for tr.attached {
		_, _ = tr.wait()
	}
}

// errEnd says that the thread has reached the end of a run.
var errEnd = errors.New("the run has ended")

// resume lets the thread go on from tr.registers until it traps, and reads them again.
func (tr *tracer) resume(how func(thread int) error) error {
	if err := unix.PtraceSetRegs(tr.thread, &tr.registers); err != nil {
		return err
	}
	for {
		if err := how(tr.thread); err != nil {
			return err
		}
		switch signal, err := tr.wait(); {
		case err != nil:
			return err
		case signal == endSignal:
			return errEnd
		case signal == unix.SIGTRAP:
			return unix.PtraceGetRegs(tr.thread, &tr.registers)
		case signal == unix.SIGSEGV || signal == unix.SIGBUS || signal == unix.SIGFPE || signal == unix.SIGILL:
			return fmt.Errorf("it met the signal %q", signal)
		}
	}
}

// runTo lets the thread run up to an address, by a breakpoint there.
func (tr *tracer) runTo(pc uint64) error {
	const breakpoint = 0xcc
	in, err := tr.instruction(pc)
	if err != nil {
		return err
	}
	// A whole aligned word takes one call to write.
	address := pc + tr.shift
	word := in.word
	word[address%8] = breakpoint
	if _, err := unix.PtracePokeText(tr.thread, uintptr(address&^7), word[:]); err != nil {
		return err
	}
	stopped := tr.resume(func(thread int) error { return unix.PtraceCont(thread, 0) })
	if _, err := unix.PtracePokeText(tr.thread, uintptr(address&^7), in.word[:]); err != nil || stopped != nil {
		return cmp.Or(stopped, err)
	}
	if tr.registers.Rip--; tr.registers.Rip != address {
		return fmt.Errorf("it stopped at %s, not at %s", locate(tr.registers.Rip-tr.shift), locate(pc))
	}
	return nil
}
