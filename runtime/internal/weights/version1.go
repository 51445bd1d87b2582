package weights

import (
	"context"

	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// The tags of the records in version 1.
const (
	oldLinearMap = iota + 1
	oldPolynomial
	oldLongMap
)

// readVersion1 parses all of a file, since its maps share patterns with those before them. It checks the
// format alone, and takes no more memory than a few times the bytes that arrive.
func readVersion1(ctx context.Context, file *wire.Reader) ([]source, error) {
	in := version1Reader{Reader: file}
	var sources []source
	for in.Next() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch tag := in.Int(); tag {
		case oldLinearMap:
			sources = append(sources, held(in.linearMap()))
		case oldLongMap:
			lanes, block, window, radix, m := in.Int(), in.Int(), in.Int(), in.Int(), in.linearMap()
			m.Lanes, m.Block, m.Window, m.Radix = lanes, block, window, radix
			sources = append(sources, held(m))
		case oldPolynomial:
			sources = append(sources, held(&Polynomial{Level: in.Int(), Coefficients: wire.ReadList(file, in.Float64)}))
		default:
			in.Corrupt("constant %d has the unknown kind %d", len(sources), tag)
		}
	}
	return sources, in.Close()
}

type version1Reader struct {
	*wire.Reader
	patterns [][]int32
}

func (r *version1Reader) linearMap() *LinearMap {
	m := &LinearMap{Level: r.Int(), Width: r.Int(), Period: r.Int(), Count: r.Int()}
	m.Diagonals = wire.ReadList(r.Reader, func() Diagonal {
		return Diagonal{Out: r.Int(), In: r.Int(), Giant: r.Int(), Baby: r.Int(), Values: r.vector()}
	})
	m.Bias = wire.ReadList(r.Reader, r.vector)
	return m
}

func (r *version1Reader) vector() Vector {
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
