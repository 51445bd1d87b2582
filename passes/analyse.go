package passes

import (
	"context"
	"slices"

	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/discrete"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/encode"
	"github.com/hecc/hecc/passes/internal/expand"
	"github.com/hecc/hecc/passes/internal/finish"
	"github.com/hecc/hecc/passes/internal/simplify"
)

// encodeInputs leaves to the client what takes no weight: the codes of its inputs, and the model's last steps.
func encodeInputs(ctx context.Context, w rewritten) (_ rewritten, err error) {
	all := w.samples.all(w.program)
	if w.program, err = expand.Recognize(ctx, w.program, all, w.options.EncryptedTail); err != nil {
		return w, err
	}
	w.unvariedMasks = expand.UnvariedMasks(w.program, all)
	if w.program, err = finish.Run(w.program, w.options.EncryptedTail); err == nil {
		w.program, err = encode.Run(ctx, w.program, w.samples.all(w.program), w.options.Batch, w.clientsCodes())
	}
	return w, err
}

// spellDiscrete leaves nothing that jumps on the server but exact tables, steps, and what one series can follow.
func spellDiscrete(ctx context.Context, w rewritten) (_ rewritten, err error) {
	options := discrete.Options{
		Widening: w.widening, EncryptedTail: w.options.EncryptedTail,
		Evidence: w.evidence(), Tolerance: w.options.Tolerance,
	}
	w.program, w.promises, err = discrete.Run(ctx, w.program, options)
	return w, err
}

func simplifyProgram(ctx context.Context, w rewritten) (_ rewritten, err error) {
	if w.program, err = expand.Run(ctx, w.program, w.samples.all(w.program), w.options.EncryptedTail); err != nil {
		return w, err
	}
	if err := w.budget().CheckSource(w.program, w.samplesHeld()); err != nil {
		return w, err
	}
	w.program, err = simplify.Run(ctx, w.program)
	return w, err
}

// bounded is a program in normal form, and what is certain of each value.
type bounded struct {
	rewritten
	domains *domain.Domains
	// mostDiagonals is how many the compiler has memory left for.
	mostDiagonals int
}

func inferDomains(_ context.Context, in rewritten) (bounded, error) {
	diagonals, err := in.budget().CheckNormal(in.program, in.samplesHeld())
	if err != nil {
		return bounded{}, err
	}
	b := bounded{in, domain.Infer(in.program, in.evidence(), in.promises), max(diagonals, 1)}
	return b, b.suitsClients()
}

func (w rewritten) evidence() domain.Evidence {
	return domain.Evidence{Samples: w.samples.all(w.program), Calibrated: w.samples.ordinary != nil, Like: w.like()}
}

// calibrated is a program whose values have their ranges.
type calibrated struct {
	bounded
	data *calibrate.Data
}

func (c *calibrated) result() Result {
	r := c.bounded.result()
	r.judge = c.data.Judge
	return r
}

func calibrateProgram(ctx context.Context, in bounded) (_ *calibrated, err error) {
	samples := calibrate.Samples{Real: in.samples.few, AreMadeUp: in.isGuessed()}
	samples.Typical, samples.Extreme = in.samples.draw(in.program)
	if samples.Rare, err = calibrate.Defined(ctx, in.program, in.domains.Probes(samples.Typical)); err != nil {
		return nil, err
	}
	samples.Rare = slices.Concat(samples.Rare, in.samples.apart, in.samples.padded)
	var pooled []bool
	if in.options.EncryptedTail {
		pooled = calibrate.Pooled(in.source)
	}
	data, err := calibrate.Run(ctx, in.program, samples, pooled)
	if err != nil {
		return nil, err
	}
	in.domains.Bound()
	in.forest.Bound()
	return &calibrated{in, data}, nil
}
