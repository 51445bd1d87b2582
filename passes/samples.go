package passes

import (
	"slices"

	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/encode"
	"github.com/hecc/hecc/passes/internal/trees"
	"github.com/hecc/hecc/passes/internal/unround"
)

// samples is what is known of a program's inputs.
type samples struct {
	// ordinary is nil if all that is known is that the inputs lie between lo and hi.
	ordinary []calibrate.Sample
	lo, hi   float64
	// few holds the real samples, if they are too few and ordinary holds made-up ones too.
	few []calibrate.Sample
	// apart holds the outliers that are many enough to be a kind of their own, and are answered if they can be.
	apart []calibrate.Sample
	// padded holds made-up beginnings of texts, which are answered likewise.
	padded     []calibrate.Sample
	categories encode.Columns
	// Once their passes have run, these shape the samples that are made up.
	clips  *unround.Result
	forest *trees.Result
}

// clippedBy returns the samples as the client saturates them.
func (s samples) clippedBy(clips *unround.Result) samples {
	s.clips = clips
	s.ordinary, s.few, s.apart = s.clip(s.ordinary), s.clip(s.few), s.clip(s.apart)
	return s
}

func (s samples) clip(list []calibrate.Sample) []calibrate.Sample {
	if s.clips == nil {
		return list
	}
	list = slices.Clone(list)
	for i := range list {
		list[i] = s.clips.Clip(list[i])
	}
	return list
}

// draw returns the ordinary samples, or stand-ins for them.
func (s samples) draw(p *tensor.Program) (typical, extreme []calibrate.Sample) {
	if s.ordinary != nil {
		return s.ordinary, nil
	}
	typical, extreme = calibrate.Synthetic(p, s.lo, s.hi)
	s.categories.Populate(p, slices.Concat(typical, extreme))
	encode.Perforate(p, typical)
	if s.forest != nil {
		typical = s.forest.Scatter(typical)
	}
	return s.clip(typical), s.clip(extreme)
}

// all returns all that the program must have room for.
func (s samples) all(p *tensor.Program) []calibrate.Sample {
	typical, extreme := s.draw(p)
	return slices.Concat(typical, extreme, s.apart, s.padded)
}

// onlyTreesRead reports whether the inputs reach the outputs through nothing but trees, which take any number.
func onlyTreesRead(p *tensor.Program) bool {
	bypasses := map[*tensor.Value]bool{}
	for _, v := range p.Values {
		_, bypasses[v] = v.Op.(*tensor.Input)
		if _, isTrees := v.Op.(*tensor.Leaves); !isTrees {
			bypasses[v] = bypasses[v] || slices.ContainsFunc(v.Args, func(arg *tensor.Value) bool { return bypasses[arg] })
		}
	}
	return !slices.ContainsFunc(p.Outputs, func(o tensor.Output) bool { return bypasses[o.Value] })
}
