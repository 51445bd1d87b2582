package codegen

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var retrained = weights{testWeights.next, testWeights.own, testWeights.bias, testWeights.series}

// addToPlan lists files as if an earlier compile had written them.
func addToPlan(t *testing.T, dir string, files tree) {
	t.Helper()
	listed, err := readPlan(dir)
	must(t, err)
	for name, text := range files {
		listed[name] = hashOf(text)
	}
	plan, err := json.Marshal(map[string]any{planVersionField: planVersion, planFilesField: listed})
	must(t, err)
	tree{planFile: string(plan)}.writeTo(t, dir)
}

func TestRecompileReplacesOnlyItsOwn(t *testing.T) {
	dir := inHeccUser(t)
	compile(t, testProgram(testWeights), dir)
	stale := tree{"old/deep/old.go": header + "\n\npackage deep\n"}
	addToPlan(t, stale.writeTo(t, dir), stale)
	users := tree{"client/extra.go": "package client\n", "secret": "key"}
	users.writeTo(t, dir)
	must(t, os.Remove(filepath.Join(dir, "server/circuit.go")))

	fresh := inHeccUser(t)
	compile(t, testProgram(retrained), fresh)
	want := readTree(t, users.writeTo(t, fresh))
	if differing := compile(t, testProgram(retrained), dir).differences(want); len(differing) > 0 {
		t.Errorf("%v differ from a fresh compile", differing)
	}
}

func TestRefusesToLoseAFile(t *testing.T) {
	for _, c := range []struct {
		name     string
		compiled bool
		files    tree
		listed   tree
		message  string
	}{
		{"foreign file", false, tree{"cmd/server/main.go": "package main\n"}, nil, "main.go was not written by hecc"},
		{"foreign plan", false, tree{planFile: `{"files": {}}`}, nil, "plan.json was not written by hecc"},
		{"file for a folder", false, tree{"client": "a binary"}, nil, "client was not written by hecc"},
		{"folder for a file", false, tree{"weights.bin/a": ""}, nil, "weights.bin was not written by hecc"},
		{"edited", true, tree{"client/client.go": header + "\npackage client\n"}, nil, "client.go has been edited"},
		{"edited and stale", true, tree{"old.go": header + "\nedit"}, tree{"old.go": header}, "old.go has been edited"},
		{"later plan", true, tree{planFile: `{"hecc_plan": 2}`}, nil, "later version"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := inHeccUser(t)
			if c.compiled {
				compile(t, testProgram(testWeights), dir)
				addToPlan(t, dir, c.listed)
			}
			before := readTree(t, c.files.writeTo(t, dir))
			err := Write(t.Context(), testProgram(retrained), Options{Dir: dir})
			if err == nil {
				t.Fatal("no error")
			}
			wantText(t, err.Error(), c.message, "\n  hint: ")
			if differing := before.differences(readTree(t, dir)); len(differing) > 0 {
				t.Errorf("%v changed", differing)
			}
		})
	}
}

func TestPlanAndLinksReachNothingElse(t *testing.T) {
	dir := inHeccUser(t)
	parent := filepath.Dir(dir)
	compile(t, testProgram(testWeights), dir)
	victim := header + "\n"
	tree{"outside/a.go": victim, "gen/notes.txt": "mine"}.writeTo(t, parent)
	if err := os.Symlink(filepath.Join(parent, "outside"), filepath.Join(dir, "link")); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	addToPlan(t, dir, tree{
		"../outside/a.go": victim, filepath.Join(parent, "outside/a.go"): victim, "client/../../outside/a.go": victim,
		"link/a.go": victim, "link": victim, "notes.txt": "mine", "": "", ".": "", "client": "", "a\x00": "",
	})
	before := readTree(t, parent)
	compile(t, testProgram(testWeights), dir)
	if differing := before.differences(readTree(t, parent)); !slices.Equal(differing, []string{"gen/" + planFile}) {
		t.Errorf("%v changed", differing)
	}

	must(t, os.RemoveAll(filepath.Join(dir, "server")))
	must(t, os.Rename(filepath.Join(dir, "link"), filepath.Join(dir, "server")))
	before = readTree(t, parent)
	err := Write(t.Context(), testProgram(retrained), Options{Dir: dir})
	if differing := before.differences(readTree(t, parent)); err == nil || len(differing) > 0 {
		t.Errorf("through a link, %v changed: %v", differing, err)
	}
}

// endsAfter is a context that is canceled once it has been asked a number of times.
type endsAfter struct {
	context.Context
	checks *int
}

func (c endsAfter) Err() error {
	if *c.checks--; *c.checks < 0 {
		return context.Canceled
	}
	return nil
}

func TestInterruptAtAnyPointChangesNothing(t *testing.T) {
	for _, recompile := range []bool{false, true} {
		parent := filepath.Dir(inHeccUser(t))
		dir := filepath.Join(parent, "new", "gen")
		if recompile {
			compile(t, testProgram(testWeights), dir)
			stale := tree{"old/old.go": header}
			addToPlan(t, stale.writeTo(t, dir), stale)
		}
		before := readTree(t, parent)
		for point := 0; ; point++ {
			err := Write(endsAfter{t.Context(), new(point)}, testProgram(retrained), Options{Dir: dir})
			if err == nil && point > 10 {
				break
			}
			if differing := before.differences(readTree(t, parent)); !errors.Is(err, context.Canceled) || len(differing) > 0 {
				t.Fatalf("at check %d, %v changed: %v", point, differing, err)
			}
		}
	}
}

func TestBadArgumentsLeaveNothing(t *testing.T) {
	parent := tree{"file": ""}.writeTo(t, t.TempDir())
	unordered := testProgram(testWeights)
	slices.Reverse(unordered.Values)
	dir := filepath.Join(parent, "out")
	for message, err := range map[string]error{
		"is a file":   Write(t.Context(), testProgram(testWeights), Options{Dir: filepath.Join(parent, "file")}),
		"JSON object": Write(t.Context(), testProgram(testWeights), Options{Dir: dir, Report: 7}),
		"before it":   Write(t.Context(), unordered, Options{Dir: dir}),
	} {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
	if left := readTree(t, parent); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}
