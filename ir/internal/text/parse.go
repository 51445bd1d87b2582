package text

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Fields reads any of the fields, in any order, up to a closing brace, the origin or the line's end.
func (s *Scanner) Fields(fields ...Field) {
	given := make([]bool, len(fields))
	for !s.AtEnd() && !s.Sees("}") {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == s.nextWord() })
		if i < 0 && s.nextWord() == originWord {
			return
		}
		switch name := s.Word("the name of a field"); {
		case i < 0:
			s.Fail("unknown field %q; %s", name, knownFields(fields))
		case given[i]:
			s.Fail("field %q is given twice", name)
		case fields[i].Value.Kind() == reflect.Bool:
			given[i] = true
			fields[i].Value.SetBool(true)
		default:
			given[i] = true
			s.Expect("=")
			s.Value(fields[i].Value)
		}
	}
}

func knownFields(fields []Field) string {
	if len(fields) == 0 {
		return "there are none here"
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return "here there are " + strings.Join(names, ", ")
}

// Body reads a value that has a line to itself, where a struct needs no braces.
func (s *Scanner) Body(v reflect.Value) {
	if v.Kind() == reflect.Struct {
		s.Fields(fieldsOf(v)...)
	} else {
		s.Value(v)
	}
}

// Value reads into v, which is zero.
func (s *Scanner) Value(v reflect.Value) {
	r := s.style[v.Type()]
	switch {
	case r.summarize != nil && s.Accept("<"):
		s.summary(v)
	case v.Kind() == reflect.Pointer && s.AcceptWord("nil"):
	case r.parse != nil:
		v.Set(r.parse(s))
	case v.CanFloat():
		v.SetFloat(s.Float())
	case v.CanInt():
		v.SetInt(s.SizedInt(v.Type().Bits()))
	case v.CanUint():
		v.SetUint(number(s, "a whole number within range", func(token string) (uint64, error) {
			return strconv.ParseUint(token, 10, v.Type().Bits())
		}))
	default:
		s.composite(v)
	}
}

func (s *Scanner) composite(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		if v.SetBool(s.AcceptWord("true")); !v.Bool() && !s.AcceptWord("false") {
			s.Expected("true or false")
		}
	case reflect.String:
		v.SetString(s.Quoted())
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		s.Value(v.Elem())
	case reflect.Struct:
		s.Expect("{")
		s.Fields(fieldsOf(v)...)
		s.Expect("}")
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		for s.Expect("["); s.Until("]"); {
			s.Value(Extend(v))
		}
	default:
		s.Fail("the text form has no notation for %v", v.Type())
	}
}

// Extend appends a zero element to a slice, and returns it.
func Extend(slice reflect.Value) reflect.Value {
	slice.Grow(1)
	slice.SetLen(slice.Len() + 1)
	return slice.Index(slice.Len() - 1)
}

func (s *Scanner) summary(v reflect.Value) {
	summary, rest, closed := strings.Cut(s.rest, ">")
	if s.rest = rest; !closed {
		s.Expected(`">"`)
	}
	if v.Kind() == reflect.Slice {
		// The spare element gives the slice an address of its own.
		v.Set(reflect.MakeSlice(v.Type(), 0, 1))
	} else {
		v.Set(reflect.New(v.Type().Elem()))
	}
	s.Summaries[v.UnsafePointer()] = summary
}
