package schedule

import (
	"github.com/hecc/hecc/passes/internal/cost"
	"github.com/hecc/hecc/runtime"
)

func encodingSeconds(m runtime.Matrix) float64 {
	seconds := float64(m.Values)*cost.ValueSeconds + float64(m.Residues)*cost.ResidueSeconds
	if m.Stage {
		seconds += float64(m.Values) * cost.RootSeconds
	}
	return seconds
}

func (s *sizer) readSeconds(read runtime.KeyRead) float64 {
	key := s.keys[read.Key]
	key.Level = read.Level
	return float64(s.parameters.KeyBytes(key))*cost.StoredSeconds + float64(s.parameters.KeyMemory(key))*cost.LoadedSeconds
}

func (s *sizer) extraSeconds(c *candidate, keyBuffer int64) float64 {
	seconds := float64(max(c.footprint.keyTraffic-s.whole.footprint.keyTraffic, 0)) * cost.TrafficSeconds
	for _, m := range c.footprint.Matrices {
		seconds += encodingSeconds(m)
	}
	for _, read := range s.reads(c, keyBuffer) {
		seconds += s.readSeconds(read)
	}
	return seconds
}
