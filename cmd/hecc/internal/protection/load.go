package protection

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hecc/hecc/internal/run"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/remote"
)

// client has keys of its own, and one request that it sends again and again.
type client struct {
	keys    *os.File
	request *runtime.Message
}

// caller is a client of one server.
type caller struct {
	connection *remote.Connection
	request    *runtime.Message
}

func (s *site) newClient(ctx context.Context, number int) (*client, error) {
	secret, err := s.program.NewSecretKey()
	if err != nil {
		return nil, err
	}
	c := &client{}
	if c.request, err = s.program.Encrypt(secret, run.AnySample(s.program.Spec())); err != nil {
		return nil, err
	}
	if c.keys, err = os.Create(s.path(fmt.Sprint("keys-", number))); err != nil {
		return nil, err
	}
	if err := s.program.WriteKeys(ctx, c.keys, secret); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *client) close() { _ = c.keys.Close() }

func elements(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

// compareAnswers checks that both sides give the same ciphertext, and returns the sizes.
func (s *site) compareAnswers(ctx context.Context, both Pair[*server]) (e Expansion, err error) {
	request := both.On.callers[0].request
	off, _, offErr := both.Off.callers[0].connection.Evaluate(ctx, request)
	on, receipt, onErr := both.On.callers[0].connection.Evaluate(ctx, request)
	if err := errors.Join(offErr, onErr); err != nil {
		return e, err
	}
	var files [3]bytes.Buffer
	for i, m := range []*runtime.Message{request, off, on} {
		w := s.program.NewMessageWriter(&files[i])
		if err := errors.Join(w.Write(m), w.Close()); err != nil {
			return e, err
		}
	}
	if !bytes.Equal(files[1].Bytes(), files[2].Bytes()) {
		return e, errors.New("the server answers differently with protection than without")
	}
	signed, err := receipt.MarshalBinary()
	e = Expansion{RequestBytes: files[0].Len(), ResponseBytes: files[1].Len(), ReceiptBytes: len(signed)}
	batch := max(s.program.Spec().Batch, 1)
	for _, in := range s.program.Spec().Inputs {
		e.InputBytes += 4 * batch * elements(in.Shape)
	}
	for _, out := range s.program.Spec().Outputs {
		e.OutputBytes += 4 * batch * elements(out.Shape)
	}
	e.Request, e.Response = float64(e.RequestBytes)/float64(e.InputBytes), float64(e.ResponseBytes)/float64(e.OutputBytes)
	return e, err
}

// tally adds up turns of one side.
type tally struct {
	latencies []float64
	elapsed   time.Duration
}

// drive has each caller ask at least once, and again for as long as the duration lasts.
func (t *tally) drive(ctx context.Context, callers []caller, duration time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	var mu sync.Mutex
	start := time.Now()
	for _, c := range callers {
		group.Go(func() error {
			for first := true; first || time.Since(start) < duration; first = false {
				sent := time.Now()
				if _, _, err := c.connection.Evaluate(ctx, c.request); err != nil {
					return err
				}
				mu.Lock()
				t.latencies = append(t.latencies, time.Since(sent).Seconds())
				mu.Unlock()
			}
			return nil
		})
	}
	err := group.Wait()
	t.elapsed += time.Since(start)
	return err
}

func (t *tally) add(other tally) {
	t.latencies, t.elapsed = append(t.latencies, other.latencies...), t.elapsed+other.elapsed
}

func (t *tally) perSecond() float64 { return float64(len(t.latencies)) / t.elapsed.Seconds() }

func (t *tally) timing() Timing {
	return Timing{len(t.latencies), t.perSecond(), quantile(t.latencies, 0.5), quantile(t.latencies, 0.95)}
}

// quantile returns the least value that a fraction of all values do not exceed.
func quantile(values []float64, fraction float64) float64 {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(fraction*float64(len(values))))-1]
}
