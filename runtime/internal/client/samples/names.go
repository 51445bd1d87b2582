package samples

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/hecc/hecc/runtime/hint"
)

// slot is one number of a sample.
type slot struct{ tensor, element int }

// nameIndex finds the slot that a header or a key stands for.
type nameIndex struct {
	*reading
	exact, folded, byClass map[string]slot
}

func newNameIndex(r *reading) *nameIndex {
	x := &nameIndex{r, map[string]slot{}, map[string]slot{}, map[string]slot{}}
	add := func(name string, s slot) {
		x.exact[trimCell(name)] = s
		// Names that differ only in case must be spelled exactly.
		if _, taken := x.folded[fold(name)]; taken {
			s.tensor = -1
		}
		x.folded[fold(name)] = s
	}
	for i, f := range r.want {
		t := f.Tensor
		for _, c := range classColumns([]Tensor{t}) {
			x.byClass[c.name] = slot{i, c.element}
		}
		add(t.Name+"[", slot{i, 0})
		for element, name := range t.Columns {
			add(name, slot{i, element})
		}
		if len(t.Columns) == 0 && t.size() == 1 {
			add(columnName(t, 0), slot{i, 0})
		} else if len(t.Columns) == 0 {
			add(t.Name, slot{-1, 0}) // it must not stand for an input whose name differs in case
		}
	}
	return x
}

// fold removes what spellings of one name differ in. NumPy writes # before a header.
func fold(name string) string {
	words := strings.Fields(trimCell(strings.TrimPrefix(norm.NFC.String(name), "#")))
	return strings.ToUpper(strings.ReplaceAll(strings.Join(words, "_"), "ß", "ss"))
}

var (
	// skl2onnx turns these into underscores, as it does spaces, when it names an input after a column.
	punctuation = regexp.MustCompile(`[^\pL\pN+]`)
	indexedName = regexp.MustCompile(`(?s)^(.*\[)(\d{1,9})\]$`)
	// indexHeader matches the header of a column that only tells the rows apart.
	indexHeader = regexp.MustCompile(`^(?i)#? ?(|id|idx|index|no\.?|row|sample|unnamed: 0(\.\d)?)$`)
)

// find returns the slot of a name, which for name[i] may be past the tensor's end.
func (x *nameIndex) find(name string) (slot, bool) {
	name = fromSpreadsheetText(trimCell(name))
	s, ok := x.exact[name]
	if ok {
		return s, s.tensor >= 0
	}
	if s, ok = x.byClass[name]; ok {
		return s, true
	}
	s, ok = x.folded[fold(name)]
	if !ok {
		s, ok = x.folded[punctuation.ReplaceAllString(fold(name), "_")]
	}
	if parts := indexedName.FindStringSubmatch(name); !ok && parts != nil {
		s, ok = x.find(parts[1])
		s.element, _ = strconv.Atoi(parts[2])
	}
	return s, ok && s.tensor >= 0
}

func (x *nameIndex) knows(name string) bool {
	_, ok := x.find(name)
	return ok
}

func (x *nameIndex) namesClass(name string) bool {
	_, ok := x.byClass[fromSpreadsheetText(trimCell(name))]
	return ok
}

// places returns where each tensor's elements are among names. A tensor that lacks one has nil, and an error.
func (x *nameIndex) places(names []string) (places [][]int, missing error) {
	found := map[slot]int{}
	for place, name := range names {
		s, ok := x.find(name)
		switch other, twice := found[s]; {
		case !ok:
		case s.element >= x.want[s.tensor].size():
			return nil, fmt.Errorf("a column is named %s, but %q has %s, counted from 0", quote(name), x.want[s.tensor].Name, plural(x.want[s.tensor].size(), "number"))
		case twice && x.namesClass(name) != x.namesClass(names[other]): // results give a score under both its names
			if x.namesClass(name) {
				found[s] = place
			}
		case twice:
			return nil, hint.Add(fmt.Errorf("two columns have one name: %s and %s", quote(names[other]), quote(name)), "remove or rename one")
		default:
			found[s] = place
		}
	}
	places = make([][]int, len(x.want))
	for i, t := range x.want {
		for element := range t.size() {
			place, ok := found[slot{i, element}]
			if places[i] = append(places[i], place); !ok {
				places[i], missing = nil, cmp.Or(missing, x.missing(columnName(t.Tensor, element), names))
				break
			}
		}
	}
	return places, missing
}

func (x *nameIndex) missing(name string, names []string) error {
	unknown := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return x.knows(other) || indexHeader.MatchString(other) })
	remedy := "add it to the file, under that name"
	if i := slices.IndexFunc(unknown, undecoded); i >= 0 {
		return fmt.Errorf("no column is named %q, and one %w", name, whyNoNumber(unknown[i]))
	} else if len(unknown) > 0 {
		remedy = "add it, or rename the one that holds it; the model does not know " + quotedList(unknown)
	}
	return hint.Add(fmt.Errorf("no column is named %q", name), "%s", remedy)
}

// columnName returns the header of an element's column. A bare number would look like a sample.
func columnName(t Tensor, element int) string {
	switch {
	case len(t.Columns) > 0:
		return t.Columns[element]
	case t.size() == 1 && trimCell(t.Name) != "" && !isNumber(trimCell(t.Name)):
		return t.Name
	}
	return t.Name + "[" + strconv.Itoa(element) + "]"
}

// checkMemorable refuses names by which no later file could be matched.
func checkMemorable(names []string) error {
	seen := map[string]bool{"": true}
	for _, name := range names {
		if undecoded(name) {
			return fmt.Errorf("a column's name %w", whyNoNumber(name))
		}
		if seen[name] {
			return hint.Add(fmt.Errorf("the name %s does not tell a column from the others", quote(name)), "give each column a name of its own")
		}
		seen[name] = true
	}
	return nil
}
