package clientcmd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hecc/hecc/runtime"
)

// encryptAll encrypts the rows a batch at a time, and gives each request to send with its samples'
// flags. A sample whose whole batch is refused has a nil request of its own, which keeps its row.
func encryptAll(p *runtime.Program, sk *runtime.SecretKey, rows [][][]float64, send func(*runtime.Message, []error) error) error {
	spec, first := p.Spec(), 1
	for batch := range slices.Chunk(rows, spec.BatchSize()) {
		request, flags, err := p.EncryptBatch(sk, batch)
		if errors.Is(err, runtime.ErrOutOfRange) {
			err = nil
			for b := 0; b < len(flags) && err == nil; b++ {
				err = send(nil, flags[b:b+1])
			}
		} else if err == nil {
			err = send(request, flags)
		}
		switch {
		case err == nil:
			first += len(batch)
		case len(batch) == 1:
			return fmt.Errorf("sample %d: %w", first, err)
		default:
			return fmt.Errorf("samples %d to %d: %w", first, first+len(batch)-1, err)
		}
	}
	return nil
}
