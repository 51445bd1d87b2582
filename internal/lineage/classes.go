package lineage

import (
	"cmp"
	"math"
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/runtime/coding"
)

// farOut holds two whole numbers that no model singles out. An element that equals its root at both is that root.
var farOut = [2]float64{1<<40 + 12345, 1<<41 + 777}

// mostCompared bounds the whole numbers that get a class each because the model compares their root with them.
const mostCompared = 1 << 16

// use is what a program does with one root.
type use struct {
	// categories holds the numbers that it is tested for, and rows the length of each table that it indexes.
	categories []float64
	rows       []int
	// bounds holds the numbers that it is compared with, on the way to such a test.
	bounds []float64
	// isIndirect says that steps come before a test. With isOpaque, they could tell any two numbers apart, and
	// with isRounded, a fraction may count as a category.
	isIndirect, isOpaque, isRounded bool
}

// Classify sorts the values of each root that a program looks up into classes that it treats alike. It leaves out
// those on which the model fails. If it fails on all but a few numbers, defined holds those.
func (l *Lineage) Classify() (keys map[*Root]*coding.Key, defined map[*Root]coding.Set) {
	c := classifier{l, map[*Root]*use{}, l.Cases(2, func(_ *Root, c int) float64 { return farOut[c] }), map[*tensor.Value]bool{}}
	var tests []*tensor.Value
	for _, v := range l.program.Values {
		if arg := l.Tested(v); arg != nil && l.FollowsInputs(arg) {
			if tests = append(tests, v); !l.IsFinite(arg) {
				c.noteTest(v, arg)
			}
		}
	}
	keys, defined = map[*Root]*coding.Key{}, map[*Root]coding.Set{}
	fails := map[*Root]bool{}
	for root, u := range c.uses {
		keys[root] = u.key(root, l.MayMiss(root))
	}
	for _, v := range tests {
		c.dropFailures(v, keys, fails)
	}
	for root, u := range c.uses {
		key := keys[root]
		if fails[root] && key.Classes != nil {
			defined[root] = key.Classes
			if len(u.rows) > 0 {
				rows := slices.Min(u.rows)
				defined[root] = union(append(coding.Set{{First: -float64(rows), Count: rows}}, key.Classes...))
			}
		}
		// A negative index that does not wrap has no class, and is not like the others.
		if key.Other = key.Other && (key.Wraps || len(u.rows) == 0); len(u.bounds) > 0 && !u.isOpaque {
			c.saturate(root, key, tests)
		}
	}
	return keys, defined
}

type classifier struct {
	*Lineage
	uses    map[*Root]*use
	far     *Cases
	visited map[*tensor.Value]bool
}

func (c classifier) use(root *Root) *use {
	if c.uses[root] == nil {
		c.uses[root] = &use{}
	}
	return c.uses[root]
}

// behaviour says what an element is where its root is none of the categories.
func (c classifier) behaviour(v *tensor.Value, e int) (isRoot, isConstant bool) {
	if Is[*tensor.Const](v) {
		return false, true
	}
	at := c.far.Of(v)[2*e:]
	return at[0] == farOut[0] && at[1] == farOut[1], at[0] == at[1] || math.IsNaN(at[0]) && math.IsNaN(at[1])
}

func (c classifier) noteTest(v, arg *tensor.Value) {
	for e, root := range c.Roots(arg) {
		if root == nil {
			continue
		}
		u := c.use(root)
		isRoot, isConstant := c.behaviour(arg, e)
		u.isIndirect, u.isOpaque = u.isIndirect || !c.IsPublic(arg), u.isOpaque || !isRoot && !isConstant
		switch op := v.Op.(type) {
		case *tensor.Recode:
			u.categories = append(u.categories, op.Keys...)
		case *tensor.Embed:
			u.rows = append(u.rows, op.Rows)
		case *tensor.OneHot:
			u.rows = append(u.rows, op.Depth)
		}
	}
	if Is[*tensor.Binary](v) {
		c.eachComparison(v, func(u *use, x float64, _ bool) { u.categories = append(u.categories, x) })
	}
	c.noteSteps(arg)
}

// eachComparison visits the constant that each element of a binary operation sets against a root.
func (c classifier) eachComparison(v *tensor.Value, visit func(u *use, x float64, isRoot bool)) {
	side := slices.IndexFunc(v.Args, Is[*tensor.Const])
	for e, root := range c.Roots(v) {
		if root != nil && side < 0 {
			c.use(root).isOpaque = true
		} else if root != nil {
			isRoot, _ := c.behaviour(v.Args[1-side], broadcast(e, v.Shape, v.Args[1-side].Shape))
			visit(c.use(root), constant(v.Args[side])[broadcast(e, v.Shape, v.Args[side].Shape)], isRoot)
		}
	}
}

// noteSteps looks at what lies between the client's numbers and a test.
func (c classifier) noteSteps(v *tensor.Value) {
	if c.visited[v] || Is[*tensor.Const](v) || c.IsPublic(v) || c.IsFinite(v) {
		return
	}
	c.visited[v] = true
	switch function := Function(v); {
	case Is[*tensor.Reshape](v) || Is[*tensor.Gather](v) || slices.Contains([]string{"fill", "isnan", "gate", "add", "sub"}, function):
	case (function == "less" || function == "lessequal") && c.Roots(v) != nil:
		c.eachComparison(v, func(u *use, x float64, isRoot bool) {
			u.bounds, u.isOpaque = append(u.bounds, x), u.isOpaque || !isRoot
		})
	default:
		for _, root := range c.follow(v) {
			if root != nil && root != mixed {
				u := c.use(root)
				u.isRounded, u.isOpaque = true, u.isOpaque || function != "trunc"
			}
		}
	}
	for _, arg := range v.Args {
		c.noteSteps(arg)
	}
}

func (u *use) key(root *Root, mayMiss bool) *coding.Key {
	key := &coding.Key{Formula: root.Formula, Missing: mayMiss}
	numbers := slices.DeleteFunc(u.categories, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	first, end := 0.0, float64(slices.Max(append(u.rows, 0)))
	// The ends are rounded, so that they tell little of the bounds.
	for _, bound := range u.bounds {
		reach := min(math.Exp2(math.Ceil(math.Log2(math.Abs(bound)+2))), mostCompared)
		if first, end = min(first, -1), max(end, 2); bound < 0 {
			first = min(first, -reach)
		} else if bound+1 >= end {
			end = reach
		}
	}
	key.Wraps = len(u.rows) > 0 && slices.Min(u.rows) == slices.Max(u.rows) && len(numbers) == 0 && !u.isIndirect
	key.Other = !u.isOpaque && len(u.bounds) == 0
	key.Whole = key.Other && u.isRounded
	key.Classes = union(append(singly(numbers), coding.Run{First: first, Count: int(end - first)}))
	return key
}

func singly(numbers []float64) (runs []coding.Run) {
	for _, x := range numbers {
		runs = append(runs, coding.Run{First: x, Count: 1})
	}
	return runs
}

// union returns the set of all the numbers in some runs, which it reorders. Only runs of whole numbers may be long.
func union(runs []coding.Run) (set coding.Set) {
	slices.SortFunc(runs, func(a, b coding.Run) int { return cmp.Compare(a.First, b.First) })
	for len(runs) > 0 {
		run, last := runs[0], len(set)-1
		runs = runs[1:]
		switch {
		case run.Count == 0:
		case last < 0 || run.First > set[last].First+float64(set[last].Count):
			set = append(set, run)
		case run.First == set[last].First || run.First == math.Trunc(run.First) && set[last].First == math.Trunc(set[last].First):
			set[last].Count = max(set[last].Count, int(run.First-set[last].First)+run.Count)
		default:
			// A fraction parts a run, and the rest of that takes its turn again.
			kept := min(int(math.Ceil(run.First-set[last].First)), set[last].Count)
			rest := coding.Run{First: set[last].First + float64(kept), Count: set[last].Count - kept}
			at, _ := slices.BinarySearchFunc(runs, rest.First, func(r coding.Run, x float64) int { return cmp.Compare(r.First, x) })
			set[last].Count = kept
			set, runs = append(set, run), slices.Insert(runs, at, rest)
		}
	}
	return set
}

// dropFailures takes the classes that a test has no answer for out of the keys.
func (c classifier) dropFailures(v *tensor.Value, keys map[*Root]*coding.Key, fails map[*Root]bool) {
	answers := func(float64) bool { return true }
	switch op := v.Op.(type) {
	case *tensor.Embed:
		if c.IsPublic(v.Args[0]) {
			// The index is the root itself, and a vocabulary is too long to list for every token.
			for _, root := range c.Roots(v.Args[0]) {
				if root != nil {
					fails[root] = fails[root] || keys[root].Other
					keepIndices(keys[root], float64(op.Rows))
				}
			}
			return
		}
		answers = func(x float64) bool { return -float64(op.Rows) <= x && x < float64(op.Rows) }
	case *tensor.Recode:
		if op.Strict {
			answers = func(x float64) bool { _, found := slices.BinarySearch(op.Keys, x); return found }
		}
	default:
		return
	}
	// A larger table is refused in fhe mode, and an enclave flags a failure itself.
	if c.Entries(v.Args[0], keys) > MostEntries {
		return
	}
	for root, classes := range Failures(c.Roots(v.Args[0]), c.Table(v.Args[0], keys), func(x float64) bool { return !answers(x) }) {
		if root != nil {
			key := keys[root]
			fails[root] = fails[root] || key.Other && classes[key.Classes.Len()]
			Drop(key, classes)
		}
	}
}

// keepIndices leaves a key only the classes that pick one of so many rows.
func keepIndices(key *coding.Key, rows float64) {
	var kept coding.Set
	for _, run := range key.Classes {
		if from, to := max(math.Ceil(-rows-run.First), 0), min(math.Ceil(rows-run.First), float64(run.Count)); from < to {
			kept = append(kept, coding.Run{First: run.First + from, Count: int(to - from)})
		}
	}
	key.Classes, key.Wraps, key.Other, key.Missing = kept, key.Wraps && kept.Len() == key.Classes.Len(), false, false
}

// Failures marks the classes of each root for which some element of a table fails. Elements with no root come under nil.
func Failures(roots []*Root, table [][]float64, fails func(x float64) bool) map[*Root][]bool {
	failed := map[*Root][]bool{}
	for e, row := range table {
		for class, x := range row {
			if fails(x) {
				if failed[roots[e]] == nil {
					failed[roots[e]] = make([]bool, len(row))
				}
				failed[roots[e]][class] = true
			}
		}
	}
	return failed
}

// Drop takes the classes that are marked out of a key. They must not pass for other numbers, so those go too.
func Drop(key *coding.Key, marked []bool) {
	count := key.Classes.Len()
	var kept []float64
	for class, x := range Members(nil, key)[:count] {
		if !marked[class] {
			kept = append(kept, x)
		}
	}
	key.Wraps = key.Wraps && len(kept) == count
	key.Classes, key.Other, key.Missing = union(singly(kept)), key.Other && !marked[count] && len(kept) == count, key.Missing && !marked[len(marked)-1]
}

// saturate lets a key's last class stand for all greater numbers, and its first for all lesser ones, where every
// test sees the same for them. That is how a model sends unknown numbers to one row.
func (c classifier) saturate(root *Root, key *coding.Key, tests []*tensor.Value) {
	if key.Classes == nil {
		return
	}
	first, last := key.Classes.At(0), key.Classes.At(key.Classes.Len()-1)
	bounds := c.uses[root].bounds
	for _, side := range []struct {
		function  string
		end, sign float64
		isPast    bool
	}{{"min", last, 1, last >= slices.Max(bounds)}, {"max", first, -1, first <= slices.Min(bounds)}} {
		probes := []float64{side.end, side.end + side.sign, side.sign * farOut[0], side.sign * farOut[1]}
		cases, agree := c.Cases(len(probes), func(_ *Root, c int) float64 { return probes[c] }), side.isPast
		for _, v := range tests {
			arg := c.Tested(v)
			for e, from := range c.Roots(arg) {
				if from == root {
					seen := cases.Of(arg)[e*len(probes):][:len(probes)]
					agree = agree && slices.Min(seen) == slices.Max(seen)
				}
			}
		}
		if agree {
			key.Formula = append(slices.Clip(key.Formula), coding.Term{Op: "const", Value: side.end}, coding.Term{Op: side.function})
		}
	}
}

// Column returns the element of an input that a root is, at most rounded.
func (r *Root) Column() (Place, bool) {
	if r.Formula == nil || !isColumn(r.Formula) {
		return Place{}, false
	}
	return Place{r.Formula[0].Input, r.Formula[0].Element}, true
}
