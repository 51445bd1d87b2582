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

// inlineHints lists the folders that may spell a hint out in a message.
var inlineHints = []string{
	"cmd/", "codegen/", "compiler/onnxgo/", "compiler/compiler.go", "compiler/options.go", "runtime/", "testmodels/",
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
