// Package texttest makes awkward data for the tests of the text forms.
package texttest

import (
	"math"
	"math/rand/v2"
	"reflect"
)

var (
	texts   = []string{"", "x", "from", "a b", `"`, `\`, "\n", "\x00\xff", "# <%0>", "名前", "(}]", "/layer.0/Conv"}
	numbers = []float64{0, math.Copysign(0, -1), 1, -0.1, 1e21, math.Pi, math.SmallestNonzeroFloat64, math.MaxFloat64, math.Inf(-1)}
)

// Fill sets every exported field behind some pointers, so that a test also covers fields that are
// added after it was written.
func Fill(random *rand.Rand, pointers ...any) {
	for _, pointer := range pointers {
		fill(random, reflect.ValueOf(pointer).Elem())
	}
}

func fill(random *rand.Rand, v reflect.Value) {
	switch {
	case random.IntN(8) == 0:
		v.SetZero()
	case v.CanInt():
		v.SetInt(int64(random.Uint64()) >> random.IntN(64))
	case v.CanUint():
		v.SetUint(random.Uint64())
	case v.CanFloat():
		v.SetFloat(numbers[random.IntN(len(numbers))])
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(texts[random.IntN(len(texts))] + texts[random.IntN(len(texts))])
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(random, v.Elem())
	case v.Kind() == reflect.Slice:
		length := []int{1, 1, 2, 3, 20}[random.IntN(5)]
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			fill(random, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				fill(random, v.Field(i))
			}
		}
	default:
		panic("the text form has no notation for " + v.Type().String())
	}
}
