package hecc

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// inlineHints lists the files that may spell a hint out.
var inlineHints = []string{
	"runtime/hint/",
	// Its hints are cells of a table.
	"cmd/hecc/internal/doctor/doctor.go",
	// These word the refusals that travel over HTTP, whose message is one text.
	"runtime/jobs/", "runtime/internal/route/", "runtime/internal/universal/wasm/failure.go", "runtime/internal/serving/jobstore/files.go",
	"runtime/internal/serving/serve/backend.go", "runtime/internal/serving/serve/problem.go", "runtime/internal/serving/serve/routes.go",
	"cmd/hecc-cluster/internal/queue/jobs.go", "cmd/hecc-cluster/internal/queue/retry.go", "cmd/hecc-cluster/internal/worker/attempt.go",
}

func TestHintsAreValues(t *testing.T) {
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		isExempt := slices.ContainsFunc(inlineHints, func(folder string) bool { return strings.HasPrefix(filepath.ToSlash(path), folder) })
		if err != nil || isExempt || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		files := token.NewFileSet()
		var s scanner.Scanner
		s.Init(files.AddFile(path, -1, len(source)), source, nil, 0)
		for at, kind, text := s.Scan(); kind != token.EOF; at, kind, text = s.Scan() {
			if kind == token.STRING && strings.Contains(text, "hint:") {
				t.Errorf("%v: give this hint with hint.Add", files.Position(at))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
