// Sentiment says whether sentences are positive or negative, without the server seeing a word of them or how many there are.
//
//	go run ./examples/sentiment "not a good film" "a warm and clever story"
//	go run ./examples/sentiment -model FOLDER "a charming journey"
//
// The folder holds a BERT classifier's model.onnx, calibration.npz and vocabulary.txt.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/hecc/hecc/examples/internal/parties"
)

func main() {
	folder := flag.String("model", "", "use the model in `FOLDER`, and not a small one that is built for the purpose")
	flag.Parse()
	if err := run(context.Background(), *folder, flag.Args(), os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "sentiment:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, folder string, sentences []string, out, log io.Writer) (err error) {
	if len(sentences) == 0 {
		return errors.New("give a sentence, in quotes")
	}
	if folder == "" {
		if folder, err = os.MkdirTemp("", "sentiment"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
		if err := build(folder); err != nil {
			return err
		}
	}
	words, err := parties.Vocabulary(folder)
	if err != nil {
		return err
	}
	tokens, err := newTokeniser(words)
	if err != nil {
		return err
	}
	client, server, err := parties.Start(ctx, folder, log)
	if err != nil {
		return err
	}
	for _, sentence := range sentences {
		inputs, err := tokens.inputs(sentence, client.Inputs)
		if err != nil {
			return err
		}
		logits, err := client.Ask(ctx, server, inputs)
		if err != nil {
			return err
		}
		if len(logits) != 2 {
			return fmt.Errorf("the model gives %d scores, and not one for negative and one for positive", len(logits))
		}
		label, lead := "positive", logits[1]-logits[0]
		if lead < 0 {
			label = "negative"
		}
		fmt.Fprintf(out, "%s (%.0f%%): %s\n", label, 100/(1+math.Exp(-math.Abs(lead))), sentence)
	}
	return nil
}
