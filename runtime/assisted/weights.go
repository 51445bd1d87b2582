package assisted

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// WriteWeights writes the file that the enclave and the host read: one record of the enclave's
// constants, and then one for each matrix.
func (p *Program) WriteWeights(w io.Writer) error {
	file := wire.NewWriter(w, wire.SplitWeights)
	wire.WriteList(file, p.Constants, func(c Constant) {
		file.Int(len(c.Floats))
		file.Int(len(c.Singles))
		file.Int(len(c.Indices))
		writeNumbers(file, c.Floats)
		writeNumbers(file, c.Singles)
		writeNumbers(file, c.Indices)
	})
	for _, matrix := range p.Matrices {
		if err := file.EndRecord(); err != nil {
			return err
		}
		writeNumbers(file, matrix)
	}
	if err := file.EndRecord(); err != nil {
		return err
	}
	return file.Close()
}

func writeNumbers[T float64 | float32 | int32](file *wire.Writer, numbers []T) {
	var buffer []byte
	for chunk := range slices.Chunk(numbers, 1<<13) {
		buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, chunk) // it takes any slice of numbers
		file.Bytes(buffer)
	}
}
