package split

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/assisted/tiling"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/kernel"
)

var errOtherWeights = hint.Add(errors.New("these are not the weights that this program was compiled with"),
	"use the weights.bin from the same compile")

// finishWeights checks that a weights file ends here, and that sum has seen the planned one.
func (s *scheme) finishWeights(file *wire.Reader, sum hash.Hash) error {
	if err := file.Close(); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != s.plan.Weights {
		return errOtherWeights
	}
	return nil
}

// readConstants reads the file's first record. Until the hash is known to be right, only the plan's
// figure for the memory bounds what it may claim.
func readConstants(file *wire.Reader, room int64) ([]assisted.Constant, error) {
	claim := func(size int) int {
		count := file.Int()
		if room -= int64(count) * int64(size); count < 0 || room < 0 {
			return 0
		}
		return count
	}
	file.BeginRecord()
	constants := make([]assisted.Constant, claim(constantOverhead))
	for i := range constants {
		floats, singles, indices := claim(8), claim(4), claim(4)
		constants[i] = assisted.Constant{
			Floats: readNumbers[float64](file, floats), Singles: readNumbers[float32](file, singles), Indices: readNumbers[int32](file, indices),
		}
	}
	if room < 0 && file.Err() == nil {
		return nil, errOtherWeights
	}
	return constants, file.EndRecord()
}

// constantOverhead is the size of an assisted.Constant.
const constantOverhead = 3 * 24

func readNumbers[T float64 | float32 | int32](file *wire.Reader, count int) []T {
	if count == 0 {
		return nil
	}
	const atOnce = 1 << 13
	numbers := make([]T, count)
	buffer := make([]byte, binary.Size(numbers[:min(count, atOnce)]))
	for chunk := range slices.Chunk(numbers, atOnce) {
		file.Bytes(buffer[:binary.Size(chunk)])
		_, _ = binary.Decode(buffer, binary.LittleEndian, chunk) // the buffer is long enough
	}
	return numbers
}

// readMatrix reads the next record. It passes on each output's weights as residues, padded for the
// kernels, with the number of its block among those of all groups and its place in that block.
func (s *scheme) readMatrix(ctx context.Context, file *wire.Reader, t *tiling.Tiling, visit func(block, r int, row []uint64)) error {
	stored, row := make([]byte, 4*t.RowLength), make([]uint64, paddedRow(t))
	file.BeginRecord()
	for output := range t.Groups * t.Outputs {
		file.Bytes(stored)
		if err := errors.Join(file.Err(), ctx.Err()); err != nil {
			return err
		}
		for c := range t.RowLength {
			row[c] = residue(int64(int32(binary.LittleEndian.Uint32(stored[4*c:]))), s.Q)
		}
		group, o := output/t.Outputs, output%t.Outputs
		visit(group*t.OutBlocks+o/t.Packing.Outputs, o%t.Packing.Outputs, row)
	}
	return file.EndRecord()
}

// widest is a length that every set of vector kernels takes.
const widest = 4 * kernel.Block

func paddedRow(t *tiling.Tiling) int { return (t.RowLength + widest - 1) / widest * widest }

// blockSize returns the number of outputs in a block: the last of a group may be short.
func blockSize(t *tiling.Tiling, block int) int {
	return min(t.Packing.Outputs, t.Outputs-block%t.OutBlocks*t.Packing.Outputs)
}

// hashedFile hashes what is read of a file. A reader that does not go in order gets the wrong sum.
type hashedFile struct {
	io.ReaderAt
	sum hash.Hash
}

func (f hashedFile) ReadAt(b []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(b, offset)
	f.sum.Write(b[:n])
	return n, err
}
