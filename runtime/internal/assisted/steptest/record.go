//go:build linux && amd64 && !race

package steptest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// event is one instruction, and the part of its memory operand's address that comes from registers.
type event struct{ pc, address uint64 }

// instruction is what the tracer knows of an address in the code.
type instruction struct {
	decoded
	// word is the aligned word of code in which it starts.
	word [8]byte
	// entry and name are those of its function.
	entry uint64
	name  string
	// shared says that the runtime's own threads may run it too, and would die of a breakpoint in it.
	shared bool
	// skipped says that it begins a function whose path depends on the heap or the scheduler.
	skipped bool
}

// record follows the thread to the end of a run.
func (tr *tracer) record() ([]event, error) {
	var run []event
	tr.allocations = nil
	err := unix.PtraceGetRegs(tr.thread, &tr.registers)
	for err == nil {
		run, err = tr.advance(run)
	}
	if errors.Is(err, errEnd) {
		err = nil
	}
	return run, err
}

// advance records one instruction or more. A stop of the thread costs tens of microseconds, so only
// new code is single-stepped: in code that it has seen, the tracer takes the jumps itself, and passes
// over the instructions that can tell it nothing.
func (tr *tracer) advance(run []event) ([]event, error) {
	r := &tr.registers
	pc := r.Rip - tr.shift
	in, err := tr.instruction(pc)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(in.name, "runtime.morestack"):
		// A prologue has called this to grow the stack or to yield, and will then start again.
		entry := tr.known[run[len(run)-1].pc].entry
		for run[len(run)-1].pc != entry {
			run = run[:len(run)-1]
		}
		return run[:len(run)-1], tr.runTo(entry)
	case in.skipped:
		return tr.skipCall(run, in)
	}

	run = append(run, event{pc, tr.relative(in.address(r))})
	switch {
	case in.flow == jumps:
		r.Rip += uint64(in.length)
		if in.taken(r.Eflags) {
			r.Rip += uint64(in.distance)
		}
		return run, nil
	case in.length == 0, in.shared && !in.repeats:
		err := tr.resume(unix.PtraceSingleStep)
		if err == nil && in.flow == straight {
			in.length = int(r.Rip - tr.shift - pc)
		}
		return run, err
	}
	for pc += uint64(in.length); tr.known[pc].tellsNothing(); pc += uint64(tr.known[pc].length) {
		run = append(run, event{pc: pc})
	}
	return run, tr.runTo(pc)
}

func (in *instruction) tellsNothing() bool {
	return in != nil && in.flow == straight && in.length > 0 && in.operand == noOperand
}

func (tr *tracer) instruction(pc uint64) (*instruction, error) {
	if in := tr.known[pc]; in != nil {
		return in, nil
	}
	var code [32]byte
	address := uintptr(pc + tr.shift)
	if _, err := unix.PtracePeekText(tr.thread, address&^7, code[:]); err != nil {
		return nil, err
	}
	in := &instruction{decoded: decode(code[address%8:]), word: [8]byte(code[:])}
	if f := runtime.FuncForPC(uintptr(pc)); f != nil {
		// At pc itself, the name could be that of an inlined function.
		in.entry, in.name = uint64(f.Entry()), runtime.FuncForPC(f.Entry()).Name()
		in.shared = startsWithAny(in.name, runtimeFunctions)
		in.skipped = pc == in.entry && in.shared && !startsWithAny(in.name, followedFunctions)
	}
	tr.known[pc] = in
	return in, nil
}

// firstDifference says where two runs part, or returns "". Both start and end in the same code.
func firstDifference(a, b []event) string {
	for i := range min(len(a), len(b)) {
		if a[i].pc != b[i].pc {
			return "a branch at " + locate(a[max(i-1, 0)].pc)
		}
		if a[i].address != b[i].address {
			return "a memory address at " + locate(a[i].pc)
		}
	}
	if len(a) != len(b) {
		return fmt.Sprintf("the runs have %d and %d instructions", len(a), len(b))
	}
	return ""
}

func locate(pc uint64) string {
	f := runtime.FuncForPC(uintptr(pc))
	if f == nil {
		return fmt.Sprintf("%#x", pc)
	}
	file, line := f.FileLine(uintptr(pc))
	return fmt.Sprintf("%s:%d (%s)", file, line, f.Name())
}
