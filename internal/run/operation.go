package run

import (
	"reflect"
	"strings"

	"github.com/hecc/hecc/ir/he"
)

// Operation names the kind of a value as the IR's text and the report do: by its type, in lower case.
func Operation(v *he.Value) string { return strings.ToLower(reflect.TypeOf(v.Op).Elem().Name()) }
