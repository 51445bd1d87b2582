package queue

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hecc/hecc/runtime/jobs"
)

// store is an object store of pieces, each of at most jobs.PartBytes. A piece is named by its
// SHA-256 and a random tag, so no write replaces another, and each piece has one owner to delete it.
type store struct {
	q       *Queue
	bucket  string
	objects jetstream.ObjectStore
	stream  jetstream.Stream
}

var (
	hashPattern  = regexp.MustCompile(`^[0-9a-f]{64}$`)
	piecePattern = regexp.MustCompile(`^[0-9a-f]{64}\.[A-Z2-7]{8}$`)
	nuidPattern  = regexp.MustCompile(`^[0-9A-Za-z]{1,64}$`)
)

func (q *Queue) openStore(ctx context.Context, what string) (s *store, err error) {
	s = &store{q: q, bucket: q.name(what)}
	if s.objects, err = q.js.ObjectStore(ctx, s.bucket); err == nil {
		s.stream, err = q.js.Stream(ctx, "OBJ_"+s.bucket)
	}
	return s, err
}

// chunkBytes leaves room for headers under the server's max_payload, which is 1 MiB by default.
func (s *store) chunkBytes() int { return int(min(512<<10, s.q.conn.MaxPayload()/2)) }

func (s *store) put(ctx context.Context, piece []byte) (name string, err error) {
	hash := sha256.Sum256(piece)
	for range 3 {
		var took time.Duration
		err = s.q.persist(ctx, func(ctx context.Context) error {
			name = fmt.Sprintf("%x.%.8s", hash, rand.Text())
			start, options := time.Now(), &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(len(piece), s.chunkBytes()))}
			_, err := s.objects.Put(ctx, jetstream.ObjectMeta{Name: name, Opts: options}, bytes.NewReader(piece))
			took = time.Since(start)
			return checkRoom(err)
		})
		if err != nil || took < jetstream.DefaultPubRetryWait {
			return name, err
		}
		// In that time Put may have sent a chunk again, out of order, and it would still report success.
		if _, err = s.get(ctx, name); !errors.Is(err, ErrDamaged) {
			return name, err
		}
		s.remove(name)
	}
	return "", err
}

// get returns a piece only if it has the hash in its name.
func (s *store) get(ctx context.Context, name string) (piece []byte, err error) {
	// Any replica may answer, and one may lag.
	const lag = 3 * time.Second
	var missed time.Time
	err = s.q.persist(ctx, func(ctx context.Context) (err error) {
		piece, err = s.read(ctx, name)
		if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, jetstream.ErrBadObjectMeta) {
			if missed.IsZero() {
				missed = time.Now()
			} else if time.Since(missed) > lag {
				return damaged("an object is missing")
			}
		}
		return err
	})
	if err == nil && !strings.HasPrefix(name, fmt.Sprintf("%x.", sha256.Sum256(piece))) {
		return nil, damaged("an object does not have the hash that names it")
	}
	return piece, err
}

// read asks for an object's chunks one by one. ObjectStore.Get would have the cluster agree on a
// new consumer each time, would follow links, and would take as many bytes as it is sent.
func (s *store) read(ctx context.Context, name string) ([]byte, error) {
	info, err := s.objects.GetInfo(ctx, name)
	if err != nil {
		return nil, err
	}
	if info.Size > jobs.PartBytes || !nuidPattern.MatchString(info.NUID) {
		return nil, damaged("an object is too large, or has no chunks")
	}
	piece, chunks := make([]byte, 0, info.Size), jetstream.WithGetMsgSubject("$O."+s.bucket+".C."+info.NUID)
	for next := uint64(1); len(piece) < cap(piece); {
		chunk, err := s.stream.GetMsg(ctx, next, chunks)
		if err != nil {
			return nil, err
		}
		if len(chunk.Data) == 0 || len(chunk.Data) > cap(piece)-len(piece) {
			return nil, damaged("an object does not have its stated size")
		}
		piece, next = append(piece, chunk.Data...), chunk.Sequence+1
	}
	return piece, nil
}

// list describes the pieces by their names, and the markers that the first release leaves of those that it deletes.
func (s *store) list(ctx context.Context) (map[string]*jetstream.ObjectInfo, error) {
	prefix := "$O." + s.bucket + ".M."
	subjects, err := s.q.subjects(ctx, s.stream, prefix+">")
	if err != nil {
		return nil, err
	}
	objects := map[string]*jetstream.ObjectInfo{}
	// ObjectStore.List would have the cluster agree on a new consumer.
	for subject := range subjects {
		name, _ := base64.URLEncoding.DecodeString(strings.TrimPrefix(subject, prefix))
		if !piecePattern.Match(name) {
			continue
		}
		err := s.q.persist(ctx, func(ctx context.Context) error {
			info, err := s.objects.GetInfo(ctx, string(name), jetstream.GetObjectInfoShowDeleted())
			if err == nil {
				objects[string(name)] = info
			} else if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrBadObjectMeta) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// delete purges a piece. ObjectStore.Delete would first write a marker, for which a full store has no room.
func (s *store) delete(ctx context.Context, name string) error {
	info, err := s.objects.GetInfo(ctx, name, jetstream.GetObjectInfoShowDeleted())
	if err != nil {
		return err
	}
	if nuidPattern.MatchString(info.NUID) {
		if err := s.stream.Purge(ctx, jetstream.WithPurgeSubject("$O."+s.bucket+".C."+info.NUID)); err != nil {
			return err
		}
	}
	return s.stream.Purge(ctx, jetstream.WithPurgeSubject("$O."+s.bucket+".M."+base64.URLEncoding.EncodeToString([]byte(name))))
}

// remove deletes pieces soon, if it can. They expire in any case.
func (s *store) remove(names ...string) {
	s.q.sweeper.add(func(ctx context.Context) {
		for _, name := range names {
			_ = s.delete(ctx, name)
		}
	})
}

// sweeper runs deletions in the background, so that no job waits for them.
type sweeper struct {
	chores  chan func(context.Context)
	closing chan struct{}
	closed  chan struct{}
	cancel  context.CancelFunc
}

func newSweeper() *sweeper {
	ctx, cancel := context.WithCancel(context.Background())
	s := &sweeper{make(chan func(context.Context), 1024), make(chan struct{}), make(chan struct{}), cancel}
	go func() {
		defer close(s.closed)
		for {
			select {
			case chore := <-s.chores:
				chore(ctx)
			case <-s.closing:
				for len(s.chores) > 0 {
					(<-s.chores)(ctx)
				}
				return
			}
		}
	}()
	return s
}

func (s *sweeper) add(chore func(context.Context)) {
	select {
	case s.chores <- chore:
	default:
	}
}

func (s *sweeper) stop() {
	defer s.cancel()
	defer time.AfterFunc(3*time.Second, s.cancel).Stop()
	close(s.closing)
	<-s.closed
}
