package sealed

import (
	"crypto/cipher"
	"errors"
	"io"
	"sync"
)

type reader struct {
	r      io.Reader
	aead   cipher.AEAD
	index  int64
	buffer []byte
	unread []byte
	err    error
}

// NewReader decrypts r. It hands out no byte before its chunk has been authenticated, and gives
// io.EOF only at the true end. The first error sticks.
func NewReader(r io.Reader, k *Key) (io.Reader, error) {
	aead, err := readHeader(r, k)
	if err != nil {
		return nil, err
	}
	return &reader{r: r, aead: aead, buffer: make([]byte, storedSize)}, nil
}

func (r *reader) nextChunk() error {
	n, err := fill(r.r, r.buffer)
	if err != nil {
		return err
	}
	if r.unread, err = openChunk(r.aead, r.index, r.buffer[:n]); err == nil && n < storedSize {
		return io.EOF
	}
	r.index++
	return err
}

func (r *reader) Read(b []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.err = r.nextChunk()
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(b, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

type readerAt struct {
	file   *io.SectionReader
	aead   cipher.AEAD
	recent sync.Pool // of *chunk, so that small reads in a row decrypt once
}

type chunk struct {
	index  int64
	plain  []byte // nil when nothing is loaded
	buffer [storedSize]byte
}

// NewReaderAt decrypts any part of a file of size bytes, and is safe for concurrent use of ReadAt.
// It authenticates the file's length now, and each chunk whenever it is loaded.
func NewReaderAt(r io.ReaderAt, size int64, k *Key) (*io.SectionReader, error) {
	in := &readerAt{file: io.NewSectionReader(r, 0, size)}
	in.recent.New = func() any { return new(chunk) }
	var err error
	if in.aead, err = readHeader(in.file, k); err != nil {
		return nil, err
	}
	last := new(chunk)
	if err := in.load(last, (size-headerSize)/storedSize); err != nil {
		return nil, err
	}
	return io.NewSectionReader(in, 0, last.index*chunkSize+int64(len(last.plain))), nil
}

func (r *readerAt) load(c *chunk, index int64) error {
	if c.plain != nil && c.index == index {
		return nil
	}
	c.index, c.plain = index, nil
	offset := headerSize + index*storedSize
	stored := c.buffer[:min(storedSize, r.file.Size()-offset)]
	n, err := r.file.ReadAt(stored, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if n < len(stored) {
		return tampered("the chunk at byte %d is incomplete", offset)
	}
	c.plain, err = openChunk(r.aead, index, stored)
	return err
}

// ReadAt relies on the enclosing SectionReader to keep reads within the content.
func (r *readerAt) ReadAt(b []byte, offset int64) (int, error) {
	c := r.recent.Get().(*chunk)
	defer r.recent.Put(c)
	read := 0
	for read < len(b) {
		at := offset + int64(read)
		if err := r.load(c, at/chunkSize); err != nil {
			return read, err
		}
		read += copy(b[read:], c.plain[at%chunkSize:])
	}
	return read, nil
}
