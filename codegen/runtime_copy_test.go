package codegen

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestACopyHoldsOnlyWhatItsModeLinks(t *testing.T) {
	for mode, c := range map[string]struct {
		write  func(dir string) tree
		absent string
	}{
		"fhe":      {func(dir string) tree { return compile(t, testProgram(testWeights), dir) }, "/assisted/"},
		"assisted": {func(dir string) tree { return testSplit(t).compile(t, dir) }, "/engine/"},
	} {
		dir := t.TempDir()
		copied := map[string]bool{}
		for _, name := range goFiles(c.write(dir)) {
			if within(name, runtimeCopyDir) {
				copied["hecc.local/tiny/"+path.Dir(name)] = true
			}
			if strings.Contains(name, c.absent) {
				t.Errorf("%s mode has %s", mode, name)
			}
		}
		linked := strings.Fields(run(t, dir, "go", "list", "-deps", "./cmd/...", "./client/...") +
			run(t, dir, "env", "GOOS=js", "GOARCH=wasm", "go", "list", "-deps", "./client/..."))
		linked = slices.DeleteFunc(linked, func(name string) bool { return !within(name, "hecc.local/tiny/"+runtimeCopyDir) })
		if slices.Sort(linked); len(linked) == 0 || !slices.Equal(slices.Compact(linked), slices.Sorted(maps.Keys(copied))) {
			t.Errorf("%s mode links %v, and has %v", mode, linked, copied)
		}
	}
}
