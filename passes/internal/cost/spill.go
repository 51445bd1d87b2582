package cost

// SpillsKeys reports whether a program whose levels are placed has too many keys to keep in memory. It does not
// depend on the memory budget, so that keys and requests serve under any.
func (c *Chain) SpillsKeys(ops []Op) bool {
	// Equal layers share their keys.
	seconds, dearest := 0.0, map[Steps]float64{}
	for _, op := range ops {
		if more := c.SpillCharge(op, op.Level) - dearest[op.Steps]; more > 0 {
			seconds, dearest[op.Steps] = seconds+more, dearest[op.Steps]+more
		}
	}
	return seconds > heldKeyResidues*spill
}

// SpillCharge is what a map's keys add to its price in such a program.
func (c *Chain) SpillCharge(op Op, level int) float64 {
	if op.Kind != Linear {
		return 0
	}
	return c.keyCharge(&op, level) * (spill / upload)
}

// MarkStreamed tells each map what share of a program's diagonals are encoded anew for every evaluation. Like SpillsKeys, it
// goes by an ordinary machine and not by the budget.
func MarkStreamed(ops []Op) {
	values := 0.0
	for i := range ops {
		values += float64(ops[i].Steps.Diagonals * ops[i].Steps.encodedWidth())
	}
	for i := range ops {
		ops[i].Streamed = max(1-heldValues/values, 0)
	}
}

// EncodingCharges is what that adds to the price of a program whose levels are placed.
func (c *Chain) EncodingCharges(ops []Op) (price float64) {
	for i := range ops {
		price += c.encodingCharge(&ops[i], ops[i].Level)
	}
	return price
}

func (c *Chain) encodingCharge(op *Op, level int) float64 {
	if op.Kind != Linear || op.Streamed == 0 {
		return 0
	}
	l := c.at(level + 1)
	if op.Steps.Babies == 0 {
		l.p = primes{}
	}
	return op.Streamed * float64(op.Steps.Diagonals*op.Steps.encodedWidth()) * (ValueSeconds + l.all().count*ResidueSeconds)
}

func (c *Chain) keyCharge(op *Op, level int) float64 {
	_, sums := op.Steps.sums()
	return c.keys(op.Steps.Keys+sums, c.at(level+1))
}
