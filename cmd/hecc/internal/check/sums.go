package check

import "github.com/hecc/hecc/ir/he"

// Sum is the account of one of the model's layers.
type Sum struct {
	Name string `json:"name"`
	// First is the number of its first operation.
	First            int     `json:"first"`
	Seconds          float64 `json:"seconds"`
	Bootstraps       int     `json:"bootstraps"`
	BootstrapSeconds float64 `json:"bootstrap_seconds"`
	// The errors are those of its last value.
	Error         float64 `json:"error"`
	Approximation float64 `json:"approximation"`
	Noise         float64 `json:"noise"`
}

// sum adds a closed ledger up by the parts of its program, and by the stages of its bootstraps.
func (l *Ledger) sum(p *he.Program) {
	l.ByStage = map[string]float64{}
	for i, layer := range l.Layers {
		if next := len(l.ByLayer); next < len(p.Parts) && p.Parts[next].First == i {
			l.ByLayer = append(l.ByLayer, Sum{Name: p.Parts[next].Name, First: i})
		}
		if len(l.ByLayer) == 0 {
			continue
		}
		sum := &l.ByLayer[len(l.ByLayer)-1]
		if sum.Seconds += layer.Seconds; !layer.Fuse {
			sum.Error, sum.Approximation, sum.Noise = layer.Error, layer.Approximation, layer.Noise
		}
		if b := layer.Bootstrap; b != nil {
			sum.Bootstraps, sum.BootstrapSeconds = sum.Bootstraps+p.Values[i].Layout.Count, sum.BootstrapSeconds+layer.Seconds
			for stage, seconds := range b.StageSeconds {
				l.ByStage[stage] += seconds
			}
		}
	}
}
