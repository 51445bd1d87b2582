package serve

import "time"

// SetGrace says how long a drain waits for a fresh result to be fetched.
func (s *Server) SetGrace(grace time.Duration) { s.inner.Grace = grace }
