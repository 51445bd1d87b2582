package ir_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// directive marks a type switch that must name every operation of one form. The linter for sum types would
// do, if it looked beyond the package that declares them.
const directive = "//ir:exhaustive"

// marks holds the method that every operation of each form has.
var marks = map[string]string{"tensor": "isOp", "he": "Depth"}

func TestMarkedSwitchesNameEveryOperation(t *testing.T) {
	files, ops := token.NewFileSet(), map[string][]string{}
	switches := map[token.Position][]string{}
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		form := file.Name.Name
		qualified := func(pointer ast.Expr) string {
			name := strings.TrimPrefix(types.ExprString(pointer), "*")
			if strings.Contains(name, ".") {
				return name
			}
			return form + "." + name
		}
		var marked []int
		for _, group := range file.Comments {
			if group.List[len(group.List)-1].Text == directive {
				marked = append(marked, files.Position(group.End()).Line+1)
			}
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv != nil && node.Name.Name == marks[form] {
					ops[form] = append(ops[form], qualified(node.Recv.List[0].Type))
				}
			case *ast.TypeSwitchStmt:
				if at := files.Position(node.Pos()); slices.Contains(marked, at.Line) {
					for _, clause := range node.Body.List {
						for _, kind := range clause.(*ast.CaseClause).List {
							switches[at] = append(switches[at], qualified(kind))
						}
					}
				}
			}
		}
		return nil
	})
	if err != nil || len(switches) == 0 {
		t.Fatalf("%d switches are marked: %v", len(switches), err)
	}
	for at, named := range switches {
		form, _, _ := strings.Cut(named[0], ".")
		if len(ops[form]) == 0 {
			t.Errorf("%v: %s is no operation", at, named[0])
		}
		for _, op := range ops[form] {
			if !slices.Contains(named, op) {
				t.Errorf("%v: the switch lacks %s", at, op)
			}
		}
	}
}
