package clientcmd

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

type keygen struct {
	program      *runtime.Program
	secret, keys string
	force, reuse bool
}

func keygenCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "keygen",
		Summary: "make a secret key, and the evaluation keys for the server",
		Usage:   "--secret FILE --keys FILE [--reuse | --force]",
		About: "Makes a secret key, which stays with you, and evaluation keys, which go to the server and\n" +
			"cannot decrypt. Both serve any number of inputs. Their hash is noted beside the secret key,\nin FILE" + issuedSuffix + ", for checking an enclave's receipts.",
		Required: []string{"secret", "keys"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &keygen{program: p}
			flags.StringVar(&c.secret, "secret", "", "write the secret key to `FILE`, which only you can read")
			flags.StringVar(&c.keys, "keys", "", "write the evaluation keys to `FILE`")
			flags.BoolVar(&c.reuse, "reuse", false, "keep the existing secret key, and make evaluation keys for it")
			flags.BoolVar(&c.force, "force", false, "replace an existing secret key; what it encrypted is lost")
			return c.run
		},
	}
}

func (c *keygen) run(s cli.Streams) error {
	if c.force && c.reuse {
		return cli.UsageError("--force replaces the secret key and --reuse keeps it: give only one")
	}
	if err := cli.CheckOutput(cli.Path{Flag: "keys", Name: c.keys}, cli.Path{Flag: "secret", Name: c.secret},
		cli.Path{Flag: "secret", Name: c.secret + issuedSuffix}); err != nil {
		return err
	}
	if c.reuse {
		return c.keysForOldSecret(s)
	}
	err := c.keysAndNewSecret(s)
	if errors.Is(err, fs.ErrExist) {
		return hint.Add(fmt.Errorf("%s already exists, and a secret key is never overwritten unasked", c.secret),
			"add --reuse to make evaluation keys for it, or --force to replace it and lose what it encrypted")
	}
	return err
}

func (c *keygen) keysForOldSecret(s cli.Streams) error {
	sk, err := readSecret(c.program, c.secret)
	if err != nil {
		return err
	}
	return c.writeKeys(s, sk)
}

func (c *keygen) keysAndNewSecret(s cli.Streams) error {
	file, err := atomicfile.Create(c.secret, atomicfile.Options{Private: true, KeepExisting: !c.force})
	if err != nil {
		return err
	}
	defer file.Discard()
	sk, err := c.program.NewSecretKey()
	if err != nil {
		return err
	}
	if _, err := sk.WriteTo(file); err != nil {
		return err
	}
	if err := c.writeKeys(s, sk, file); err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "wrote the secret key to %s: keep it to yourself\n", c.secret)
	return nil
}

// writeKeys commits the evaluation keys and then the other files, all or none. In that order no
// failure costs an old secret key.
func (c *keygen) writeKeys(s cli.Streams, sk *runtime.SecretKey, others ...*atomicfile.File) error {
	file, err := atomicfile.Create(c.keys, atomicfile.Options{})
	if err != nil {
		return err
	}
	defer file.Discard()
	var size int64
	for _, key := range c.program.Spec().Keys {
		size += c.program.Parameters().KeyBytes(key)
	}
	progress := cli.StartProgress(s.Stderr, "making evaluation keys", size)
	hash := sha256.New()
	err = c.program.WriteKeys(context.Background(), io.MultiWriter(file, hash, progress), sk)
	progress.Stop()
	if err != nil {
		return err
	}
	files := []*atomicfile.File{file}
	// Evaluating and decrypting can do without the list, as beside a secret key in a read-only folder.
	if issued, err := recordIssued(c.secret, c.reuse, protocol.Digest(hash.Sum(nil))); err != nil {
		fmt.Fprintln(s.Stderr, "warning:", hint.Add(err, "to verify receipts, give decrypt --keys %s", c.keys))
	} else if issued != nil {
		defer issued.Discard()
		files = append(files, issued)
	}
	if err := atomicfile.Commit(append(files, others...)...); err != nil {
		return err
	}
	fmt.Fprintf(s.Stderr, "wrote the evaluation keys to %s (%.1f MB): give them to the server\n", c.keys, float64(size)/1e6)
	return nil
}
