package run

// Progress is told of each step, with its units of work or 0, and of the units as they are done.
type Progress interface {
	Step(label string, total int64)
	Add(n int64)
}

// Quiet is a Progress that shows nothing.
var Quiet Progress = quiet{}

type quiet struct{}

func (quiet) Step(string, int64) {}
func (quiet) Add(int64)          {}

// byteCounter counts what is written to it as units of work.
type byteCounter struct{ Progress }

func (c byteCounter) Write(b []byte) (int, error) {
	c.Add(int64(len(b)))
	return len(b), nil
}
