package approximate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/hecc/hecc/internal/lineage"
	"github.com/hecc/hecc/ir"
	"github.com/hecc/hecc/ir/tensor"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/runtime/hint"
)

const stepHint = "no polynomial follows a step closely: end the model before it and apply it to the decrypted values, or pass --mode assisted"

// refusal names the series that err most.
func refusal(sites []*site, tolerance float64, cause string) error {
	fitted := slices.DeleteFunc(slices.Clone(sites), (*site).isExact)
	share := func(s *site) float64 { return s.at(s.depth).squaredError }
	slices.SortStableFunc(fitted, func(a, b *site) int { return cmp.Compare(share(b), share(a)) })
	var text strings.Builder
	var named ir.Origin
	fmt.Fprintf(&text, "a tolerance of %g cannot be met: %s", tolerance, cause)
	if len(fitted) == 0 {
		for _, s := range sites[:min(len(sites), 5)] {
			if s.expr == nil {
				continue
			}
			named = named.With(s.value.Origin)
			fmt.Fprintf(&text, "\n  node %v: %v is exact only to the precision of floats", s.value.Origin, s.expr)
		}
		return &ir.Error{Origin: named, Err: hint.Add(errors.New(text.String()),
			"raise --tolerance, or shift and scale the inputs so that the model takes no small difference of large numbers")}
	}
	for _, s := range fitted[:min(len(fitted), 5)] {
		if share(s) >= share(fitted[0])/10 {
			named = named.With(s.value.Origin)
			lo, hi := s.interval.bounds(s.value.Shape.Size())
			fmt.Fprintf(&text, "\n  node %v: %v on %.3g:%.3g causes an error of %.2g even at degree %d", s.value.Origin, s.expr, lo, hi, math.Sqrt(share(s)), 1<<s.depth-1)
		}
	}
	return &ir.Error{Origin: named, Err: hint.Add(errors.New(text.String()), "%s", fitted[0].remedy())}
}

// remedy says what to do about a function that no series follows closely enough.
func (s *site) remedy() string {
	switch {
	case domain.HasStep(s.value) || s.hasSteps():
		return stepHint
	case s.hasMixedUnits():
		return "elements in very different units share that range: scale them after the function, not before it, or pass --mode assisted"
	case s.usage.isNarrow():
		return "most of its arguments fill a small part of that range: leave stray samples out of --calibration, scale the inputs, or pass --mode assisted"
	case s.interval.singular:
		return "its argument comes too near a point where it is singular: raise --tolerance, or pass --mode assisted"
	case slices.ContainsFunc(s.expr.Terms, func(t tensor.Term) bool { return t.Name == "relu" }):
		return "raise --tolerance, or use a smoother function there, such as GELU or SiLU"
	}
	return "raise --tolerance, or pass --mode assisted"
}

// flagRefusal explains why too many calibration samples trip the fuse.
func flagRefusal(p *tensor.Program, sites []*site, tolerance float64) error {
	near := func(s *site) float64 {
		switch {
		case s.sign != nil && s.sign.Flags:
			return s.nearSign()
		case s.hasSteps():
			return s.nearSteps(s.depth, 1)
		}
		return 0
	}
	s := &site{}
	if len(sites) > 0 {
		s = slices.MaxFunc(sites, func(a, b *site) int { return cmp.Compare(near(a), near(b)) })
	}
	if guard := slices.IndexFunc(p.Values, lineage.Is[*tensor.Guard]); guard >= 0 && near(s) == 0 {
		return p.Values[guard].Origin.Blame(hint.Add(errors.New("too many inputs would be flagged here, for an index outside its table or for scores too close to rank"),
			"calibrate with inputs on which the model is defined, or pass --mode assisted"))
	}
	if s.mayFlag() {
		return s.stepRefusal()
	}
	return refusal(sites, tolerance, "the errors of some polynomials drive later ones out of their intervals")
}

func (s *site) stepRefusal() error {
	cause, remedy := "has a step", stepHint
	if s.sign == nil && !domain.HasStep(s.value) {
		lo, hi := s.interval.bounds(s.value.Shape.Size())
		cause = fmt.Sprintf("is as steep as a step on %.3g:%.3g, the range of its argument", lo, hi)
		remedy = "look for stray values or other units in the samples, or pass --mode assisted"
	}
	if s.isDiscrete {
		return s.value.Origin.Blame(hint.Add(fmt.Errorf("%v %s, and whole numbers come to a tie that rounding decides, or are too many to round", s.expr, cause),
			"compare or divide the whole numbers themselves, as integers, or pass --mode assisted"))
	}
	return s.value.Origin.Blame(hint.Add(fmt.Errorf("%v %s, and too many inputs would be flagged for coming within %.2g of that", s.expr, cause, s.margin()),
		"%s", remedy))
}

// hasMixedUnits reports whether some of the function's elements vary a hundred times more than others.
func (s *site) hasMixedUnits() bool {
	seen := s.value.Args[0].Range
	spans := slices.DeleteFunc(floats.SubTo(make([]float64, len(seen.Lo)), seen.Hi, seen.Lo), func(span float64) bool { return span == 0 })
	return len(spans) > 0 && slices.Max(spans) > 100*slices.Min(spans) && len(s.interval.radius.Values) == 1
}
