package sparse

import "context"

// entriesPerPoll take about a millisecond.
const entriesPerPoll = 1 << 18

// Pace polls a context now and then, from a loop over the entries of a matrix.
type Pace struct {
	ctx   context.Context
	spent int
}

// NewPace returns one that has counted nothing.
func NewPace(ctx context.Context) *Pace { return &Pace{ctx: ctx} }

// Spend counts some entries. If a poll is then due, it returns the context's error.
func (p *Pace) Spend(entries int) error {
	if p.spent += entries; p.spent < entriesPerPoll {
		return nil
	}
	p.spent = 0
	return p.ctx.Err()
}
