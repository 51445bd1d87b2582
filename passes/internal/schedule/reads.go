package schedule

import (
	"slices"

	"github.com/hecc/hecc/runtime"
)

// reads returns the reads of the keys that a candidate leaves on disk, for a buffer of at least its keyBuffer.
func (s *sizer) reads(c *candidate, buffer int64) []runtime.KeyRead {
	r := ring{size: buffer}
	for _, group := range c.footprint.groups {
		r.serve(slices.DeleteFunc(slices.Clone(group), func(u use) bool { return c.resident[u.key] }))
	}
	return r.reads
}

// ring lays keys out round a buffer, each over the oldest. That leaves a read as far as can be from
// the uses that it must wait for, and a key that is still there serves again.
type ring struct {
	size, next int64
	reads      []runtime.KeyRead
	// intact is the latest read of each key, if nothing has overwritten it.
	intact []extent
}

// extent is where reads[read] lies.
type extent struct {
	read       int
	start, end int64
}

func (e extent) overlaps(other extent) bool { return e.start < other.end && other.start < e.end }

// serve makes all the keys of a group present at once.
func (r *ring) serve(group []use) {
	places, ok := r.layOut(group)
	if !ok {
		// The keys that it could keep are in the way. From the start, the group always fits.
		r.next, r.intact = 0, nil
		places, _ = r.layOut(group)
	}
	for i, place := range places {
		u := group[i]
		if place.read < 0 {
			place.read, r.reads = len(r.reads), append(r.reads, runtime.KeyRead{Key: u.key, Level: u.level, At: place.start})
			r.intact = slices.DeleteFunc(r.intact, func(e extent) bool { return e.overlaps(place) || r.reads[e.read].Key == u.key })
			r.intact, r.next = append(r.intact, place), place.end
		}
		r.reads[place.read].Uses += u.requests
	}
}

// layOut finds a place for each key of a group. The read of one that is not there yet is -1.
func (r *ring) layOut(group []use) (places []extent, ok bool) {
	places = make([]extent, len(group))
	for i, u := range group {
		places[i].read = -1
		for _, e := range r.intact {
			if read := r.reads[e.read]; read.Key == u.key && read.Level >= u.level {
				places[i] = e
			}
		}
	}
	next, wrapped := r.next, false
	for i, u := range group {
		for places[i].read < 0 {
			place := extent{-1, next, next + u.bytes}
			if place.end > r.size {
				if wrapped {
					return nil, false
				}
				next, wrapped = 0, true
			} else if taken := slices.IndexFunc(places, place.overlaps); taken >= 0 {
				next = places[taken].end
			} else {
				places[i], next = place, place.end
				break
			}
		}
	}
	return places, true
}
