package samples

import (
	"fmt"
	"maps"
	"slices"
)

// unknownTexts sums up the texts of one column that are no category.
type unknownTexts struct {
	count int
	// The example is the first of the highest rank: 3 if it resembles a category, 2 for another text, 1 for a gap.
	rank, sample     int
	example, nearest string
}

// settleUnknown gives the texts that are no category their number, and returns a warning for each column that has any.
func (f *field) settleUnknown(data []float64) (warnings []string) {
	if f.tookGapForNone {
		warnings = append(warnings, fmt.Sprintf(`%q has gaps, which are read as the model's category "None": fill them in, if that is a real one`, f.Name))
	}
	if len(f.others) == 0 {
		return warnings
	}
	size, columns := f.size(), map[int]*unknownTexts{}
	// The elements of a long sequence are not columns to the user.
	const mostColumns = 64
	apart := size <= mostColumns || len(f.Columns) > 0
	for place, value := range data {
		if value > firstOther {
			continue
		}
		element, column := place%size, 0
		if apart {
			column = element
		}
		data[place], _ = f.Admits.Number(element, f.kept(value)) // readText has refused what fails
		if columns[column] == nil {
			columns[column] = &unknownTexts{}
		}
		columns[column].add(f, element, f.kept(value), place/size+1)
	}
	for _, element := range slices.Sorted(maps.Keys(columns)) {
		name := f.Name
		if apart {
			name = columnName(f.Tensor, element)
		}
		warnings = append(warnings, columns[element].warning(name))
	}
	return warnings
}

func (u *unknownTexts) add(f *field, element int, text string, sample int) {
	if u.count++; u.rank == 3 {
		return
	}
	rank := 2
	nearest, resembles := f.nearest(element, text)
	if resembles {
		rank = 3
	} else if slices.Contains(gaps, text) {
		rank = 1
	}
	if rank > u.rank {
		u.rank, u.sample, u.example, u.nearest = rank, sample, text, nearest
	}
}

func (u *unknownTexts) warning(column string) string {
	example := fmt.Sprintf("%s in sample %d", quote(u.example), u.sample)
	switch u.rank {
	case 1:
		example = fmt.Sprintf("a missing value in sample %d", u.sample)
	case 3:
		example += ", which is spelled almost as the category " + quote(u.nearest)
	}
	return fmt.Sprintf("%q has %s that the model takes as an unknown category, such as %s", column, plural(u.count, "value"), example)
}
