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

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

// runtimeSources is some of the runtime's packages, with all those that they import.
type runtimeSources struct {
	// files has their text, by its path in the runtime.
	files map[string][]byte
	// imports has every path that they import, in or out of the runtime.
	imports map[string]bool
}

// sourcesOf returns what building some packages takes. It passes over those outside the runtime.
func sourcesOf(packages []string) (*runtimeSources, error) {
	s := &runtimeSources{files: map[string][]byte{}, imports: map[string]bool{}}
	for _, imported := range packages {
		if err := s.add(imported); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// add ignores build constraints, so that the copy builds on every platform.
func (s *runtimeSources) add(importPath string) error {
	if s.imports[importPath] {
		return nil
	}
	if s.imports[importPath] = true; !within(importPath, runtimePath) {
		return nil
	}
	dir := strings.TrimPrefix(importPath, heccModule+"/")
	entries, err := fs.ReadDir(hecc.Source(), dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); !isTest(name) && slices.Contains([]string{".go", ".s", ".h"}, path.Ext(name)) {
			if err := s.addFile(dir + "/" + name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *runtimeSources) addFile(name string) error {
	text, err := fs.ReadFile(hecc.Source(), name)
	if err != nil {
		return err
	}
	// A checkout on Windows may have other line endings than a module's archive.
	s.files[strings.TrimPrefix(name, "runtime/")] = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if path.Ext(name) != ".go" {
		return nil
	}
	imports, err := importsOf(name, text)
	for i := 0; i < len(imports) && err == nil; i++ {
		err = s.add(imports[i].path)
	}
	return err
}

// copyRuntime returns as much of the runtime as some imports need, as the package importPath. The
// files are keyed by their path in the output.
func copyRuntime(importPath string, imports []string) (map[string][]byte, error) {
	var packages []string
	for _, imported := range imports {
		if within(imported, importPath) {
			packages = append(packages, runtimePath+strings.TrimPrefix(imported, importPath))
		}
	}
	sources, err := sourcesOf(packages)
	if err != nil {
		return nil, err
	}
	copied := map[string][]byte{}
	for name, text := range sources.files {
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
