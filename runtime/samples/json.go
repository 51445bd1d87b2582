package samples

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// readJSON reads nested lists, an object of them by tensor, or a list of objects by sample.
func readJSON(text string, want []Tensor) ([]column, error) {
	values, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	var top any = values
	if len(values) == 1 {
		top = values[0]
	}
	// A list of samples may come in a wrapper, such as {"instances": [...]}.
	for {
		object, ok := top.(*jsonObject)
		if !ok || object.namesAny(want) {
			break
		}
		if top, ok = object.content(); !ok {
			return nil, object.lacks(want[0], want)
		}
	}
	columns := make([]column, len(want))
	for i, t := range want {
		if columns[i], err = jsonColumn(top, t, want); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (o *jsonObject) namesAny(want []Tensor) bool {
	return slices.ContainsFunc(want, func(t Tensor) bool { return slices.Contains(o.keys, t.Name) })
}

// content returns the only member that can hold samples.
func (o *jsonObject) content() (any, bool) {
	if len(o.keys) == 1 {
		return o.members[o.keys[0]], true
	}
	// pandas writes these three with orient="split".
	if slices.Equal(slices.Sorted(slices.Values(o.keys)), []string{"columns", "data", "index"}) {
		return o.members["data"], true
	}
	var nested []any
	for _, key := range o.keys {
		switch member := o.members[key]; member.(type) {
		case []any, *jsonObject:
			nested = append(nested, member)
		}
	}
	if len(nested) != 1 {
		return nil, false
	}
	return nested[0], true
}

func (o *jsonObject) lacks(t Tensor, want []Tensor) error {
	return fmt.Errorf("no key is named %q; the object has %s\n  hint: use the model's names as keys (%s), each with a list of its numbers in the model's order",
		t.Name, quotedList(o.keys), quotedNames(want))
}

// member returns the value for t. The only tensor of a model may have any name.
func (o *jsonObject) member(t Tensor, want []Tensor) (any, error) {
	if value, ok := o.members[t.Name]; ok {
		return value, nil
	}
	if value, ok := o.content(); ok && len(want) == 1 {
		return value, nil
	}
	return nil, o.lacks(t, want)
}

func jsonColumn(top any, t Tensor, want []Tensor) (column, error) {
	if object, ok := top.(*jsonObject); ok {
		value, err := object.member(t, want)
		if err != nil {
			return column{}, err
		}
		return readJSONArray(value, t)
	}
	list, isList := top.([]any)
	if isList && len(list) == 0 {
		return column{}, errNoSamples
	}
	if !slices.ContainsFunc(list, func(item any) bool { _, ok := item.(*jsonObject); return ok }) {
		if len(want) > 1 {
			return column{}, fmt.Errorf("the file holds one array, but the model needs %s\n  hint: write an object with those keys", quotedNames(want))
		}
		return readJSONArray(top, t)
	}
	all := column{count: len(list)}
	for i, item := range list {
		data, err := readJSONRecord(item, t, want)
		if err != nil {
			return column{}, fmt.Errorf("sample %d: %w", i+1, err)
		}
		all.data = append(all.data, data...)
	}
	return all, nil
}

func readJSONRecord(item any, t Tensor, want []Tensor) ([]float64, error) {
	record, ok := item.(*jsonObject)
	if !ok {
		return nil, errors.New("it is not an object, as other samples are")
	}
	value, err := record.member(t, want)
	if err != nil {
		return nil, err
	}
	c, err := readJSONArray(value, t)
	if err == nil && c.count != 1 {
		err = fmt.Errorf("%q has %s, and needs %d", t.Name, plural(len(c.data), "number"), t.size())
	}
	return c.data, err
}

// jsonArray flattens nested lists that have the shape of their first items.
type jsonArray struct {
	tensor Tensor
	shape  []int
	data   []float64
}

func readJSONArray(value any, t Tensor) (column, error) {
	a := &jsonArray{tensor: t}
	for list, ok := value.([]any); ok; list, ok = list[0].([]any) {
		if a.shape = append(a.shape, len(list)); len(list) == 0 {
			break
		}
	}
	if err := a.add(value, make([]int, 0, len(a.shape))); err != nil {
		return column{}, err
	}
	count, err := countSamples(a.shape, t)
	return column{a.data, count}, err
}

func (a *jsonArray) add(value any, at []int) error {
	fail := func(problem string) error {
		if len(at) == 0 {
			return fmt.Errorf("%q %s", a.tensor.Name, problem)
		}
		return fmt.Errorf("%q%s %s", a.tensor.Name, formatShape("", at), problem)
	}
	list, isList := value.([]any)
	if len(at) == len(a.shape) {
		number, err := jsonNumber(value, a.tensor)
		if err != nil {
			return fail(err.Error())
		}
		a.data = append(a.data, number)
		return nil
	}
	switch length := a.shape[len(at)]; {
	case !isList:
		return fail(fmt.Sprintf("is not a list, but the first at its depth is a list of %d", length))
	case len(list) != length:
		return fail(fmt.Sprintf("has %s, but the first list at its depth has %d", plural(len(list), "item"), length))
	}
	for i, item := range list {
		if err := a.add(item, append(at, i)); err != nil {
			return err
		}
	}
	return nil
}

// jsonNumber returns an error that completes a sentence about the value.
func jsonNumber(value any, t Tensor) (float64, error) {
	switch value := value.(type) {
	case float64:
		if len(t.Names) > 0 {
			return readCell(formatFloat(value), t, decimalPoint)
		}
		return value, nil
	case bool:
		return readCell(fmt.Sprint(value), t, decimalPoint)
	case string:
		if index := slices.Index(t.Names, value); index >= 0 {
			return float64(index), nil
		}
		if strings.Contains(value, ",") && len(t.Names) == 0 {
			return 0, fmt.Errorf("is %s, where the comma may begin the decimals or group thousands\n  hint: write it as a JSON number, as in -1234.5", quote(value))
		}
		return readCell(trimCell(value), t, decimalPoint)
	case nil:
		return 0, errors.New(whyNoNumber("null"))
	case []any:
		return 0, errors.New("is a list, but the first at its depth is a number")
	}
	return 0, errors.New("is an object, not a number or a list of numbers")
}

// writeJSON writes a list with one object for each sample. JSON has no NaN, so a flagged sample's
// tensors are null.
func writeJSON(w io.Writer, tensors []Tensor, rows [][][]float64) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "[")
	for s, row := range rows {
		members := make([]string, len(tensors))
		for i, t := range tensors {
			value := "null"
			if row != nil {
				value = formatJSON(t, t.Shape, row[i])
			}
			members[i] = jsonString(t.Name) + ": " + value
		}
		if s > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, "\n  {%s}", strings.Join(members, ", "))
	}
	fmt.Fprint(out, "\n]\n")
	return out.Flush()
}

func formatJSON(t Tensor, shape []int, values []float64) string {
	if len(shape) > 0 {
		var items []string
		for item := range slices.Chunk(values, len(values)/shape[0]) {
			items = append(items, formatJSON(t, shape[1:], item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	switch label, isLabel := t.label(values[0]); {
	case isLabel:
		return jsonString(label)
	case !(math.Abs(values[0]) <= math.MaxFloat32):
		return "null"
	case t.Integer:
		return formatInteger(values[0])
	}
	return formatFloat(values[0])
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}
