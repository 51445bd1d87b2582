package evaluator

import (
	"slices"
	"sync"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// keyStream lends one evaluation its keys. It reads those on disk in the background, in the order of
// the plan's Reads, as soon as their place in the buffer is free. A request that the plan did not
// foresee is read on the spot into memory of its own, so a wrong plan costs time and never a result.
type keyStream struct {
	keys   *Keys
	buffer []uint64
	usage  *Usage

	mu      sync.Mutex
	changed sync.Cond
	// waiting[k] is the reads of the program's key k that have requests to come.
	waiting map[int][]*keyLoad
	// queue is the reads that have not started, and placed those that own a part of the buffer.
	queue, placed []*keyLoad
	// running counts the reads under way, up to readers.
	running, readers int
}

// keyLoad is a KeyRead within one evaluation.
type keyLoad struct {
	program.KeyRead
	end            int64
	lent, returned int
	// One of these is set once it is read.
	key *engine.Key
	err error
}

func newKeyStream(keys *Keys, buffer []uint64, readers int, usage *Usage) *keyStream {
	s := &keyStream{keys: keys, buffer: buffer, usage: usage, readers: readers, waiting: map[int][]*keyLoad{}}
	s.changed.L = &s.mu
	p := keys.disk.program
	for _, read := range p.Memory.Reads {
		load := &keyLoad{KeyRead: read, end: read.At + keys.params.KeyMemory(read.Part(p.Keys))}
		s.queue, s.waiting[read.Key] = append(s.queue, load), append(s.waiting[read.Key], load)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	return s
}

// advance starts as many reads as can start. The caller holds the lock.
func (s *keyStream) advance() {
	for len(s.queue) > 0 && s.running < s.readers {
		load := s.queue[0]
		if slices.ContainsFunc(s.placed, func(other *keyLoad) bool { return other.At < load.end && load.At < other.end }) {
			return
		}
		s.queue, s.placed = s.queue[1:], append(s.placed, load)
		s.running++
		go func() {
			key, err := s.keys.disk.read(load.Key, load.Level, s.buffer[load.At/8:load.end/8])
			s.mu.Lock()
			defer s.mu.Unlock()
			load.key, load.err = key, err
			s.running--
			s.advance()
			s.changed.Broadcast()
		}()
	}
}

// Key implements engine.KeySource.
func (s *keyStream) Key(id engine.KeyID) (*engine.Key, error) {
	params, disk := s.keys.params, s.keys.disk
	k := params.SmallestServing(disk.program.Keys, program.KeyOf(id))
	if _, onDisk := disk.records[k]; !onDisk {
		return s.keys.loaded.Key(id)
	}
	if load := s.await(k, id.Level); load != nil {
		return load.key, load.err
	}
	s.usage.DiskBytes += params.Engine.KeyBytes(id)
	return disk.read(k, id.Level, make([]uint64, params.Engine.KeyMemory(id)/8))
}

// await returns the finished read that serves a request, or nil if none ever will.
func (s *keyStream) await(k, level int) *keyLoad {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting[k]) == 0 || s.waiting[k][0].Level < level {
		return nil
	}
	load := s.waiting[k][0]
	for load.key == nil && load.err == nil {
		if s.running == 0 {
			return nil // it waits for a place that only this goroutine could free
		}
		s.changed.Wait()
	}
	if load.lent == 0 {
		s.usage.DiskBytes += s.keys.params.KeyBytes(load.Part(s.keys.disk.program.Keys))
	}
	if load.lent++; load.lent == load.Uses {
		s.waiting[k] = s.waiting[k][1:]
	}
	return load
}

// Return implements engine.KeyLender.
func (s *keyStream) Return(key *engine.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.placed, func(load *keyLoad) bool { return load.key == key })
	if i < 0 {
		return
	}
	if s.placed[i].returned++; s.placed[i].returned == s.placed[i].Uses {
		s.placed = slices.Delete(s.placed, i, i+1)
		s.advance()
	}
}

// close returns once nothing writes to the buffer or reads the file.
func (s *keyStream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.queue = nil; s.running > 0; {
		s.changed.Wait()
	}
}
