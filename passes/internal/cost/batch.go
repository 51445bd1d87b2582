package cost

// MinResultPeriod gives a result empty slots even if it is one number, for an overflow to show in.
const MinResultPeriod = 8

// A map of constants is a blocked product if so many results read the same arguments.
const leastKin = 4

// Interleave turns the outline of an operation on one sample into that on a batch of so many lanes.
func (op Op) Interleave(lanes int) Op {
	if lanes <= 1 {
		return op
	}
	// Without empty slots, a batch of equal samples is one constant, which wraps round to a plausible
	// one. A spare prime makes that as unlikely as empty slots do.
	if op.IsResult && op.Period < MinResultPeriod {
		op.ResultLevel = 1
	}
	op.Steps.Constant = op.Steps.Width == 1
	op.Period, op.Steps.Width = op.Period*lanes, op.Steps.Width*lanes
	return op
}

// encodedWidth is the period of the diagonals as they are encoded.
func (s Steps) encodedWidth() int {
	if s.Constant {
		return 1
	}
	return s.Width
}
