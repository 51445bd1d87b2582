package check

import (
	"maps"
	"slices"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/runtime"
)

func TestTheLedgerIsSummedByLayerAndByStage(t *testing.T) {
	raised := func(stages map[string]float64) *Bootstrap { return &Bootstrap{StageSeconds: stages} }
	l := &Ledger{Layers: []*Layer{
		{}, {Seconds: 1, Error: 0.1}, {Seconds: 4, Error: 0.2, Bootstrap: raised(map[string]float64{"raise": 1, "modular reduction": 3})},
		{Seconds: 2, Error: 0.3, Noise: 0.25, Bootstrap: raised(map[string]float64{"raise": 2})}, {Seconds: 0.5, Fuse: true},
	}}
	p := &he.Program{
		Values: slices.Repeat([]*he.Value{{Layout: runtime.Layout{Count: 2}}}, len(l.Layers)),
		Parts:  []he.Part{{Name: "first", First: 1}, {Name: "second", First: 3}},
	}
	l.sum(p)
	want := []Sum{
		{Name: "first", First: 1, Seconds: 5, Bootstraps: 2, BootstrapSeconds: 4, Error: 0.2},
		{Name: "second", First: 3, Seconds: 2.5, Bootstraps: 2, BootstrapSeconds: 2, Error: 0.3, Noise: 0.25},
	}
	if !slices.Equal(l.ByLayer, want) || !maps.Equal(l.ByStage, map[string]float64{"raise": 3, "modular reduction": 3}) {
		t.Errorf("got %+v and %v", l.ByLayer, l.ByStage)
	}
}
