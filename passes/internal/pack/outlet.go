package pack

import (
	"slices"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/passes/internal/approximate"
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

// Existing clients may expect a fuse where the program has none, or the reverse.

// outlet is an empty slot of a result, which takes the fuse for clients that expect none. They take it for an overflow if it passes
// their limit.
type outlet struct {
	result, slot int
	layout       runtime.Layout
	// gain brings a fuse that just blows to that limit.
	gain float64
}

// fuseOutlet returns nil if none is needed, or there is none.
func (g *graph) fuseOutlet() *outlet {
	old := g.options.Like
	if old == nil || len(old.Results) > len(g.results) {
		return nil
	}
	for i, result := range old.Results {
		if slot := slices.Index(holders(result.Layout), 0); slot >= 0 {
			layout := runtime.Layout{Period: result.Layout.Period, Count: result.Layout.Count}
			return &outlet{i, slot, layout, result.Limit / (cost.FuseGain * approximate.FuseLimit)}
		}
	}
	return nil
}

func (o *outlet) take(p *he.Program, total *he.Value) {
	result := p.Results[o.result]
	sum := &he.Value{Op: &he.Add{}, Args: []*he.Value{result, total}, Layout: result.Layout, Level: he.Unplaced, Range: result.Range, Gain: result.Gain, Origin: result.Origin}
	p.Values, p.Results[o.result] = append(p.Values, total, sum), sum
}

// quietFuse is the fuse of a program without guards, for clients that expect one. It reads a value only for its level.
func quietFuse(arg *he.Value, layout runtime.Layout) *he.Value {
	m := &runtime.LinearMap{Level: he.Unplaced, Width: layout.Period, Period: layout.Period, Count: layout.Count}
	return &he.Value{Op: &he.Linear{Map: m}, Args: []*he.Value{arg}, Layout: layout, Level: he.Unplaced, Range: 1, Fuse: true, Origin: fuseOrigin}
}
