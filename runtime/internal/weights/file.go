package weights

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/stencil"
)

// The tags of the weights file's records.
const (
	tagLinearMap = iota + 1
	tagPolynomial
	tagLongMap
	tagTermMap
)

// Write writes a weights file and returns its SHA-256 in hexadecimal. Equal constants give
// equal bytes.
func Write(w io.Writer, constants []Constant) (string, error) {
	hash := sha256.New()
	out := weightsWriter{
		Writer:    wire.NewWriter(io.MultiWriter(w, hash), wire.Weights),
		byAddress: map[patternAddress]int{},
		byContent: map[[sha256.Size]byte]int{},
	}
	for i, constant := range constants {
		if isNil(constant) {
			return "", fmt.Errorf("constant %d is nil", i)
		}
		switch c := constant.(type) {
		case *LinearMap:
			if long := [...]int{c.Lanes, c.Block, c.Window, c.Radix}; long == [len(long)]int{} && len(c.Terms) == 0 {
				out.Int(tagLinearMap)
			} else {
				if len(c.Terms) == 0 {
					out.Int(tagLongMap)
				} else {
					out.Int(tagTermMap)
					wire.WriteList(out.Writer, c.Terms, out.term)
				}
				for _, field := range long {
					out.Int(field)
				}
			}
			out.linearMap(c)
		case *Polynomial:
			out.Int(tagPolynomial)
			out.Int(c.Level)
			wire.WriteList(out.Writer, c.Coefficients, out.Float64)
		}
		if err := out.EndRecord(); err != nil {
			return "", err
		}
	}
	if err := out.Close(); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func isNil(c Constant) bool {
	return c == nil || c == (*LinearMap)(nil) || c == (*Polynomial)(nil)
}

// patternAddress identifies a non-empty Vector.Index without reading it.
type patternAddress struct {
	first  *int32
	length int
}

func addressOf(index []int32) patternAddress { return patternAddress{&index[0], len(index)} }

// weightsWriter numbers the distinct patterns from 1, in the order of their first use.
type weightsWriter struct {
	*wire.Writer
	byAddress map[patternAddress]int
	byContent map[[sha256.Size]byte]int
}

func (w *weightsWriter) linearMap(m *LinearMap) {
	for _, field := range []int{m.Level, m.Width, m.Period, m.Count} {
		w.Int(field)
	}
	wire.WriteList(w.Writer, m.Diagonals, func(d Diagonal) {
		for _, field := range []int{d.Out, d.In, d.Giant, d.Baby} {
			w.Int(field)
		}
		w.vector(d.Values)
	})
	wire.WriteList(w.Writer, m.Bias, w.vector)
}

func (w *weightsWriter) term(t stencil.Term) {
	w.Int(t.First)
	w.Int(t.Period)
	for _, s := range []*stencil.Side{&t.Matrix.Rows, &t.Matrix.Columns, &t.Matrix.Taps} {
		wire.WriteList(w.Writer, s.Keys, func(key int64) { w.Uint64(uint64(key)) })
		wire.WriteList(w.Writer, s.Offsets, func(offset int32) { w.Int(int(offset)) })
		wire.WriteList(w.Writer, s.Factors, w.Float64)
	}
	wire.WriteList(w.Writer, t.Matrix.Weights, w.Float64)
}

func (w *weightsWriter) vector(v Vector) {
	if v.Len() == 0 {
		v = Vector{}
	}
	wire.WriteList(w.Writer, v.Values, w.Float64)
	if v.Index == nil {
		w.Int(0)
		return
	}
	known := len(w.byContent)
	number := w.patternNumber(v.Index)
	w.Int(number)
	if number > known {
		wire.WriteList(w.Writer, v.Index, func(i int32) { w.Int(int(i)) })
	}
}

func (w *weightsWriter) patternNumber(index []int32) int {
	address := addressOf(index)
	if w.byAddress[address] == 0 {
		content := make([]byte, 0, 4*len(index))
		for _, i := range index {
			content = binary.LittleEndian.AppendUint32(content, uint32(i))
		}
		digest := sha256.Sum256(content)
		if w.byContent[digest] == 0 {
			w.byContent[digest] = len(w.byContent) + 1
		}
		w.byAddress[address] = w.byContent[digest]
	}
	return w.byAddress[address]
}

// readConstants parses a weights file and returns its SHA-256. It checks the format alone.
func readConstants(ctx context.Context, r io.Reader) ([]Constant, string, error) {
	hash := sha256.New()
	file, err := wire.NewReader(io.TeeReader(r, hash), wire.Weights)
	if err != nil {
		return nil, "", err
	}
	in := weightsReader{Reader: file}
	var constants []Constant
	for in.Next() {
		if err := ctx.Err(); err != nil {
			return nil, "", err
		}
		switch tag := in.Int(); tag {
		case tagLinearMap:
			constants = append(constants, in.linearMap())
		case tagLongMap, tagTermMap:
			var terms []stencil.Term
			if tag == tagTermMap {
				terms = wire.ReadList(file, in.term)
			}
			lanes, block, window, radix, m := in.Int(), in.Int(), in.Int(), in.Int(), in.linearMap()
			m.Lanes, m.Block, m.Window, m.Radix, m.Terms = lanes, block, window, radix, terms
			constants = append(constants, m)
		case tagPolynomial:
			constants = append(constants, &Polynomial{Level: in.Int(), Coefficients: wire.ReadList(file, in.Float64)})
		default:
			in.Corrupt("constant %d has the unknown kind %d", len(constants), tag)
		}
	}
	if err := in.Close(); err != nil {
		return nil, "", err
	}
	return constants, hex.EncodeToString(hash.Sum(nil)), nil
}

type weightsReader struct {
	*wire.Reader
	patterns [][]int32
}

func (r *weightsReader) linearMap() *LinearMap {
	m := &LinearMap{Level: r.Int(), Width: r.Int(), Period: r.Int(), Count: r.Int()}
	m.Diagonals = wire.ReadList(r.Reader, func() Diagonal {
		return Diagonal{Out: r.Int(), In: r.Int(), Giant: r.Int(), Baby: r.Int(), Values: r.vector()}
	})
	m.Bias = wire.ReadList(r.Reader, r.vector)
	return m
}

func (r *weightsReader) term() stencil.Term {
	t := stencil.Term{First: r.Int(), Period: r.Int(), Matrix: &stencil.Matrix{}}
	for _, s := range []*stencil.Side{&t.Matrix.Rows, &t.Matrix.Columns, &t.Matrix.Taps} {
		s.Keys = wire.ReadList(r.Reader, func() int64 { return int64(r.Uint64()) })
		s.Offsets = wire.ReadList(r.Reader, func() int32 { return int32(r.Int()) })
		s.Factors = wire.ReadList(r.Reader, r.Float64)
	}
	t.Matrix.Weights = wire.ReadList(r.Reader, r.Float64)
	return t
}

func (r *weightsReader) vector() Vector {
	v := Vector{Values: wire.ReadList(r.Reader, r.Float64)}
	number := r.Int()
	if number == len(r.patterns)+1 {
		r.patterns = append(r.patterns, wire.ReadList(r.Reader, func() int32 { return int32(r.Int()) }))
	}
	if number < 0 || number > len(r.patterns) {
		r.Corrupt("it uses pattern %d before defining it", number)
	} else if number > 0 {
		v.Index = r.patterns[number-1]
	}
	return v
}
