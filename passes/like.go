package passes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/passes/internal/calibrate"
	"github.com/hecc/hecc/passes/internal/domain"
	"github.com/hecc/hecc/passes/internal/like"
	"github.com/hecc/hecc/passes/internal/tail"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/hint"
)

// Clients is what the clients of an earlier program have, for Options.Like.
//
// Deprecated: Only hecc itself needs this.
type Clients struct{ published published.Program }

// ReadClients reads that from a compiled folder, or from its program.json.
//
// Deprecated: Only hecc itself needs this.
func ReadClients(path string) (*Clients, error) {
	p, err := published.Read(path)
	return &Clients{p}, err
}

// Inputs returns the tensors by which they read their files.
func (c *Clients) Inputs() []assisted.Tensor { return c.signature().Inputs }

func (c *Clients) signature() assisted.Spec {
	if c.published.Assisted != nil {
		return *c.published.Assisted
	}
	return like.SignatureOf(c.published.FHE)
}

// signature returns the model's inputs and outputs as its clients would know them.
func (j *job) signature() assisted.Spec {
	spec := &runtime.Spec{Outputs: tail.Outputs(j.source)}
	for i, v := range j.source.Inputs() {
		if spec.Inputs = append(spec.Inputs, domain.Describe(v)); i < len(j.options.Columns) {
			spec.Inputs[i].Columns = j.options.Columns[i]
		}
	}
	return like.SignatureOf(spec)
}

// like returns the spec of the clients of fhe mode that must keep working, or nil.
func (j *job) like() *runtime.Spec {
	if j.options.Like == nil {
		return nil
	}
	return j.options.Like.published.FHE
}

// clientsCodes returns the recipes that such clients follow.
func (j *job) clientsCodes() (recipes []*coding.Recipe) {
	for i := 0; j.like() != nil && i < len(j.like().Codes); i++ {
		recipes = append(recipes, j.like().Codes[i].Recipe)
	}
	return recipes
}

// mostRefusedShare is how many calibration samples there must be for each that the clients would flag.
const mostRefusedShare = 20

// followClients takes over the options that the clients have settled.
func (j *job) followClients() error {
	o, old := &j.options, j.like()
	switch {
	case o.Like == nil:
		return nil
	case (old == nil) != (o.Mode == Assisted):
		return like.Refuse(fmt.Errorf("they are not of the %s mode", o.Mode), "give the --mode of the first compile")
	case old != nil && o.Batch != 0 && o.Batch != old.BatchSize():
		return like.Refuse(fmt.Errorf("they send batches of %d, not of %d", old.BatchSize(), o.Batch), "leave out --batch")
	}
	theirs, ours := o.Like.signature(), j.signature()
	if err := like.Signature(theirs, ours); err != nil {
		return err
	}
	for _, doubt := range like.Doubts(theirs.Inputs, ours.Inputs, o.Like.published.Magnitudes, like.Measure(ours.Inputs, o.Samples)) {
		j.warn(doubt)
	}
	if old == nil {
		return nil
	}
	o.Batch = old.BatchSize()
	if o.Samples == nil {
		return j.followRange()
	}
	return j.followSamples()
}

// followRange draws made-up samples from the range that the clients were given.
func (j *job) followRange() error {
	o := &j.options
	for _, in := range j.like().Encrypted() {
		if in.Recipe != nil && in.Integer {
			continue
		}
		if in.Calibrated {
			return like.Refuse(errors.New("their ranges come from calibration samples, and this compile has none"), "pass --calibration FILE")
		}
		if lo, hi := slices.Min(in.Lo.Values), slices.Max(in.Hi.Values); !o.IsAssumed && (o.Lo < lo || o.Hi > hi) {
			return like.Refuse(fmt.Errorf("they refuse inputs outside %g:%g", lo, hi), "leave out --input-range")
		} else if o.IsAssumed {
			o.Lo, o.Hi, o.IsAssumed = lo, hi, false
		}
	}
	return nil
}

// followSamples puts a repeat in the place of each sample that the clients would not send, so that the others keep their numbers.
func (j *job) followSamples() error {
	samples := slices.Clone(j.options.Samples)
	var refused []int
	var first error
	for s, sample := range samples {
		if _, err := j.like().Pack(sample); err != nil {
			cause, _ := hint.Split(err)
			refused, first = append(refused, s), cmp.Or(first, fmt.Errorf("sample %d: %s", s+1, cause))
		}
	}
	if first == nil {
		return nil
	}
	doubt := fmt.Errorf("they would not send %d of the %d calibration samples, such as %w", len(refused), len(samples), first)
	if len(refused)*mostRefusedShare > len(samples) {
		return like.Refuse(doubt)
	}
	j.warn(fmt.Errorf("the existing clients keep their ranges, so %w", doubt))
	sent := 0
	for slices.Contains(refused, sent) {
		sent++
	}
	for _, s := range refused {
		samples[s] = samples[sent]
	}
	j.options.Samples = samples
	return nil
}

// sendable leaves out the made-up samples that existing clients would not send.
func (j *job) sendable(samples []calibrate.Sample) []calibrate.Sample {
	if j.like() == nil || samples == nil {
		return samples
	}
	return slices.DeleteFunc(slices.Clone(samples), func(sample calibrate.Sample) bool {
		_, err := j.like().Pack(sample)
		return err != nil
	})
}

// suitsClients compares all that they do before encrypting and after decrypting.
func (b bounded) suitsClients() error {
	old := b.like()
	if old == nil {
		return nil
	}
	return cmp.Or(like.Sent(old, b.domains.Encrypted), like.Clips(old, b.clips.Clips), like.Steps(old, tail.Outputs(b.program)))
}
