package clientcmd

import (
	"errors"
	"io"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

const outputUsage = results.Usage

func newOutputs(p *runtime.Program, path string, others ...cli.Path) (*results.Outputs, error) {
	var tensors []samples.Tensor
	for _, out := range p.Spec().Outputs {
		tensors = append(tensors, samples.Tensor{Name: out.Name, Shape: out.Shape, Batched: out.Batched, Integer: out.Integer, Names: out.Names})
	}
	return results.Prepare(path, tensors, others...)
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
