package reread

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

// disk is a file that a test can change or break.
type disk struct {
	content []byte
	err     error
}

func (d *disk) ReadAt(b []byte, offset int64) (int, error) {
	if d.err != nil {
		return 0, d.err
	}
	return bytes.NewReader(d.content).ReadAt(b, offset)
}

func open(t *testing.T, size int) (*File, *disk) {
	t.Helper()
	d := &disk{content: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{1}).Read(d.content)
	f, err := New(d)
	if err != nil {
		t.Fatal(err)
	}
	if first, err := io.ReadAll(f); err != nil || !bytes.Equal(first, d.content) {
		t.Fatalf("the first reading gives %d of %d bytes: %v", len(first), size, err)
	}
	return f, d
}

func TestAFileReadsAgainAsItWas(t *testing.T) {
	for _, size := range []int{0, 1, blockSize, blockSize + 7} {
		f, d := open(t, size)
		if err := iotest.TestReader(io.NewSectionReader(f.Again(), 0, int64(size)), d.content); err != nil {
			t.Errorf("%d bytes: %v", size, err)
		}
		d.content = append(d.content, 1)
		if n, err := f.Again().ReadAt(make([]byte, 1), int64(size)); n != 0 || !errors.Is(err, io.EOF) {
			t.Errorf("%d bytes: an appended byte gives %d, %v", size, n, err)
		}
	}
}

func TestNoChangedByteIsHandedOut(t *testing.T) {
	broken := errors.New("the disk is broken")
	for name, c := range map[string]struct {
		change func(d *disk)
		want   error
	}{
		"flipped":   {func(d *disk) { d.content[2*blockSize-1] ^= 1 }, ErrChanged},
		"moved":     {func(d *disk) { copy(d.content[blockSize:], d.content[:blockSize]) }, ErrChanged},
		"truncated": {func(d *disk) { d.content = d.content[:blockSize+10] }, ErrChanged},
		"broken":    {func(d *disk) { d.err = broken }, broken},
	} {
		f, d := open(t, 3*blockSize)
		c.change(d)
		again := f.Again()
		for range 2 {
			if n, err := again.ReadAt(make([]byte, 4), blockSize); n != 0 || !errors.Is(err, c.want) {
				t.Errorf("%s: got %d bytes and %v, want %v", name, n, err, c.want)
			}
		}
	}
}
