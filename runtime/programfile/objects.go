package programfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// checkObjects reads one value, and refuses anything but an object or null where its type has a struct. Package json
// reports that only at the end, having made a whole struct for each number in a list, which checkLength does not count.
func checkObjects(d *json.Decoder, t reflect.Type) error {
	if !holdsStructs(t) {
		return d.Decode(new(json.RawMessage))
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	opening, what := json.Delim('{'), "an object"
	if t.Kind() == reflect.Slice {
		opening, what = '[', "a list"
	}
	switch token, err := d.Token(); {
	case err != nil || token == nil:
		return err
	case token != opening:
		return fmt.Errorf("%.20q stands in the place of %s", fmt.Sprint(token), what)
	}
	for d.More() {
		member, err := nextMember(d, t)
		if err == nil {
			err = checkObjects(d, member)
		}
		if err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

func holdsStructs(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct
}

// nextMember returns the type of a list's next element, or reads the name of an object's next field and returns its type.
func nextMember(d *json.Decoder, t reflect.Type) (reflect.Type, error) {
	if t.Kind() == reflect.Slice {
		return t.Elem(), nil
	}
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	name, _ := token.(string)
	for field := range t.Fields() {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); strings.EqualFold(cmp.Or(tag, field.Name), name) {
			return field.Type, nil
		}
	}
	return nil, fmt.Errorf("unknown field %.60q", name)
}
