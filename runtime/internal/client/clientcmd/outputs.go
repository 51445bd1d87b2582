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

// decryptAll decrypts one response at a time. A flagged sample's row is nil.
func decryptAll(p *runtime.Program, sk *runtime.SecretKey, next func() (*runtime.Message, error)) ([][][]float64, error) {
	var rows [][][]float64
	for {
		response, err := next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		batch := make([][][]float64, 1)
		if response != nil {
			batch, _, err = p.DecryptBatch(sk, response)
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, batch...)
	}
}
