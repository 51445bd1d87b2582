// Package memlimit holds a process to a bound on its resident memory.
package memlimit

import (
	"os"
	"runtime/debug"
)

// unmanagedBytes is resident memory that Go's limit does not count: mostly the mapped executable.
const unmanagedBytes = 8 << 20

// Set gives the collector the bound, unless that is 0 or GOMEMLIMIT is set.
func Set(bound int64) (undo func()) {
	if bound <= unmanagedBytes || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	// The limit is soft: allocation goes on while the collector runs.
	previous := debug.SetMemoryLimit(bound - unmanagedBytes - bound/100)
	return func() { debug.SetMemoryLimit(previous) }
}
