package published

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
)

// constants holds those that a spec could name before there were program files.
var constants = map[string]int{
	"Relinearization": int(runtime.Relinearization), "Rotation": int(runtime.Rotation), "Conjugation": int(runtime.Conjugation),
	"ToSparse": int(runtime.ToSparse), "FromSparse": int(runtime.FromSparse),
	"Sigmoid": int(runtime.Sigmoid), "Softmax": int(runtime.Softmax), "LogSoftmax": int(runtime.LogSoftmax), "ArgMax": int(runtime.ArgMax),
	"Normalize": int(runtime.Normalize), "Lookup": int(runtime.Lookup), "Vote": int(runtime.Vote), "Rank": int(runtime.Rank),
	"Couple": int(runtime.Couple), "Clip": int(runtime.Clip), "Positive": int(runtime.Positive), "Top": int(runtime.Top), "TopPlaces": int(runtime.TopPlaces),
}

// fromSource writes the program file of a compile that has none, from the spec in its Go source.
func fromSource(path string) ([]byte, error) {
	source, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(source) {
		declared, ok := node.(*ast.ValueSpec)
		if !ok || len(declared.Values) != 1 {
			continue
		}
		var file []byte
		switch declared.Names[0].Name {
		case "description":
			var spec runtime.Spec
			if err = decode(declared.Values[0], &spec); err == nil {
				file, _, err = FHE(spec, Name{ID: spec.ID})
			}
		case "Spec":
			var spec assisted.Spec
			if err = decode(declared.Values[0], &spec); err == nil {
				file, _, err = Assisted(spec, Name{ID: spec.ID})
			}
		default:
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not as hecc wrote it: %w", path, err)
		}
		return file, nil
	}
	return nil, fmt.Errorf("%s describes no program", path)
}

// decode goes through JSON, where a struct's fields have their Go names.
func decode(literal ast.Expr, into any) error {
	value, err := plain(literal)
	if err != nil {
		return err
	}
	text, err := json.Marshal(value)
	return errors.Join(err, json.Unmarshal(text, into))
}

func plain(expr ast.Expr) (any, error) {
	switch e := expr.(type) {
	case *ast.CompositeLit:
		return composite(e)
	case *ast.BasicLit:
		if e.Kind == token.STRING {
			return strconv.Unquote(e.Value)
		}
		return json.Number(e.Value), nil
	case *ast.UnaryExpr:
		value, err := plain(e.X)
		if number, isNumber := value.(json.Number); isNumber && e.Op == token.SUB {
			return "-" + number, err
		}
		return value, err
	case *ast.Ident:
		if value, known := map[string]any{"true": true, "false": false, "nil": nil}[e.Name]; known {
			return value, nil
		}
	case *ast.SelectorExpr:
		if value, known := constants[e.Sel.Name]; known {
			return value, nil
		}
	case *ast.CallExpr:
		// The only call that gives a finite number is the one for minus zero.
		if f, ok := e.Fun.(*ast.SelectorExpr); ok && f.Sel.Name == "Copysign" {
			return 0, nil
		}
	}
	return nil, errors.New("it holds an expression that is no literal")
}

func composite(literal *ast.CompositeLit) (_ any, err error) {
	var list []any
	fields := map[string]any{}
	for _, element := range literal.Elts {
		if pair, isPair := element.(*ast.KeyValueExpr); isPair {
			fields[fmt.Sprint(pair.Key)], err = plain(pair.Value)
		} else {
			list = append(list, nil)
			list[len(list)-1], err = plain(element)
		}
		if err != nil {
			return nil, err
		}
	}
	if _, isList := literal.Type.(*ast.ArrayType); isList || list != nil {
		return list, nil
	}
	if len(fields) == 0 && literal.Type == nil {
		// A list's element leaves out its type, and null is the zero of any.
		return nil, nil
	}
	return fields, nil
}
