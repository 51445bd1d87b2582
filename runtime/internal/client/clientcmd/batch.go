package clientcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/cli"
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
		if err != nil {
			return fmt.Errorf("%s: %w", nameSamples(first, len(batch)), err)
		}
		first += len(batch)
	}
	return nil
}

func nameSamples(first, count int) string {
	if count == 1 {
		return fmt.Sprintf("sample %d", first)
	}
	return fmt.Sprintf("samples %d to %d", first, first+count-1)
}

// refusals counts the samples that encryptAll has flagged.
type refusals struct {
	seen, count int
	first       string
}

func (r *refusals) note(flags []error) {
	for _, flag := range flags {
		if r.seen++; flag == nil {
			continue
		}
		if r.count++; r.count == 1 {
			reason, _, _ := strings.Cut(flag.Error(), "\n")
			r.first = fmt.Sprintf("sample %d, %s", r.seen, reason)
		}
	}
}

func (r *refusals) report() error {
	if r.count == 0 {
		return nil
	}
	return cli.Flagged(hint.Add(fmt.Errorf("left %d of %s unencrypted, to be flagged in the output; the first is %s",
		r.count, cli.Samples(r.seen), r.first), results.CalibrateHint).Error())
}
