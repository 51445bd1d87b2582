package wire

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(b)
	return b
}

func encode(t testing.TB, kind Kind, records ...[]byte) []byte {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file, kind)
	for _, record := range records {
		w.Bytes(record)
		if err := w.EndRecord(); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil || w.Offset() != int64(file.Len()) {
		t.Fatalf("Close: %v, at offset %d of %d", err, w.Offset(), file.Len())
	}
	return file.Bytes()
}

// skipAll checks a whole file.
func skipAll(file io.Reader, kind Kind) error {
	r, err := NewReader(file, kind)
	if err != nil {
		return err
	}
	for r.Next() {
		_ = r.SkipRecord()
	}
	return r.Close()
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestRecordsReadBackInOrderAndByOffset(t *testing.T) {
	var records [][]byte
	for _, n := range []int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 3 * chunkSize, 7} {
		records = append(records, random(n))
	}
	file := encode(t, Keys, records...)
	stream, err := NewReader(iotest.HalfReader(bytes.NewReader(file)), Keys)
	if err != nil {
		t.Fatal(err)
	}
	offset := int64(PreambleSize)
	for i, want := range records {
		for _, r := range []*Reader{stream, NewReaderAt(bytes.NewReader(file), Keys, offset)} {
			got := make([]byte, len(want))
			r.BeginRecord()
			r.Bytes(got)
			if err := r.EndRecord(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("record %d differs, or: %v", i, err)
			}
		}
		if offset += RecordSize(int64(len(want))); offset != stream.Offset() {
			t.Fatalf("record %d ends at %d, and RecordSize says %d", i, stream.Offset(), offset)
		}
	}
	if err := stream.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestEveryTruncationAndFlippedBitIsNamed(t *testing.T) {
	file := encode(t, Weights, random(40), nil, random(9))
	for n := 1; n < len(file); n++ {
		wantError(t, skipAll(bytes.NewReader(file[:n]), Weights), "truncated")
	}
	for bit := range 8 * len(file) {
		damaged := slices.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		wantError(t, skipAll(bytes.NewReader(damaged), Weights), "corrupt")
	}
}

func TestWrongFilesAreNamed(t *testing.T) {
	newer := order.AppendUint32([]byte(Keys), Keys.version()+1)
	newer = order.AppendUint32(newer, crc32.Checksum(newer, castagnoli))
	pair := encode(t, Keys, []byte("one"), []byte("two"))
	first, second := PreambleSize+int(RecordSize(3)), PreambleSize+2*int(RecordSize(3))
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":    {nil, "empty, and should hold evaluation keys"},
		"secret":   {encode(t, Secret), "holds a secret key, not evaluation keys"},
		"weights":  {encode(t, Weights), "holds weights, not evaluation keys"},
		"foreign":  {[]byte("\x93NUMPY"), "does not hold evaluation keys"},
		"pointer":  {[]byte("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"},
		"newer":    {newer, "upgrade"},
		"trailing": {append(slices.Clone(pair), 0), "bytes follow its end"},
		"swapped":  {slices.Concat(pair[:PreambleSize], pair[first:second], pair[PreambleSize:first], pair[second:]), "corrupt"},
		"dropped":  {slices.Concat(pair[:first], pair[second:]), "corrupt"},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, skipAll(bytes.NewReader(c.file), Keys), c.want) })
	}
}

func firstRecord(t *testing.T, records ...[]byte) *Reader {
	t.Helper()
	r, err := NewReader(bytes.NewReader(encode(t, Keys, records...)), Keys)
	if err != nil {
		t.Fatal(err)
	}
	r.BeginRecord()
	return r
}

func TestRecordsOfTheWrongLengthOrNumber(t *testing.T) {
	r := firstRecord(t, random(5), random(5))
	r.Uint64()
	wantError(t, r.Err(), "ends early")
	r = firstRecord(t, random(5))
	r.Int()
	wantError(t, r.EndRecord(), "too long")
	wantError(t, firstRecord(t).Err(), "missing")
	wantError(t, firstRecord(t, nil, nil).Close(), "too many")
}

func TestFalseCountAllocatesLittle(t *testing.T) {
	r := firstRecord(t, append(order.AppendUint32(nil, math.MaxInt32), random(800)...))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	ReadList(r, r.Uint64)
	runtime.ReadMemStats(&after)
	wantError(t, r.Err(), "ends early")
	if n := after.TotalAlloc - before.TotalAlloc; n > 1<<16 {
		t.Errorf("allocated %d bytes for a record of 804", n)
	}
}

func TestErrorsOfTheMediumPassThrough(t *testing.T) {
	broken := errors.New("broken disk")
	file := encode(t, Keys, random(100))
	for _, n := range []int{0, 20, 60, len(file)} {
		if err := skipAll(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(broken)), Keys); !errors.Is(err, broken) {
			t.Errorf("reading failed after %d bytes, and gave %v", n, err)
		}
	}
	pr, pw := io.Pipe()
	_ = pr.CloseWithError(broken)
	if err := NewWriter(pw, Keys).Close(); !errors.Is(err, broken) {
		t.Errorf("writing failed, and gave %v", err)
	}
}

func TestRecordOverFourGigabytes(t *testing.T) {
	if testing.Short() {
		t.Skip("streams 4 GiB")
	}
	const size = 1<<32 + 1<<20
	pr, pw := io.Pipe()
	defer func() { _ = pr.Close() }()
	go func() {
		w, block := NewWriter(pw, Keys), random(1<<20)
		for range size / len(block) {
			w.Bytes(block)
		}
		_ = w.EndRecord()
		w.Int(-7)
		_ = w.EndRecord()
		_ = pw.CloseWithError(w.Close())
	}()
	r, err := NewReader(pr, Keys)
	if err != nil {
		t.Fatal(err)
	}
	r.BeginRecord()
	if err := r.SkipRecord(); err != nil || r.Offset() != PreambleSize+RecordSize(size) {
		t.Fatalf("stopped at %d: %v", r.Offset(), err)
	}
	r.BeginRecord()
	if got := r.Int(); r.Close() != nil || got != -7 {
		t.Fatalf("the next record holds %d: %v", got, r.Err())
	}
}

// FuzzReader checks that a file has one encoding: what is accepted writes back to the same bytes.
func FuzzReader(f *testing.F) {
	f.Add(encode(f, Keys))
	f.Add(encode(f, Keys, random(3), nil, random(50)))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := NewReader(bytes.NewReader(file), Keys)
		if err != nil {
			return
		}
		var records [][]byte
		for r.Next() {
			record := slices.Clone(r.unread)
			for r.more {
				r.continueRecord()
				record = append(record, r.unread...)
			}
			r.unread = nil
			records = append(records, record)
		}
		if r.Close() == nil && !bytes.Equal(file, encode(t, Keys, records...)) {
			t.Fatal("accepted a file that the writer would not write")
		}
	})
}
