package samples

import (
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime/hint"
)

// IDs is samples.IDs, which explains its fields.
type IDs struct {
	Column string
	Texts  []string
}

// MaxIDBytes bounds an id, and the name of their column.
const MaxIDBytes = 1 << 10

// findID returns the place of the ids among a file's names.
func findID(id *field, names []string) (int, error) {
	if place := slices.Index(names, id.Name); place >= 0 && !slices.Contains(names[place+1:], id.Name) {
		return place, nil
	}
	matches := func(name string) bool { return fold(name) == fold(id.Name) }
	switch place := slices.IndexFunc(names, matches); {
	case place < 0:
		return 0, noIDs(id, names)
	case slices.ContainsFunc(names[place+1:], matches):
		return 0, hint.Add(fmt.Errorf("two columns are named %q, and may hold the ids", id.Name), "remove or rename one")
	default:
		return place, nil
	}
}

func noIDs(id *field, names []string) error {
	err := fmt.Errorf("no column of ids is named %q", id.Name)
	if len(names) == 0 {
		return hint.Add(err, "ids need a file that names its columns: a table with a header, JSON objects or .npz")
	}
	return hint.Add(err, "the file has %s", quotedList(names))
}

// checkName refuses ids that a result's own names would hide.
func (ids IDs) checkName(tensors []Tensor) error {
	if ids.Column == "" {
		return nil
	}
	if slices.Contains(tensorNames(tensors), ids.Column) || slices.ContainsFunc(tableColumns(tensors), func(c resultColumn) bool { return c.name == ids.Column }) {
		return hint.Add(fmt.Errorf("the ids and an output are both named %q", ids.Column), "rename the column of ids")
	}
	return nil
}

// asTensor returns the ids as labels, one for each row.
func (ids IDs) asTensor() (Tensor, [][][]float64) {
	rows := make([][][]float64, len(ids.Texts))
	for s := range rows {
		rows[s] = [][]float64{{float64(s)}}
	}
	return Tensor{Name: ids.Column, Names: ids.Texts}, rows
}
