package check

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/hecc/hecc/internal/scratch"
	"github.com/hecc/hecc/runtime/hint"
)

// mostHeld is the number of elements that a spool keeps in memory: 64 MiB.
const mostHeld = 8 << 20

// spool keeps the layers of a run until it is known whether that counts. Those that it has no room for go to a file.
type spool struct {
	// room is how many elements may be in memory, and held how many are.
	room, held int
	file       *scratch.File
	fileBytes  int64
	// err is the first failure. Observers cannot return one, so it waits for their run to end.
	err error
}

// spooled is a layer's elements, or the place of so many in the file.
type spooled struct {
	elements []float64
	offset   int64
	count    int
}

// put keeps a copy of the elements.
func (s *spool) put(elements []float64) spooled {
	if s.held+len(elements) <= s.room {
		s.held += len(elements)
		return spooled{elements: slices.Clone(elements)}
	}
	if s.file == nil && s.err == nil {
		s.file, s.err = scratch.Create("hecc-layers-")
	}
	place := spooled{offset: s.fileBytes, count: len(elements)}
	if s.err == nil {
		w := bufio.NewWriterSize(io.NewOffsetWriter(s.file, place.offset), 1<<16)
		var word [8]byte
		for _, x := range elements {
			binary.LittleEndian.PutUint64(word[:], math.Float64bits(x))
			_, _ = w.Write(word[:]) // an error shows in Flush
		}
		s.err = w.Flush()
	}
	s.fileBytes += 8 * int64(len(elements))
	return place
}

// get returns what was put, or zeros after a failure.
func (s *spool) get(place spooled) []float64 {
	if place.count == 0 {
		return place.elements
	}
	elements := make([]float64, place.count)
	if s.err == nil {
		s.err = binary.Read(io.NewSectionReader(s.file, place.offset, 8*int64(place.count)), binary.LittleEndian, elements)
	}
	return elements
}

// empty makes way for the next run, and reports whether the last one's layers were all kept.
func (s *spool) empty() error {
	s.held, s.fileBytes = 0, 0
	if s.err != nil {
		return hint.Add(fmt.Errorf("keeping the layers that do not fit in memory: %w", s.err), "set TMPDIR to a folder with more room")
	}
	return nil
}

func (s *spool) close() { s.file.Discard() }
