package run

// Progress is told of each step, with its units of work or 0, and of the units as they are done.
type Progress interface {
	Step(label string, total int64)
	Add(n int64)
	// Reach names the part that a long step has come to, with that share of the step done.
	Reach(part string, done float64)
}

// Quiet is a Progress that shows nothing.
var Quiet Progress = quiet{}

type quiet struct{}

func (quiet) Step(string, int64)    {}
func (quiet) Add(int64)             {}
func (quiet) Reach(string, float64) {}

// byteCounter counts what is written to it as units of work.
type byteCounter struct{ Progress }

func (c byteCounter) Write(b []byte) (int, error) {
	c.Add(int64(len(b)))
	return len(b), nil
}

// inTurn is the progress of one evaluation after another. It turns a share of the one under way into a share of all.
type inTurn struct {
	Progress
	finished, count int
}

func (t *inTurn) Reach(part string, done float64) {
	t.Progress.Reach(part, (float64(t.finished)+done)/float64(t.count))
}
