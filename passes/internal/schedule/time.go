package schedule

import "github.com/hecc/hecc/runtime"

// Seconds on one core. They are fixed, so that a compile gives the same plan on every machine.
const (
	// A diagonal is interpolated once, and then transformed and stored for each prime. A matrix of
	// bootstrapping's computes its values too.
	valueSeconds   = 15e-9
	rootSeconds    = 15e-9
	residueSeconds = 4e-9
	// A key's stored bytes are copied from the page cache and checked, and then both halves are laid out.
	storedSeconds = 0.5e-9
	loadedSeconds = 0.5e-9
	// trafficSeconds is for each byte of a key that a repeated baby step runs through.
	trafficSeconds = 0.2e-9
)

func encodingSeconds(m runtime.Matrix) float64 {
	seconds := float64(m.Values)*valueSeconds + float64(m.Residues)*residueSeconds
	if m.Stage {
		seconds += float64(m.Values) * rootSeconds
	}
	return seconds
}

func (s *sizer) readSeconds(read runtime.KeyRead) float64 {
	key := s.keys[read.Key]
	key.Level = read.Level
	return float64(s.parameters.KeyBytes(key))*storedSeconds + float64(s.parameters.KeyMemory(key))*loadedSeconds
}

func (s *sizer) extraSeconds(c *candidate, keyBuffer int64) float64 {
	seconds := float64(max(c.footprint.keyTraffic-s.whole.footprint.keyTraffic, 0)) * trafficSeconds
	for _, m := range c.footprint.Matrices {
		seconds += encodingSeconds(m)
	}
	for _, read := range s.reads(c, keyBuffer) {
		seconds += s.readSeconds(read)
	}
	return seconds
}
