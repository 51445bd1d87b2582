//go:build linux && amd64 && !race

package steptest

import (
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	runtimeFunctions  = []string{"runtime.", "internal/runtime/", "sync.", "internal/sync.", "gcWriteBarrier"}
	followedFunctions = []string{"runtime.memequal", "runtime.cmpstring", "runtime.duff", "runtime.fmin", "runtime.fmax"}
)

func startsWithAny(function string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// allocation is memory that a run got from the runtime.
type allocation struct{ start, size uint64 }

// relative turns an address in one of the run's allocations into one that every run shares.
func (tr *tracer) relative(address uint64) uint64 {
	for i, a := range tr.allocations {
		if address-a.start < a.size {
			return 1<<63 | uint64(i)<<32 | (address - a.start)
		}
	}
	return address
}

func (tr *tracer) peek(address uint64) (uint64, error) {
	var word [8]byte
	_, err := unix.PtracePeekData(tr.thread, uintptr(address), word[:])
	return binary.LittleEndian.Uint64(word[:]), err
}

// skipCall runs a function that has just been entered to its end, and records those of its arguments
// that decide which memory it touches. Go passes them in RAX, RBX and RCX.
func (tr *tracer) skipCall(run []event, in *instruction) ([]event, error) {
	r := &tr.registers
	caller, err := tr.peek(r.Rsp)
	if err != nil {
		return nil, err
	}
	var size uint64
	switch {
	case in.name == "runtime.memmove":
		run = append(run, event{in.entry, tr.relative(r.Rax)}, event{in.entry, tr.relative(r.Rbx)}, event{in.entry, r.Rcx})
	case in.name == "runtime.memclrNoHeapPointers":
		run = append(run, event{in.entry, tr.relative(r.Rax)}, event{in.entry, r.Rbx})
	case strings.HasPrefix(in.name, "runtime.mallocgc"):
		size = r.Rax
	case in.name == "runtime.newobject":
		// A type's description begins with its size.
		size, err = tr.peek(r.Rax)
	case in.name == "runtime.makeslice":
		size, err = tr.peek(r.Rax)
		size *= r.Rcx
	}
	if err == nil {
		err = tr.runTo(caller - tr.shift)
	}
	if size > 0 {
		run, tr.allocations = append(run, event{in.entry, size}), append(tr.allocations, allocation{r.Rax, size})
	}
	return run, err
}
