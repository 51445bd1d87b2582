package programfile_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/programfile"
)

// fields says of each field of a struct type whether some value sets it.
type fields map[string]bool

func (f fields) declare(t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		f.declare(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			name := t.String() + "." + field.Name
			if _, known := f[name]; !known && !slices.Contains(neverWritten, name) {
				f[name] = false
				f.declare(field.Type)
			}
		}
	}
}

func (f fields) note(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		f.note(v.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, item := range v.Seq2() {
			f.note(item)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !value.IsZero() {
				f[v.Type().String()+"."+field.Name] = true
				f.note(value)
			}
		}
	}
}

var neverWritten = []string{"runtime.Spec.ID", "runtime.Spec.Memory", "assisted.Spec.ID"}

// The file's names are those of Go's fields, so only a fixture keeps one from being renamed.
func TestEveryFieldIsInAFixture(t *testing.T) {
	all := fields{}
	all.declare(reflect.TypeFor[runtime.Spec]())
	all.declare(reflect.TypeFor[assisted.Spec]())
	paths, err := filepath.Glob(filepath.Join("testdata", "v*", "*.json"))
	must(t, err)
	for _, path := range paths {
		file, err := programfile.Read(path, programfile.Pin{})
		must(t, err)
		if all.note(reflect.ValueOf(file.Assisted())); file.Program() != nil {
			all.note(reflect.ValueOf(file.Program().Spec()))
		}
	}
	for name, isSet := range all {
		if !isSet {
			t.Errorf("no fixture sets %s: add one that does, and change none", name)
		}
	}
}
