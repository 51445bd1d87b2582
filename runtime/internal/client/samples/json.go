package samples

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
)

// readJSON reads nested lists, an object of them by name, or a list of objects by sample.
func readJSON(n jsonNode, names *nameIndex) ([]column, error) {
	isObject := func(item jsonNode) bool { return item.kind == '{' }
	switch {
	case isObject(n):
		return readJSONObject(n, names)
	case n.kind == '[' && n.length == 0:
		return nil, errNoSamples
	case slices.ContainsFunc(n.items, isObject):
		return readJSONRecords(n.items, names)
	case len(names.want) > 1:
		return nil, oneArray(names.want, "write an object with those keys")
	}
	c, err := readJSONArray(n, names.want[0])
	return []column{c}, err
}

func readJSONRecords(records []jsonNode, names *nameIndex) ([]column, error) {
	fields := names.fields()
	all := make([]column, len(fields))
	for s, record := range records {
		if record.kind != '{' {
			return nil, fmt.Errorf("sample %d is not an object, as other samples are", s+1)
		}
		columns, err := readJSONObject(record, names)
		if err != nil {
			return nil, fmt.Errorf("sample %d: %w", s+1, err)
		}
		if len(columns) < len(fields) {
			return nil, fmt.Errorf("sample %d: %w", s+1, noIDs(names.id, record.keys))
		}
		for i, c := range columns {
			if t := fields[i]; c.count != 1 {
				return nil, fmt.Errorf("sample %d: %q has %s, and needs %d", s+1, t.Name, plural(c.count*t.size(), "number"), t.size())
			}
			all[i].data, all[i].count = append(all[i].data, c.data...), s+1
		}
	}
	return all, nil
}

// readJSONObject reads an object whose keys name tensors or columns, or that wraps the samples.
func readJSONObject(o jsonNode, names *nameIndex) ([]column, error) {
	header, _ := o.member("columns")
	if rows, ok := o.member("data"); ok && header.kind == '[' {
		return readJSONTable(header, rows, names)
	}
	places, missing := names.places(o.keys)
	if places == nil {
		return nil, missing
	}
	columns, named := make([]column, len(places)), slices.ContainsFunc(o.keys, names.knows)
	// A lone number under another name is a renamed column, if the column's name is known.
	anyName := len(o.items) == 1 && len(names.want) == 1 && len(names.want[0].Columns) == 0
	wrapped := slices.DeleteFunc(slices.Clone(o.items), func(item jsonNode) bool { return item.kind == 0 && !anyName })
	for i, t := range names.want {
		var err error
		switch whole, isWhole := o.member(t.Name); {
		case len(places[i]) == 1:
			columns[i], err = readJSONArray(o.items[places[i][0]], t)
		case places[i] != nil:
			columns[i] = column{data: make([]float64, t.size()), count: 1}
			for element, place := range places[i] {
				if columns[i].data[element], err = jsonNumber(o.items[place], t, element); err != nil {
					return nil, fmt.Errorf("%s %w", quote(o.keys[place]), err)
				}
			}
		case isWhole && (whole.kind != 0 || len(t.Columns) == 0):
			columns[i], err = readJSONArray(whole, t)
		case i == 0 && !named && len(wrapped) == 1:
			return readJSON(wrapped[0], names)
		case len(t.Columns) > 0 || named && t.size() == 1:
			err = missing
		default:
			err = hint.Add(fmt.Errorf("no key is named %q; the object has %s", t.Name, quotedList(o.keys)),
				"use the model's names as keys (%s), each with a list of its numbers in the model's order; "+
					"a key for each column needs a calibration file that names them in order, such as a CSV", quotedNames(names.want))
		}
		if err != nil {
			return nil, err
		}
	}
	if names.id == nil {
		return columns, nil
	}
	place, err := findID(names.id, o.keys)
	if err != nil {
		return nil, err
	}
	ids, err := readJSONArray(o.items[place], names.id)
	return append(columns, ids), err
}

// readJSONTable reads what pandas writes with orient="split".
func readJSONTable(header, rows jsonNode, names *nameIndex) ([]column, error) {
	keys := make([]string, len(header.items))
	for i, item := range header.items {
		keys[i] = fmt.Sprint(item.value)
	}
	t := names.want[0]
	// Numbers are names like any other if the calibration file had them as names.
	remembered := slices.Contains(t.Columns, "0") || len(t.Columns) > 0 && !slices.ContainsFunc(t.Columns, func(name string) bool { return !slices.Contains(keys, name) })
	numbered := countsFrom(0, keys) && !remembered
	inOrder := len(names.want) == 1 && (numbered || len(t.Columns) == 0 && !slices.ContainsFunc(keys, names.knows) && !slices.Contains(keys, t.Name))
	if inOrder && !names.calibrating && countsOutOfOrder(keys) {
		return nil, hint.Add(errors.New("the columns are numbered out of order, so either their numbers or their places may be meant"),
			"put them in the order of training, as with frame.sort_index(axis=1), or give the values without a header")
	}
	if inOrder && names.id == nil {
		columns, err := readJSON(rows, names)
		if err == nil && !numbered && len(keys) == t.size() {
			columns[0].names, columns[0].namedAt = keys, `"columns"`
		}
		return columns, err
	}
	if inOrder {
		if err := nameInOrder(keys, t, names.id); err != nil {
			return nil, err
		}
	}
	for s, row := range rows.items {
		if row.kind != '[' || row.length != len(keys) {
			return nil, fmt.Errorf(`sample %d is not a list of %s, as "columns" is`, s+1, plural(len(keys), "item"))
		}
		row.kind, row.keys = '{', keys
	}
	return readJSON(rows, names)
}

// nameInOrder renames all keys but that of the ids after the elements of a tensor.
func nameInOrder(keys []string, t, id *field) error {
	place, err := findID(id, keys)
	if err != nil {
		return err
	}
	if len(keys)-1 != t.size() {
		return fmt.Errorf("there are %s besides the ids, but %q needs %d", plural(len(keys)-1, "column"), t.Name, t.size())
	}
	for element := range t.size() {
		if element < place {
			keys[element] = columnName(t.Tensor, element)
		} else {
			keys[element+1] = columnName(t.Tensor, element)
		}
	}
	return nil
}

func readJSONArray(n jsonNode, t *field) (c column, err error) {
	var shape []int
	for list := n; list.kind == '['; list = list.items[0] {
		if shape = append(shape, list.length); list.length == 0 {
			break
		}
	}
	if c.data, err = flatten(nil, n, t, shape, make([]int, 0, len(shape))); err == nil {
		c.count, err = countSamples(shape, t.Tensor)
	}
	return c, err
}

// flatten appends the numbers of the value at some indices in an array, whose shape is that of its first items.
func flatten(data []float64, n jsonNode, t *field, shape, at []int) (_ []float64, err error) {
	switch {
	case len(at) == len(shape):
		var number float64
		if number, err = jsonNumber(n, t, len(data)%t.size()); err == nil {
			return append(data, number), nil
		}
	case n.kind != '[':
		err = fmt.Errorf("is not a list, but the first at its depth is a list of %d", shape[len(at)])
	case n.length != shape[len(at)]:
		err = fmt.Errorf("has %s, but the first list at its depth has %d", plural(n.length, "item"), shape[len(at)])
	default:
		for i := 0; i < len(n.items) && err == nil; i++ {
			data, err = flatten(data, n.items[i], t, shape, append(at, i))
		}
		return data, err
	}
	return nil, fmt.Errorf("%q%s %w", t.Name, strings.TrimSuffix(formatShape("", at), "[]"), err)
}

// jsonNumber returns an error that completes a sentence about the value.
func jsonNumber(n jsonNode, t *field, element int) (float64, error) {
	switch {
	case n.kind != 0:
		return 0, hint.Add(errors.New("is a list or an object, where a single value belongs"),
			`give all samples one shape; save a DataFrame with orient="records" or "split"`)
	case t.takesText() && n.value == nil:
		t.tookGapForNone = t.tookGapForNone || t.gapText(element) == "None"
		return t.readText(element, t.gapText(element))
	case t.takesText():
		return t.readWritten(element, fmt.Sprint(n.value))
	}
	switch value := n.value.(type) {
	case json.Number:
		number, _ := value.Float64() // one that is too large becomes infinite, and is refused as that
		if len(t.Names) > 0 {
			return t.readCell(element, formatFloat(number), decimalPoint)
		}
		return number, nil
	case bool:
		return t.readCell(element, fmt.Sprint(value), decimalPoint)
	case string:
		if index := slices.Index(t.Names, value); index >= 0 {
			return float64(index), nil
		}
		if strings.Contains(value, ",") && len(t.Names) == 0 {
			return 0, hint.Add(fmt.Errorf("is %s, where the comma may begin the decimals or group thousands", quote(value)),
				"write it as a JSON number, as in -1234.5")
		}
		return t.readCell(element, trimCell(value), decimalPoint)
	}
	if t.takesGap(element) {
		return math.NaN(), nil
	}
	return 0, whyNoNumber("null")
}
