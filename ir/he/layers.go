package he

import (
	"cmp"
	"fmt"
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
	// Done is the share of the predicted time that comes before it.
	Done float64
	// IsAnnounced says that the program is long enough to tell its progress.
	IsAnnounced bool
}

// Announced returns the parts that an evaluation announces, by their first values.
//
// Deprecated: Only hecc itself needs this.
func (p *Program) Announced() map[*Value]Part {
	announced := map[*Value]Part{}
	for _, part := range p.Parts {
		if part.IsAnnounced {
			announced[p.Values[part.First]] = part
		}
	}
	return announced
}
