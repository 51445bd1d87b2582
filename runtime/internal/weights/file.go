package weights

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/reread"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/weights/compact"
)

// Open loads what Write wrote, one constant at a time, once all of the file has matched the hash. The maps
// that the memory plan leaves for each evaluation stay in the file.
func Open(ctx context.Context, p *program.Program, disk io.ReaderAt, sha256Hex string) (*Encoded, error) {
	checked, err := reread.New(disk)
	if err != nil {
		return nil, err
	}
	return load(ctx, p, checked, checked.Again, sha256Hex)
}

// Read is Open for a stream, whose bytes it holds in place of a file.
func Read(ctx context.Context, p *program.Program, r io.Reader, sha256Hex string) (*Encoded, error) {
	var start bytes.Buffer
	in, err := wire.NewReader(io.TeeReader(r, &start), wire.Weights)
	if err != nil {
		return nil, err
	}
	if r = io.MultiReader(&start, r); in.Version() == 1 {
		return load(ctx, p, r, nil, sha256Hex)
	}
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return load(ctx, p, bytes.NewReader(content), func() io.ReaderAt { return bytes.NewReader(content) }, sha256Hex)
}

// load reads a file through first, and then its records through again, unless it has version 1.
func load(ctx context.Context, p *program.Program, first io.Reader, again func() io.ReaderAt, sha256Hex string) (*Encoded, error) {
	hash := sha256.New()
	in, err := wire.NewReader(io.TeeReader(first, hash), wire.Weights)
	if err != nil {
		return nil, err
	}
	scan := (&file{again: again, plan: &p.Memory}).index
	if in.Version() == 1 {
		scan = readVersion1
	}
	sources, err := scan(ctx, in)
	if err != nil {
		return nil, err
	}
	if found := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(found, sha256Hex) {
		return nil, hint.Add(fmt.Errorf("these are not the weights that this program was compiled with (their SHA-256 begins %s, not %s)",
			program.ShortID(found), program.ShortID(sha256Hex)),
			"use the weights.bin that hecc compile wrote together with this server")
	}
	return encode(ctx, p, sources)
}

// file expands any one constant of a weights file. It is safe for concurrent use once it has its index.
type file struct {
	again func() io.ReaderAt
	plan  *program.MemoryPlan
	// tensors has the offsets of their records.
	tensors []int64
	// garbage counts the bytes expanded since the last collection.
	garbage atomic.Int64
}

// index notes where each record begins, and expands none.
func (f *file) index(ctx context.Context, in *wire.Reader) ([]source, error) {
	var sources []source
	for {
		offset := in.Offset()
		if !in.Next() {
			return sources, in.Close()
		}
		switch tag := in.Int(); tag {
		case tagTensor:
			f.tensors = append(f.tensors, offset)
		case tagLinearMap, tagDetouredMap, tagPolynomial:
			sources = append(sources, func() (Constant, error) { return f.constant(offset) })
		default:
			in.Corrupt("constant %d has the unknown kind %d", len(sources), tag)
		}
		if err := cmp.Or(in.SkipRecord(), ctx.Err()); err != nil {
			return nil, err
		}
	}
}

func (f *file) constant(offset int64) (Constant, error) {
	f.collect()
	room := cmp.Or(f.plan.Budget, math.MaxInt64)
	disk, r := f.again(), &compact.Reader{Room: room}
	defer func() { f.garbage.Add(room - r.Room) }()
	begin := func(offset int64) (tag int) {
		r.Reader = wire.NewReaderAt(disk, wire.Weights, offset)
		r.BeginRecord()
		return r.Reader.Int()
	}
	c, tensors := expandConstant(r, begin(offset), len(f.tensors))
	expanded := map[int][]float64{}
	for term, tensor := range tensors {
		if err := r.EndRecord(); err != nil {
			return nil, err
		}
		if expanded[tensor] == nil {
			begin(f.tensors[tensor])
			expanded[tensor] = compact.ReadNumbers(r)
		}
		c.(*LinearMap).Terms[term].Matrix.Weights = expanded[tensor]
	}
	return c, r.EndRecord()
}

// collect frees the maps that were expanded before, if they crowd the plan's room for garbage. Left to
// itself, the collector would start only after the next map had been allocated beside them.
func (f *file) collect() {
	if f.plan.Process > 0 && f.garbage.Load() > f.plan.Process/8 {
		f.garbage.Store(0)
		runtime.GC()
	}
}
