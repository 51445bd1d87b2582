package cost

// SpillsKeys reports whether a program whose levels are placed has too many keys to keep in memory. It does not
// depend on the memory budget, so that keys and requests serve under any.
func (c *Chain) SpillsKeys(ops []Op) bool {
	seconds := 0.0
	for _, op := range ops {
		seconds += c.SpillCharge(op, op.Level)
	}
	return seconds > heldKeyResidues*spill
}

// SpillCharge is what a map's keys add to its price in such a program.
func (c *Chain) SpillCharge(op Op, level int) float64 {
	if op.Kind != Linear {
		return 0
	}
	return kinds[Linear].charge(c, &op, level) * (spill / upload)
}
