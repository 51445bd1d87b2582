package enclavecmd

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
)

type encrypt struct {
	weightsSHA256        string
	weights, key, output string
}

func encryptCommand(weightsSHA256 string) cli.Command {
	return cli.Command{
		Name:     "encrypt",
		Summary:  "encrypt the weights for a host that must not read them",
		Usage:    "--weights FILE --key FILE --output FILE",
		About:    "Encrypts weights.bin with AES-256-GCM. The result goes to the host, and the key stays with you.",
		Required: []string{"weights", "key", "output"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &encrypt{weightsSHA256: weightsSHA256}
			flags.StringVar(&c.weights, "weights", "", "read the weights from `FILE`")
			flags.StringVar(&c.key, "key", "", "use the key in `FILE`, which is made if it does not exist")
			flags.StringVar(&c.output, "output", "", "write the encrypted weights to `FILE`")
			return c.run
		},
	}
}

func (c *encrypt) run(s cli.Streams) error {
	err := cli.CheckOutput(cli.Path{Flag: "output", Name: c.output}, cli.Path{Flag: "weights", Name: c.weights}, cli.Path{Flag: "key", Name: c.key})
	if err != nil {
		return err
	}
	var files []*atomicfile.File
	key, err := sealed.LoadKey(c.key)
	if errors.Is(err, fs.ErrNotExist) {
		var file *atomicfile.File
		if file, err = atomicfile.Create(c.key, atomicfile.Options{Private: true, KeepExisting: true}); err == nil {
			defer file.Discard()
			key, files = sealed.NewKey(), append(files, file)
			_, err = file.Write(key.Bytes())
		}
	}
	if err != nil {
		return err
	}
	output, err := atomicfile.Create(c.output, atomicfile.Options{})
	if err != nil {
		return err
	}
	defer output.Discard()
	if err := c.copy(sealed.NewWriter(output, key)); err != nil {
		return err
	}
	if err := atomicfile.Commit(append(files, output)...); err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "encrypted the weights to %s: keep %s and %s from the host\n", c.output, c.key, c.weights)
	return nil
}

func (c *encrypt) copy(to io.WriteCloser) error {
	weights, err := os.Open(c.weights)
	if err != nil {
		return err
	}
	defer cli.Close(weights)
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), weights); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != c.weightsSHA256 {
		return hint.Add(fmt.Errorf("%s does not hold the weights that this program was compiled with", c.weights),
			"use the weights.bin that hecc compile wrote together with this command")
	}
	return to.Close()
}
