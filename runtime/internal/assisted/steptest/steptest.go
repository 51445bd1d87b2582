// Package steptest checks that code does the same whatever its secrets are. It runs the calling test
// again in a child process, single-steps it, and compares the address of each instruction and of the
// memory that the instruction names.
//
// It follows one goroutine, through all code but the Go runtime and package sync. Of the runtime, it
// follows comparisons of memory, and compares the arguments of copies and the sizes of allocations.
package steptest

import "testing"

// Subject is code with some secrets to try.
type Subject struct {
	// Secrets is the number of secrets, two or more.
	Secrets int
	// Prepare sets a secret up, in the same memory each time. It is not followed.
	Prepare func(secret int)
	// Run is the code to follow. It may allocate by new and make, but must not grow a slice or a map,
	// whose memory would differ from run to run.
	Run func()
}

// Same fails the test unless the subject does the same for every secret. A test or subtest may call
// it once, and must reach that call when it runs alone. It skips the test where a process cannot
// be single-stepped.
func Same(t *testing.T, s Subject) {
	t.Helper()
	if difference := compare(t, s); difference != "" {
		t.Error(difference)
	}
}
