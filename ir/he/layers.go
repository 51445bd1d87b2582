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
