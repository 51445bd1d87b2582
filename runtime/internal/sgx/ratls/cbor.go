package ratls

import "encoding/binary"

// The major types of CBOR that RA-TLS uses.
const (
	cborNumber = 0
	cborBytes  = 2
	cborText   = 3
	cborArray  = 4
	cborMap    = 5
	cborTag    = 6
)

func head(major byte, n int) []byte {
	switch major <<= 5; {
	case n < 24:
		return []byte{major | byte(n)}
	case n < 1<<8:
		return []byte{major | 24, byte(n)}
	case n < 1<<16:
		return binary.BigEndian.AppendUint16([]byte{major | 25}, uint16(n))
	}
	return binary.BigEndian.AppendUint32([]byte{major | 26}, uint32(n))
}

func byteString(b []byte) []byte { return append(head(cborBytes, len(b)), b...) }
func textString(s string) []byte { return append(head(cborText, len(s)), s...) }

// decoder reads items of definite length. After a fault it gives zeros, and done reports it.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) require(ok bool) { d.failed = d.failed || !ok }

func (d *decoder) take(n uint64) []byte {
	if d.require(n <= uint64(len(d.rest))); d.failed {
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) head(major byte) (n uint64) {
	first := d.take(1)
	if d.require(first != nil && first[0]>>5 == major && first[0]&31 < 28); d.failed {
		return 0
	}
	info := first[0] & 31
	if info < 24 {
		return uint64(info)
	}
	for _, b := range d.take(1 << (info - 24)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) expect(major byte, n uint64) { d.require(d.head(major) == n) }
func (d *decoder) bytes() []byte               { return d.take(d.head(cborBytes)) }
func (d *decoder) text() string                { return string(d.take(d.head(cborText))) }
func (d *decoder) done() bool                  { return !d.failed && len(d.rest) == 0 }
