package jobstore

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/jobs"
)

// docs/internals/formats.md has the layout of the two kinds of file.
const (
	queuedSuffix  = "queued"
	endedSuffix   = "ended"
	fetchedSuffix = "fetched"
	refDigits     = 32
	// Each system call leaves the enclave, so reads are not small.
	readSize = 64 << 10
)

var errDamaged = route.Refuse(http.StatusInternalServerError, route.Tampered,
	"the job was changed on the server's disk, or its owner has replaced the key of the weights\n  hint: if you still trust its host, submit it again")

// damaged blames the file for any error but one of the system's, such as a lack of descriptors.
func damaged(err error) error {
	if errors.As(err, new(*fs.PathError)) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w (%w)", errDamaged, err)
}

func (s *Store) queuedPath(ref jobs.Ref, tries int) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s.%d.%s", ref, tries, queuedSuffix))
}

func (s *Store) endedPath(ref jobs.Ref) string {
	return filepath.Join(s.dir, ref.String()+"."+endedSuffix)
}

// markPath is that of an empty file which says that a job has been fetched.
func (s *Store) markPath(ref jobs.Ref) string {
	return filepath.Join(s.dir, ref.String()+"."+fetchedSuffix)
}

func (s *Store) mac(j *job) [sha256.Size]byte {
	return s.config.Vouch(fmt.Sprintf("hecc job v1 %s %s %s", j.ref, j.keys, j.input))
}

// writeQueued follows the header with the request, which has a framing of its own.
func (s *Store) writeQueued(w io.Writer, j *job, request io.Reader) error {
	disk := bufio.NewWriterSize(w, readSize)
	out, mac := wire.NewWriter(disk, wire.Job), s.mac(j)
	out.Uint64(j.sequence)
	out.Bytes(slices.Concat(j.keys[:], j.input[:], mac[:]))
	if err := out.EndRecord(); err != nil {
		return err
	}
	// Hiding ReadFrom keeps the writes large.
	if _, err := io.Copy(struct{ io.Writer }{disk}, request); err != nil {
		return err
	}
	return disk.Flush()
}

// readQueued fills in a job from the header of its file, and reads no further.
func readQueued(r io.Reader, j *job) (mac [sha256.Size]byte, err error) {
	in, err := wire.NewReader(r, wire.Job)
	if err != nil {
		return mac, err
	}
	in.BeginRecord()
	j.sequence = in.Uint64()
	in.Bytes(j.keys[:])
	in.Bytes(j.input[:])
	in.Bytes(mac[:])
	return mac, in.EndRecord()
}

func (s *Store) readRequest(path string, j *job) ([]byte, error) {
	request := bytes.NewBuffer(make([]byte, 0, s.config.RequestBytes+bytes.MinRead))
	err := reading(path, func(file io.Reader) error {
		mac, err := readQueued(file, new(job))
		if err != nil {
			return err
		}
		if _, err := request.ReadFrom(io.LimitReader(file, s.config.RequestBytes)); err != nil {
			return err
		}
		if want := s.mac(j); !hmac.Equal(mac[:], want[:]) || sha256.Sum256(request.Bytes()) != j.input {
			return errors.New("it is not a request that this server accepted")
		}
		return nil
	})
	if err != nil {
		return nil, damaged(err)
	}
	return request.Bytes(), nil
}

func reading(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(read(file), file.Close())
}

// outcome is the header of an ended job's file.
type outcome struct {
	keys, input  protocol.Digest
	tries        int
	ended        time.Time
	failure      *jobs.Error
	bytes        int64
	receiptBytes int
}

func (o outcome) write(w io.Writer, answer []byte) error {
	disk := bufio.NewWriterSize(w, 4*readSize)
	out, failure := wire.NewWriter(disk, wire.EndedJob), cmp.Or(o.failure, &jobs.Error{})
	out.Bytes(slices.Concat(o.keys[:], o.input[:]))
	out.Int(o.tries)
	out.Uint64(uint64(o.ended.UnixNano()))
	out.Text(failure.Code)
	out.Text(failure.Message)
	out.Uint64(uint64(o.bytes))
	out.Int(o.receiptBytes)
	_ = out.EndRecord() // the first error sticks
	out.Bytes(answer)
	return cmp.Or(out.EndRecord(), out.Close(), disk.Flush())
}

// readOutcome returns a reader that is at the start of the answer.
func readOutcome(r io.Reader) (o outcome, in *wire.Reader, err error) {
	if in, err = wire.NewReader(r, wire.EndedJob); err != nil {
		return o, nil, err
	}
	in.BeginRecord()
	in.Bytes(o.keys[:])
	in.Bytes(o.input[:])
	o.tries, o.ended = in.Int(), time.Unix(0, int64(in.Uint64()))
	if code, message := in.Text(route.MaxJSON), in.Text(route.MaxJSON); code != "" {
		o.failure = &jobs.Error{Code: code, Message: message}
	}
	if o.bytes, o.receiptBytes = int64(in.Uint64()), in.Int(); o.receiptBytes < 0 || int64(o.receiptBytes) > o.bytes {
		in.Corrupt("its lengths do not add up")
	}
	return o, in, in.EndRecord()
}

// openAnswer checks the whole file first, because a refusal cannot follow half an answer.
func openAnswer(file io.ReaderAt) (outcome, io.Reader, error) {
	begin := func() (outcome, *wire.Reader, error) {
		o, in, err := readOutcome(bufio.NewReaderSize(io.NewSectionReader(file, 0, math.MaxInt64), readSize))
		if err == nil {
			in.BeginRecord()
		}
		return o, in, err
	}
	o, in, err := begin()
	if err != nil {
		return o, nil, err
	}
	if _, err := io.CopyN(io.Discard, in, o.bytes); err != nil {
		return o, nil, err
	}
	if err := in.Close(); err != nil {
		return o, nil, err
	}
	return begin()
}

// recover reads the headers of a folder's files. A damaged one fails its job, and never the start.
func (s *Store) recover(files []string) error {
	var queued []*job
	var marked []jobs.Ref
	for _, file := range files {
		parts := strings.Split(file, ".")
		if len(parts) < 3 || !route.IsHex(parts[0], refDigits) || !route.IsHex(parts[1], refDigits) {
			continue
		}
		j, path := &job{ref: jobs.Ref{Owner: parts[0], ID: parts[1]}, over: make(chan struct{})}, filepath.Join(s.dir, file)
		switch j.tries, _ = strconv.Atoi(parts[2]); path {
		case s.endedPath(j.ref):
			recoverEnded(path, j)
			// Tokens are not stored, so until it goes a job counts against its keys.
			j.client = j.keys.String()
			s.add(j)
		case s.markPath(j.ref):
			marked = append(marked, j.ref)
		case s.queuedPath(j.ref, j.tries):
			// Begin finds any damage again.
			_ = reading(path, func(file io.Reader) error { _, err := readQueued(file, j); return err })
			queued = append(queued, j)
		}
	}
	for _, ref := range marked {
		if j := s.jobs[ref]; j != nil {
			j.isMarked = true
			s.noteFetched(j)
		} else if err := atomicfile.Remove(s.markPath(ref)); err != nil {
			return err
		}
	}
	slices.SortFunc(queued, func(a, b *job) int { return cmp.Compare(a.sequence, b.sequence) })
	for _, j := range queued {
		if s.sequence = j.sequence; s.jobs[j.ref] == nil {
			j.client = j.keys.String()
			j.releaseKeys, _ = s.config.HoldKeys(j.keys) // a job without its keys fails in its turn
			s.add(j)
		} else if err := atomicfile.Remove(s.queuedPath(j.ref, j.tries)); err != nil {
			return err
		}
	}
	return nil
}

func recoverEnded(path string, j *job) {
	var o outcome
	now := time.Now()
	if err := reading(path, func(file io.Reader) (err error) { o, _, err = readOutcome(file); return err }); err != nil {
		o = outcome{ended: now, failure: errDamaged}
	}
	if o.ended.After(now) {
		o.ended = now
	}
	// No client can be waiting on this process for it.
	j.collected = true
	j.take(o)
}
