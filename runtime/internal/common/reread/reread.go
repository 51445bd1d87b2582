// Package reread reads a file again from a disk that is not trusted. The first reading leaves in
// memory a MAC of each block, and later ones hand out no byte of a block that has changed.
package reread

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// blockSize lets a block be checked and consumed while it is in the cache.
const blockSize = 256 << 10

// ErrChanged says that a file differs from what was first read.
var ErrChanged = errors.New("the file has changed since it was opened")

// File is read once through Read, and then any number of times, concurrently, through Again.
type File struct {
	disk io.ReaderAt
	// gmac is AES-GCM without a plaintext, under a key that never leaves the process.
	gmac cipher.AEAD
	tags [][16]byte
	size int64

	buffer, unread []byte
	err            error
}

// New returns a file of which nothing is read yet.
func New(disk io.ReaderAt) (*File, error) {
	var key [32]byte
	_, _ = rand.Read(key[:]) // it ends the program rather than fail
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	gmac, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	return &File{disk: disk, gmac: gmac, buffer: make([]byte, blockSize)}, nil
}

func nonce(block int64) []byte {
	return binary.LittleEndian.AppendUint64(make([]byte, 4, 12), uint64(block))
}

// Read reads the file in order, and takes each MAC of the very bytes that it hands out.
func (f *File) Read(b []byte) (int, error) {
	if len(f.unread) == 0 && f.err == nil {
		var n int
		if n, f.err = f.disk.ReadAt(f.buffer, f.size); n < blockSize && f.err == nil {
			f.err = io.ErrNoProgress
		}
		f.unread, f.size = f.buffer[:n], f.size+int64(n)
		f.tags = append(f.tags, [16]byte(f.gmac.Seal(nil, nonce(int64(len(f.tags))), nil, f.unread)))
	}
	if len(f.unread) == 0 {
		f.buffer, f.unread = nil, nil
		return 0, f.err
	}
	n := copy(b, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// Again returns a reader of what Read has read, for one goroutine. It keeps its last block.
func (f *File) Again() io.ReaderAt {
	return &rereader{file: f, buffer: make([]byte, min(blockSize, f.size))}
}

type rereader struct {
	file   *File
	buffer []byte
	// checked is the content of a block, or nil.
	checked []byte
	block   int64
}

func (r *rereader) ReadAt(b []byte, offset int64) (n int, err error) {
	for n < len(b) {
		at := offset + int64(n)
		if at < 0 || at >= r.file.size {
			return n, io.EOF
		}
		if r.checked == nil || r.block != at/blockSize {
			if err := r.load(at / blockSize); err != nil {
				return n, err
			}
		}
		n += copy(b[n:], r.checked[at%blockSize:])
	}
	return n, nil
}

func (r *rereader) load(block int64) error {
	f, start := r.file, block*blockSize
	content := r.buffer[:min(blockSize, f.size-start)]
	r.checked = nil
	if n, err := f.disk.ReadAt(content, start); n < len(content) {
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return fmt.Errorf("%w: it is shorter than its %d bytes", ErrChanged, f.size)
	}
	if _, err := f.gmac.Open(nil, nonce(block), f.tags[block][:], content); err != nil {
		return fmt.Errorf("%w: it differs between bytes %d and %d", ErrChanged, start, start+int64(len(content)))
	}
	r.checked, r.block = content, block
	return nil
}
