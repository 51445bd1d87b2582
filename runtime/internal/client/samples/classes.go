package samples

import (
	"fmt"
	"slices"
)

// resultColumn names one element of one of several tensors.
type resultColumn struct {
	name string
	slot
}

// classColumns returns a second name for each score, which says its class. The word keeps the class 1
// apart from the index 1.
func classColumns(tensors []Tensor) (columns []resultColumn) {
	for i, t := range tensors {
		count := len(t.Classes)
		if count == 0 || len(slices.Compact(slices.Sorted(slices.Values(t.Classes)))) < count {
			continue
		}
		for element := range t.size() {
			name := t.Name
			if t.size() > count {
				name += fmt.Sprintf("[%d]", element/count)
			}
			columns = append(columns, resultColumn{name + "[class=" + t.Classes[element%count] + "]", slot{i, element}})
		}
	}
	return columns
}

// showsClasses is false where each class is its own index, and so has a column already.
func (t Tensor) showsClasses() bool { return !countsFrom(0, t.Classes) }

// addedColumns returns the columns by class that follow a result's others.
func addedColumns(tensors []Tensor) []resultColumn {
	return slices.DeleteFunc(classColumns(tensors), func(c resultColumn) bool { return !tensors[c.tensor].showsClasses() })
}

// tableColumns returns all the columns of a table of results, but for the ids.
func tableColumns(tensors []Tensor) (columns []resultColumn) {
	for i, t := range tensors {
		for element := range t.size() {
			columns = append(columns, resultColumn{columnName(t, element), slot{i, element}})
		}
	}
	return append(columns, addedColumns(tensors)...)
}
