// Story has a language model write token by token. The server sees no token, nor how many there are so far.
//
//	go run ./examples/story
//	go run ./examples/story -model FOLDER -tokens 8
//
// The folder holds a decoder's model.onnx, a calibration file of whole texts, and vocabulary.txt.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hecc/hecc/examples/internal/parties"
	"github.com/hecc/hecc/runtime/samples"
)

func main() {
	folder := flag.String("model", "", "use the model in `FOLDER`, and not a small one that is trained for the purpose")
	count := flag.Int("tokens", 15, "write `N` tokens")
	flag.Parse()
	if err := run(context.Background(), *folder, *count, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "story:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, folder string, count int, out, log io.Writer) (err error) {
	if folder == "" {
		if folder, err = os.MkdirTemp("", "story"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
		if err := train(folder); err != nil {
			return err
		}
	}
	pieces, err := parties.Vocabulary(folder)
	if err != nil {
		return err
	}
	client, server, err := parties.Start(ctx, folder, log)
	if err != nil {
		return err
	}
	// A request always has the model's whole length. The story takes the place of a sample's tokens one by one, after its
	// first, and no position attends to those that are left.
	text, err := firstSample(folder, client.Inputs)
	if err != nil {
		return err
	}
	if count >= len(text) {
		return fmt.Errorf("the model has room for %d tokens after the first, not %d", len(text)-1, count)
	}
	for position := range count {
		logits, err := client.Ask(ctx, server, [][]float64{text})
		if err != nil {
			return err
		}
		if len(logits) != len(text)*len(pieces) {
			return fmt.Errorf("the model gives %d scores, and not one for each of %d positions and %d tokens", len(logits), len(text), len(pieces))
		}
		next := logits[position*len(pieces):][:len(pieces)]
		best := slices.Index(next, slices.Max(next))
		text[position+1] = float64(best)
		fmt.Fprint(out, strings.ReplaceAll(pieces[best], `\n`, "\n"))
	}
	fmt.Fprintln(out)
	return nil
}

func firstSample(folder string, inputs []samples.Tensor) ([]float64, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "calibration.") })
	if at < 0 || len(inputs) != 1 {
		return nil, errors.New("the folder needs a calibration file, and a model whose only input is its tokens")
	}
	rows, err := samples.Read(filepath.Join(folder, entries[at].Name()), inputs, 1)
	if err != nil {
		return nil, err
	}
	return rows[0][0], nil
}
