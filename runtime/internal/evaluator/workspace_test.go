package evaluator

import (
	"runtime"
	"testing"
)

func TestIdleWorkspacesServeAgainUntilTheyAreCollected(t *testing.T) {
	var spare workspaces
	first, second := &workspace{}, &workspace{}
	spare.put(first)
	spare.put(second)
	if spare.get() != second || spare.get() != first || spare.get() != nil {
		t.Error("a second burst does not get the buffers of the first")
	}
	for words := range 3 {
		spare.put(&workspace{batch: make([]uint64, words)})
	}
	runtime.GC()
	if kept := spare.get(); kept == nil || len(kept.batch) != 2 || spare.get() != nil {
		t.Error("a collection must leave the last workspace, and no other")
	}
}
