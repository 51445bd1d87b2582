package servercmd

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	goruntime "runtime"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
	"github.com/hecc/hecc/runtime/internal/serving/vault"
	"github.com/hecc/hecc/runtime/serve"
)

type eval struct {
	program       *runtime.Program
	circuit       runtime.Circuit
	weightsSHA256 string

	secretFlags
	keys, input, output string
	threads             int
}

func evalCommand(m serve.Model) cli.Command {
	return cli.Command{
		Name:    "eval",
		Summary: "evaluate the model on a file of requests",
		Usage:   "--weights FILE --keys FILE --input FILE --output FILE [--threads N]",
		About: "Evaluates the model on each request that \"client encrypt\" wrote, and writes the responses for\n" +
			"\"client decrypt\". A sample that the client refused keeps its row. An enclave writes its\n" +
			"receipts beside the responses, with " + receipts.Suffix + " after their name.",
		Required: []string{"weights", "keys", "input", "output"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &eval{program: m.Program, circuit: m.Circuit, weightsSHA256: m.WeightsSHA256}
			c.declare(flags)
			flags.StringVar(&c.keys, "keys", "", "read the client's evaluation keys from `FILE`")
			flags.StringVar(&c.input, "input", "", "read the requests from `FILE`")
			flags.StringVar(&c.output, "output", "", "write the responses to `FILE`")
			flags.IntVar(&c.threads, "threads", 0, "use `N` cores instead of all")
			flags.StringVar(&c.tokenFile, "token-file", "", "show the token in `FILE` to an enclave that was provisioned with one")
			return c.run
		},
	}
}

func (c *eval) run(s cli.Streams) error {
	if c.threads < 0 {
		return cli.UsageError("--threads must not be negative")
	}
	if c.threads > 0 && c.threads < goruntime.GOMAXPROCS(0) {
		// This holds loading and garbage collection to the limit too.
		defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(c.threads))
	}
	defer runtime.LimitMemory(c.program.Spec().Memory.Peak(1, 1))()
	read := []cli.Path{{Flag: "weights", Name: c.weights}, {Flag: "weights-key", Name: c.weightsKey},
		{Flag: "keys", Name: c.keys}, {Flag: "input", Name: c.input}}
	if err := cli.CheckOutput(cli.Path{Flag: "output", Name: c.output}, read...); err != nil {
		return err
	}
	input, err := os.Open(c.input)
	if err != nil {
		return err
	}
	defer cli.Close(input)
	keysFile, err := os.Open(c.keys)
	if err != nil {
		return err
	}
	defer cli.Close(keysFile)

	// The headers show most mistakes, so they come before anything large.
	position := &countingReader{r: input}
	requests, err := c.program.NewMessageReader(position)
	if err == nil {
		err = requests.CheckRequests()
	}
	if err != nil {
		return cli.InFile(c.input, err)
	}
	var keysHeader bytes.Buffer // kept, because a pipe cannot be read again
	if err := requests.CheckKeys(io.TeeReader(keysFile, &keysHeader)); err != nil {
		return cli.InFile(c.keys, err)
	}
	output, err := atomicfile.Create(c.output, atomicfile.Options{})
	if err != nil {
		return err
	}
	defer output.Discard()

	ctx := context.Background()
	notary, err := newNotary(ctx, c.program, c.weightsSHA256, &c.secretFlags, c.output, read)
	if err != nil {
		return err
	}
	defer notary.discard()
	weights, closeWeights, err := c.loadWeights(ctx, s, notary.enclave)
	if err != nil {
		return err
	}
	defer closeWeights()
	keys, digest, err := loadKeys(ctx, s, c.program, &keysHeader, keysFile)
	if err != nil {
		return cli.InFile(c.keys, err)
	}

	start, evaluated := time.Now(), 0
	progress := cli.StartProgress(s.Stderr, "evaluating", cli.Size(input))
	err = c.respond(requests, c.program.NewMessageWriter(output), func(request *runtime.Message) (*runtime.Message, error) {
		size := position.take()
		reach := func(part string, done float64) { progress.Reach(part, done*float64(size)) }
		response, err := c.program.Evaluate(ctx, c.circuit, weights, keys, request, runtime.Options{Threads: c.threads, Progress: reach})
		progress.Add(size)
		evaluated += request.Samples()
		if err != nil {
			return nil, err
		}
		return response, notary.sign(digest, request, response)
	})
	progress.Stop()
	if err != nil {
		return err
	}
	if err := notary.commit(output); err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "evaluated %s in %v to %s\n", cli.Samples(evaluated), time.Since(start).Round(time.Millisecond), c.output)
	return nil
}

func (c *eval) loadWeights(ctx context.Context, s cli.Streams, e *enclave.Enclave) (_ *runtime.Weights, done func(), _ error) {
	token, err := cli.ReadToken(c.tokenFile)
	if err != nil {
		return nil, nil, err
	}
	// Encoding takes far longer than reading, so the bytes read would mislead as a measure.
	progress := cli.StartProgress(s.Stderr, "loading weights", 0)
	defer progress.Stop()
	secrets, err := vault.Open(ctx, vault.Config{Program: c.program, WeightsSHA256: c.weightsSHA256,
		Weights: c.weights, WeightsKey: c.weightsKey, Enclave: e, State: c.state})
	if err != nil {
		return nil, nil, err
	}
	weights, err := secrets.Weights()
	if err != nil {
		return nil, nil, hint.Add(err, `serve from this enclave once, and have the owner run "enclave provision"`)
	}
	// Otherwise the host could query the model without limit. Nothing here counts against a client's quota.
	if !secrets.AdmitsAnyone(token) {
		secrets.Close()
		return nil, nil, hint.Add(errors.New("the token is missing or wrong"), "ask the model's owner for it, and pass it with --token-file; eval counts no quota, so it takes no token from a list of clients")
	}
	return weights, secrets.Close, nil
}

// respond holds one message in memory at a time.
func (c *eval) respond(requests *runtime.MessageReader, responses *runtime.MessageWriter,
	evaluate func(*runtime.Message) (*runtime.Message, error),
) error {
	for number := 1; ; number++ {
		message, err := requests.Next()
		if errors.Is(err, io.EOF) {
			return responses.Close()
		}
		if err != nil {
			return cli.InFile(c.input, err)
		}
		if message != nil {
			if message, err = evaluate(message); err != nil {
				return fmt.Errorf("sample %d: %w", number, err)
			}
			number += message.Samples() - 1
		}
		if err := responses.Write(message); err != nil {
			return err
		}
	}
}

// countingReader lets progress count a request's bytes once it is evaluated, not once it is read.
type countingReader struct {
	r     io.Reader
	count int64
}

func (r *countingReader) Read(b []byte) (int, error) {
	n, err := r.r.Read(b)
	r.count += int64(n)
	return n, err
}

// take returns the number of bytes read since the last call.
func (r *countingReader) take() int64 {
	count := r.count
	r.count = 0
	return count
}
