// Package text holds what the text forms of the two IRs share: a scanner, and a notation for data.
//
// The notation follows Go's types, so a field that is added to a struct needs no code here. A struct
// is its fields as name=value, in braces when nested; a zero field is left out, and a true one is
// its name alone. A slice is its elements in brackets. Large data may be replaced by a <summary>.
package text

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/hecc/hecc/runtime/hint"
)

// Small is the most numbers that are always written out.
const Small = 16

// ErrSummarized says that a program cannot be used, because its text left data out.
var ErrSummarized = hint.Add(errors.New("the program is incomplete: its text has a <summary> in the place of some data"),
	"print it with its weights")

// A Style says how to write the types that have a notation or a summary of their own.
type Style map[reflect.Type]rule

type rule struct {
	print func(*Printer, reflect.Value)
	parse func(*Scanner) reflect.Value
	// summarize returns "" for data that is small.
	summarize func(reflect.Value) string
}

// NewStyle returns the style that summarizes long lists of data.
func NewStyle() Style {
	style := Style{}
	Summarize(style, func(list []float64) string {
		if len(list) <= Small {
			return ""
		}
		return fmt.Sprintf("%d numbers, %.4g to %.4g", len(list), slices.Min(list), slices.Max(list))
	})
	Summarize(style, counted[int32]("indices"))
	Summarize(style, counted[int64]("integers"))
	Summarize(style, counted[string]("texts"))
	return style
}

func counted[T any](noun string) func([]T) string {
	return func(list []T) string {
		if len(list) <= Small {
			return ""
		}
		return fmt.Sprintf("%d %s", len(list), noun)
	}
}

// Define gives a type its own notation.
func Define[T any](style Style, printOne func(*Printer, T), parseOne func(*Scanner) T) {
	r := style[reflect.TypeFor[T]()]
	r.print = func(p *Printer, v reflect.Value) { printOne(p, v.Interface().(T)) }
	r.parse = func(s *Scanner) reflect.Value { return reflect.ValueOf(parseOne(s)) }
	style[reflect.TypeFor[T]()] = r
}

// Summarize gives a slice or a pointer type a summary, which is "" for data that is small.
func Summarize[T any](style Style, summarize func(T) string) {
	r := style[reflect.TypeFor[T]()]
	r.summarize = func(v reflect.Value) string { return summarize(v.Interface().(T)) }
	style[reflect.TypeFor[T]()] = r
}

// Name writes the values of an enumeration as words. A value without one stays a number.
func Name[T ~int](style Style, words map[T]string) {
	Define(style, func(p *Printer, value T) {
		if word, ok := words[value]; ok {
			p.Printf("%s", word)
		} else {
			p.Printf("%d", int(value))
		}
	}, func(s *Scanner) T {
		for value, word := range words {
			if s.AcceptWord(word) {
				return value
			}
		}
		return T(s.Int())
	})
}

// Summaries holds the summaries that a text had. Each was read as an empty slice or a pointer to a
// zero value, whose address is its key.
type Summaries map[unsafe.Pointer]string

func (s Summaries) held() Summaries { return s }

// A Field is a named value, which a Scanner can set.
type Field struct {
	Name  string
	Value reflect.Value
}

// FieldAt returns the variable behind a pointer as a field.
func FieldAt(name string, pointer any) Field { return Field{name, reflect.ValueOf(pointer).Elem()} }

// FieldsOf returns the exported fields of the struct behind a pointer, but for those named.
func FieldsOf(pointer any, except ...string) []Field {
	return fieldsOf(reflect.ValueOf(pointer).Elem(), except...)
}

func fieldsOf(v reflect.Value, except ...string) []Field {
	var fields []Field
	for i := range v.NumField() {
		if field := v.Type().Field(i); field.IsExported() && !slices.Contains(except, field.Name) {
			fields = append(fields, Field{strings.ToLower(field.Name), v.Field(i)})
		}
	}
	return fields
}

// isZero tells -0 from 0, which reflect does not.
func isZero(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Float64:
		return math.Float64bits(v.Float()) == 0
	case reflect.Struct:
		return !slices.ContainsFunc(fieldsOf(v), func(f Field) bool { return !isZero(f.Value) })
	}
	return v.IsZero()
}

// Words names the types that implement an interface, each a pointer to a struct.
type Words[T any] map[string]T

// Of returns the word for the type of value, or "".
func (w Words[T]) Of(value T) string {
	for word, example := range w {
		if reflect.TypeOf(example) == reflect.TypeOf(value) {
			return word
		}
	}
	return ""
}

// New returns a new zero struct of the type that a word names.
func (w Words[T]) New(word string) (value T, ok bool) {
	if value, ok = w[word]; ok {
		value = reflect.New(reflect.TypeOf(value).Elem()).Interface().(T)
	}
	return value, ok
}
