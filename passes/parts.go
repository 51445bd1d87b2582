package passes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/cost"
)

// divide finds the model's layers in a finished program. Each has one attention, or else one product with weights, and
// begins at the last point before that at which the fewest values are alive.
func divide(p *he.Program, chain *cost.Chain) []he.Part {
	cores := coresOf(p, "Softmax", "Attention")
	isTransformer := len(cores) > 0
	if !isTransformer {
		cores = coresOf(p, "Conv", "Gemm", "MatMul")
	}
	alive, inputs := aliveBefore(p), len(p.Spec.Encrypted())
	parts, after, narrows := []he.Part{{Name: "input", First: inputs}}, inputs, []int(nil)
	for i, core := range cores {
		narrows = narrowest(alive, after, core+1)
		parts, after = append(parts, he.Part{Name: fmt.Sprintf("layer %d of %d", i+1, len(cores)), First: narrows[len(narrows)-1]}), core+1
	}
	// The last layer is taken to narrow as often as the one before.
	if rest := narrowest(alive, after, len(p.Values)); isTransformer && len(cores) > 1 && len(rest) >= len(narrows) {
		parts = append(parts, he.Part{Name: "output", First: rest[len(narrows)-1]})
	}
	if len(parts) > 1 && parts[1].First == inputs {
		parts = parts[1:]
	}
	ops, part := cost.Outline(p), 0
	for i, op := range ops {
		if part+1 < len(parts) && parts[part+1].First == i {
			part++
		}
		parts[part].Seconds += chain.Seconds(op, op.Level) + chain.EncodingCharges(ops[i:i+1])
	}
	return parts
}

// coresOf returns the last value that comes from each node of some types. The first may be shared by all layers, as a mask is.
func coresOf(p *he.Program, types ...string) (cores []int) {
	seen := map[ir.Node]bool{}
	for i, v := range slices.Backward(p.Values) {
		isNew := func(node ir.Node) bool { return !seen[node] && slices.Contains(types, node.Type) }
		if len(v.Args) == 0 || v.Fuse || !slices.ContainsFunc(v.Origin, isNew) {
			continue
		}
		for _, node := range v.Origin {
			seen[node] = true
		}
		cores = slices.Insert(cores, 0, i)
	}
	return cores
}

// aliveBefore counts, for each value, the earlier ones that it or a later one reads. One that only moves to another level stays
// the same value, and the fuse does not count.
func aliveBefore(p *he.Program) []int {
	made, lastRead, changes := map[*he.Value]int{}, map[int]int{}, make([]int, len(p.Values)+2)
	for i, v := range p.Values {
		made[v] = i
		for _, arg := range v.Args {
			if !v.Fuse {
				lastRead[made[arg]] = i
			}
		}
		switch v.Op.(type) {
		case *he.Drop, *he.Bootstrap:
			made[v] = made[v.Args[0]]
		}
	}
	for first, last := range lastRead {
		changes[first+1]++
		changes[last+1]--
	}
	for i := 1; i < len(changes); i++ {
		changes[i] += changes[i-1]
	}
	for i, alive := range changes {
		// Once the results are made, only the fuse is left to add up.
		changes[i] = cmp.Or(alive, len(p.Values))
	}
	return changes
}

// narrowest returns the end of each stretch of places, in a range, at which the fewest values are alive.
func narrowest(alive []int, first, end int) (places []int) {
	if first >= end {
		return nil
	}
	least := slices.Min(alive[first:end])
	for i := first; i < end; i++ {
		if alive[i] == least && (i+1 == end || alive[i+1] != least) {
			places = append(places, i)
		}
	}
	return places
}
