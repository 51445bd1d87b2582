package hecc

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite api.txt")

const apiFile = "api.txt"

// Whatever is exported is promised for good, so a change to it must show in review.
func TestTheAPIIsAsListed(t *testing.T) {
	got := exportedAPI(t)
	if *update {
		if err := os.WriteFile(apiFile, []byte(strings.Join(got, "")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(apiFile)
	if err != nil {
		t.Fatal(err)
	}
	listed := slices.Collect(strings.Lines(string(text)))
	if changes := marked("- ", listed, got) + marked("+ ", got, listed); changes != "" {
		t.Errorf("the API differs from %s; if that is meant, run: go test . -run API -update\n%s", apiFile, changes)
	}
}

// marked returns the lines that the others lack.
func marked(mark string, lines, others []string) (text string) {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			text += mark + line
		}
	}
	return text
}

// listedPackage is what go list says of a package.
type listedPackage struct {
	ImportPath, Name, Dir, Export string
	GoFiles, SFiles               []string
	Standard                      bool
}

// listPackages returns some packages and all that they link.
func listPackages(t *testing.T, args ...string) (packages []listedPackage) {
	t.Helper()
	listing, err := exec.Command("go", append([]string{"list", "-deps", "-json"}, args...)...).Output()
	for decoder := json.NewDecoder(bytes.NewReader(listing)); err == nil && decoder.More(); {
		packages = append(packages, listedPackage{})
		err = decoder.Decode(&packages[len(packages)-1])
	}
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

// exportedAPI returns a line for each name that another module can use, in order.
func exportedAPI(t *testing.T) (lines []string) {
	packages, compiled := listPackages(t, "-export", "./..."), map[string]string{}
	for _, p := range packages {
		compiled[p.ImportPath] = p.Export
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, p := range packages {
		if _, ours := folder(p.ImportPath); !ours || p.Name == "main" || isInternal(p.ImportPath) {
			continue
		}
		checked, err := imports.Import(p.ImportPath)
		if err != nil {
			t.Fatal(err)
		}
		l := &apiListing{checked, deprecatedIn(t, p), nil}
		for _, name := range checked.Scope().Names() {
			l.object(checked.Scope().Lookup(name))
		}
		lines = append(lines, l.lines...)
	}
	slices.Sort(lines)
	return lines
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

type apiListing struct {
	of *types.Package
	// deprecated has "Name" and "Type.Method", and "" for the whole package.
	deprecated map[string]bool
	lines      []string
}

func (l *apiListing) add(name, what string) {
	if owner, _, _ := strings.Cut(name, "."); l.deprecated[""] || l.deprecated[owner] || l.deprecated[name] {
		what += " // deprecated"
	}
	l.lines = append(l.lines, fmt.Sprintf("%s.%s %s\n", strings.TrimPrefix(l.of.Path(), "github.com/hecc/"), name, what))
}

func (l *apiListing) text(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == l.of {
			return ""
		}
		return p.Name()
	})
}

func (l *apiListing) object(o types.Object) {
	if !o.Exported() {
		return
	}
	switch o := o.(type) {
	case *types.Const:
		l.add(o.Name(), "const "+l.text(o.Type())+" = "+o.Val().ExactString())
	case *types.Var:
		l.add(o.Name(), "var "+l.text(o.Type()))
	case *types.Func:
		l.add(o.Name(), l.text(o.Type()))
	case *types.TypeName:
		l.typeName(o)
	}
}

// typeName also lists the members of an alias, if it is the only way to an internal type.
func (l *apiListing) typeName(o *types.TypeName) {
	t := types.Unalias(o.Type())
	if named, ok := t.(*types.Named); o.IsAlias() && (!ok || !isInternal(named.Obj().Pkg().Path())) {
		l.add(o.Name(), "type = "+l.text(t))
		return
	}
	receiver := types.Type(types.NewPointer(t))
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.add(o.Name(), "type struct")
		for field := range under.Fields() {
			if field.Exported() {
				l.add(o.Name()+"."+field.Name(), "field "+l.text(field.Type()))
			}
		}
	case *types.Interface:
		l.add(o.Name(), "type interface")
		receiver = t
	default:
		l.add(o.Name(), "type "+l.text(under))
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if method.Obj().Exported() {
			l.add(o.Name()+"."+method.Obj().Name(), l.text(method.Type()))
		}
	}
}

// deprecatedIn reads the comments, which compiled packages lack.
func deprecatedIn(t *testing.T, p listedPackage) map[string]bool {
	deprecated := map[string]bool{}
	note := func(name string, comments ...*ast.CommentGroup) {
		for _, comment := range comments {
			deprecated[name] = deprecated[name] || strings.Contains("\n"+comment.Text(), "\nDeprecated: ")
		}
	}
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		note("", file.Doc)
		for _, declaration := range file.Decls {
			switch d := declaration.(type) {
			case *ast.FuncDecl:
				owner := ""
				if d.Recv != nil {
					owner = strings.TrimPrefix(types.ExprString(d.Recv.List[0].Type), "*") + "."
				}
				note(owner+d.Name.Name, d.Doc)
			case *ast.GenDecl:
				for _, spec := range d.Specs {
					switch s := spec.(type) {
					case *ast.TypeSpec:
						note(s.Name.Name, d.Doc, s.Doc)
						if fields, isStruct := s.Type.(*ast.StructType); isStruct {
							for _, field := range fields.Fields.List {
								for _, name := range field.Names {
									note(s.Name.Name+"."+name.Name, field.Doc)
								}
							}
						}
					case *ast.ValueSpec:
						for _, value := range s.Names {
							note(value.Name, d.Doc, s.Doc)
						}
					}
				}
			}
		}
	}
	return deprecated
}
