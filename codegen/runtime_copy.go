package codegen

import (
	"bytes"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hecc/hecc"
)

const (
	heccModule  = "github.com/hecc/hecc"
	runtimePath = heccModule + "/runtime"
	// runtimeCopyDir is where an output that cannot import hecc has its runtime.
	runtimeCopyDir = "internal/runtime"
)

// The generators are not copied, so their directives would make a user's `go generate` fail.
var generateDirectives = regexp.MustCompile(`(?m)^//go:generate .*\n`)

// testFolders hold what only tests use, such as an authority that stands in for Intel's.
var testFolders = []string{"testdata", "sgxtest", "servetest"}

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

// runtimeSources returns the files that building the runtime needs, by their path in it.
func runtimeSources() (map[string][]byte, error) {
	sources := map[string][]byte{}
	err := fs.WalkDir(hecc.Source(), "runtime", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(testFolders, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || isTest(name) || !slices.Contains([]string{".go", ".s", ".h"}, path.Ext(name)):
			return nil
		}
		text, err := fs.ReadFile(hecc.Source(), name)
		// A checkout on Windows may have other line endings than a module's archive.
		sources[strings.TrimPrefix(name, "runtime/")] = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		return err
	})
	return sources, err
}

// copyRuntime returns the runtime's files, by their path in the output, as the package importPath.
func copyRuntime(importPath string) (map[string][]byte, error) {
	sources, err := runtimeSources()
	if err != nil {
		return nil, err
	}
	copied := map[string][]byte{}
	for name, text := range sources {
		text = slices.Concat([]byte(header+"\n\n"), generateDirectives.ReplaceAll(text, nil))
		if path.Ext(name) == ".go" {
			if text, err = moveImports(name, text, importPath); err != nil {
				return nil, err
			}
		}
		copied[runtimeCopyDir+"/"+name] = text
	}
	return copied, nil
}

func moveImports(name string, text []byte, importPath string) ([]byte, error) {
	imports, err := importsOf(name, text)
	if err != nil {
		return nil, err
	}
	for _, imported := range slices.Backward(imports) {
		if within(imported.path, runtimePath) {
			moved := strconv.Quote(importPath + strings.TrimPrefix(imported.path, runtimePath))
			text = slices.Concat(text[:imported.start], []byte(moved), text[imported.end:])
		}
	}
	// The new paths may sort differently.
	return format.Source(text)
}

// importLiteral is an imported path, and the offsets of its quoted form in a file.
type importLiteral struct {
	path       string
	start, end int
}

func importsOf(name string, text []byte) ([]importLiteral, error) {
	positions := token.NewFileSet()
	f, err := parser.ParseFile(positions, name, text, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	imports := make([]importLiteral, len(f.Imports))
	for i, spec := range f.Imports {
		start := positions.Position(spec.Path.Pos()).Offset
		imports[i] = importLiteral{strings.Trim(spec.Path.Value, "\"`"), start, start + len(spec.Path.Value)}
	}
	return imports, nil
}

// within says whether a slash-separated path is parent or lies under it.
func within(name, parent string) bool { return name == parent || strings.HasPrefix(name, parent+"/") }
