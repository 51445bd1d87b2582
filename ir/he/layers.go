package he

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hecc/hecc/ir"
)

// Layers returns a name for each value that begins a run of operations with one origin. The name
// lists the ONNX nodes, as far as is readable.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Layers() map[*Value]string {
	const longest = 128
	layers := map[*Value]string{}
	var origin ir.Origin
	for _, v := range p.Values {
		if _, isInput := v.Op.(*Input); isInput || slices.Equal(v.Origin, origin) {
			continue
		}
		origin = v.Origin
		names := make([]string, len(origin))
		for i, node := range origin {
			names[i] = cmp.Or(node.Name, node.Type)
		}
		layers[v] = fmt.Sprintf("%.*s", longest, strings.Join(names, ", "))
	}
	return layers
}

// Part is the values from First up to the next part's.
//
// Deprecated: Only hecc itself needs this.
type Part struct {
	Name  string
	First int
	// Seconds is its predicted time.
	Seconds float64
}

// Milestone is a part, and the share of the predicted time that comes before it.
//
// Deprecated: Only hecc itself needs this.
type Milestone struct {
	Name string
	Done float64
}

// Milestones returns those that an evaluation tells, by their first values. A short program has none.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Milestones() map[*Value]Milestone {
	const longSeconds = 5
	milestones, total, before := map[*Value]Milestone{}, 0.0, 0.0
	for _, part := range p.Parts {
		total += part.Seconds
	}
	for _, part := range p.Parts {
		if total > longSeconds && part.First < len(p.Values) {
			milestones[p.Values[part.First]] = Milestone{part.Name, math.Round(1e4*before/total) / 1e4}
		}
		before += part.Seconds
	}
	return milestones
}
