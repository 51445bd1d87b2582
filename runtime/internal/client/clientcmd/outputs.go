package clientcmd

import (
	"errors"
	"io"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

const outputUsage = results.Usage

func newOutputs(p *runtime.Program, path, idColumn string, others ...cli.Path) (*results.Outputs, error) {
	_, outputs := Signature(p.Spec())
	return results.Prepare(path, outputs, idColumn, others...)
}

// decrypted has an entry for each sample in both lists. A flagged sample's row is nil.
type decrypted struct {
	rows  [][][]float64
	flags []error
}

// decryptAll decrypts one response at a time.
func decryptAll(p *runtime.Program, sk *runtime.SecretKey, next func() (*runtime.Message, error)) (decrypted, error) {
	var all decrypted
	spec := p.Spec()
	for {
		response, err := next()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		var batch decrypted
		if response != nil {
			batch.rows, batch.flags, err = p.DecryptBatch(sk, response)
		} else if err == nil {
			batch.rows, batch.flags, err = spec.UnpackBatch([][][]float64{nil}) // a sample that was refused
		}
		if err != nil {
			return decrypted{}, err
		}
		all.rows, all.flags = append(all.rows, batch.rows...), append(all.flags, batch.flags...)
	}
}
