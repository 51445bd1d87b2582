// Package eta words how far a long evaluation has come, for hecc and for the generated server alike.
//
// Deprecated: Only hecc itself needs this.
package eta

import (
	"fmt"
	"time"
)

// Mark is a part of the work, which was reached after some time and with some share of all the work done.
type Mark struct {
	Part  string
	After time.Duration
	Done  float64
}

// At names the part, and the time left if the pace so far holds. It is empty for the zero Mark.
func (m Mark) At(elapsed time.Duration) string {
	const leastDone = 0.01
	switch {
	case m.Part == "":
		return ""
	case m.Done < leastDone:
		return ", " + m.Part
	}
	left := max(time.Duration(float64(m.After)/m.Done)-elapsed, time.Second)
	return fmt.Sprintf(", %s, about %v left", m.Part, left.Round(time.Second))
}
