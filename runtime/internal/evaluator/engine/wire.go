package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
)

// residueBytes returns the size of a stored residue, which is little-endian.
func residueBytes(q uint64) int { return (bits.Len64(q) + 7) / 8 }

func (p *Params) polyBytes(primes []int) int64 {
	var size int64
	for _, i := range primes {
		size += int64(residueBytes(p.primes[i]) * p.n())
	}
	return size
}

// KeyBytes returns the size of a written key.
func (p *Params) KeyBytes(id KeyID) int64 {
	return int64(len(seed{})) + int64(p.keyDigits(id))*p.polyBytes(p.chain[id.Level].extended)
}

// CiphertextBytes returns the size of a written ciphertext.
func (p *Params) CiphertextBytes(level int, seeded bool) int64 {
	size := p.polyBytes(p.chain[level].primes)
	if seeded {
		return int64(len(seed{})) + size
	}
	return 2 * size
}

// wordBytes is the room that follows a stored limb, so that its last residue can move as a whole word.
const wordBytes = 8

// limbBuffer holds a stored limb.
type limbBuffer []byte

func (p *Params) newLimbBuffer() limbBuffer { return make(limbBuffer, wordBytes*(p.n()+1)) }

// appendLimb needs the capacity for the limb and wordBytes more.
func appendLimb(dst []byte, limb []uint64, q uint64) []byte {
	at, size := len(dst), residueBytes(q)
	for _, residue := range limb {
		binary.LittleEndian.PutUint64(dst[at:at+wordBytes], residue)
		at += size
	}
	return dst[:at]
}

func (b limbBuffer) read(r io.Reader, limb []uint64, q uint64) error {
	size := residueBytes(q)
	if err := readFull(r, b[:len(limb)*size]); err != nil {
		return err
	}
	mask, largest := ^uint64(0)>>(64-8*size), uint64(0)
	for i := range limb {
		residue := binary.LittleEndian.Uint64(b[i*size:i*size+wordBytes]) & mask
		limb[i], largest = residue, max(largest, residue)
	}
	if largest >= q {
		return fmt.Errorf("it holds the residue %d, which is not below its prime %d", largest, q)
	}
	return nil
}

// readFull is io.ReadFull for data that must be there, so that it never returns io.EOF.
func readFull(r io.Reader, dst []byte) error {
	_, err := io.ReadFull(r, dst)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// WriteCiphertext writes both polynomials or, if seeded, a seed and the first. Only a ciphertext
// that Encrypt made has a seed.
func (p *Params) WriteCiphertext(w io.Writer, ct *Ciphertext, seeded bool) error {
	polys := ct.pair[:]
	if seeded {
		if ct.seed == nil {
			return errors.New("only a fresh ciphertext can be written with a seed")
		}
		if _, err := w.Write(ct.seed[:]); err != nil {
			return err
		}
		polys = polys[:1]
	}
	buffer := p.newLimbBuffer()
	for _, x := range polys {
		for _, i := range ct.basis.primes {
			if _, err := w.Write(appendLimb(buffer[:0], x[i], p.primes[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadCiphertext reads the CiphertextBytes that WriteCiphertext wrote.
func (p *Params) ReadCiphertext(r io.Reader, level int, seeded bool) (*Ciphertext, error) {
	if err := p.checkLevel(level); err != nil {
		return nil, err
	}
	ct := &Ciphertext{basis: p.chain[level], scale: p.Scale(level)}
	if seeded {
		ct.seed = new(seed)
		if err := readFull(r, ct.seed[:]); err != nil {
			return nil, err
		}
	}
	ct.pair = p.newPair(ct.basis.primes)
	buffer := p.newLimbBuffer()
	for c, x := range ct.pair {
		for _, i := range ct.basis.primes {
			if seeded && c == 1 {
				p.uniform(x[i], *ct.seed, 0, i)
			} else if err := buffer.read(r, x[i], p.primes[i]); err != nil {
				p.free(ct.pair[:]...)
				return nil, err
			}
		}
	}
	return ct, nil
}
