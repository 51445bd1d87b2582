package clientcmd

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
)

type decrypt struct {
	program               *runtime.Program
	secret, input, output string
	ids                   string

	trust                       trust.Flags
	request, receipts, keys, at string
}

func decryptCommand(p *runtime.Program) cli.Command {
	return cli.Command{
		Name:    "decrypt",
		Summary: "decrypt the server's responses into the model's outputs",
		Usage:   "--secret FILE --input FILE [--ids FILE] [--output FILE] [--policy FILE --request FILE [--at TIME]]",
		About: "Decrypts responses into one row for each sample. A sample that was out of range is flagged: its\n" +
			"floats are NaN, its integers are -1, and the exit status is 3. With a policy, a response is\n" +
			"decrypted only if an enclave's receipt ties it to its request.",
		Required: []string{"secret", "input"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &decrypt{program: p}
			flags.StringVar(&c.secret, "secret", "", "read the secret key from `FILE`")
			flags.StringVar(&c.input, "input", "", "read the responses from `FILE`")
			flags.StringVar(&c.output, "output", "", outputUsage)
			flags.StringVar(&c.ids, "ids", "", "give each row its id from `FILE`, which encrypt wrote")
			c.trust.Declare(flags)
			flags.StringVar(&c.request, "request", "", "check the receipts against the requests in `FILE`")
			flags.StringVar(&c.receipts, "receipts", "", "read the receipts from `FILE` (default the input's name and "+receipts.Suffix+")")
			flags.StringVar(&c.keys, "keys", "", "accept receipts for the evaluation keys in `FILE` (default any that keygen made from the secret key)")
			flags.StringVar(&c.at, "at", "", "verify old receipts as of `TIME`, such as 2026-01-31 or 2026-01-31T12:00:00Z")
			return c.run
		},
	}
}

func (c *decrypt) run(s cli.Streams) error {
	verifier, err := c.verifier(s)
	if err != nil {
		return err
	}
	c.receipts = cmp.Or(c.receipts, c.input+receipts.Suffix)
	ids, err := readIDs(c.ids)
	if err != nil {
		return err
	}
	out, err := newOutputs(c.program, c.output, ids.Column, cli.Path{Flag: "secret", Name: c.secret}, cli.Path{Flag: "input", Name: c.input},
		cli.Path{Flag: "request", Name: c.request}, cli.Path{Flag: "receipts", Name: c.receipts},
		cli.Path{Flag: "keys", Name: c.keys}, cli.Path{Flag: "policy", Name: c.trust.Policy}, c.trust.CA(), cli.Path{Flag: "ids", Name: c.ids})
	if err != nil {
		return err
	}
	sk, err := readSecret(c.program, c.secret)
	if err != nil {
		return err
	}
	all, err := c.readRows(s, sk, ids, verifier)
	if err != nil {
		return err
	}
	if c.ids != "" && len(ids.Texts) != len(all.rows) {
		return hint.Add(fmt.Errorf("%s has the ids of %s, but %s holds %d", c.ids, cli.Samples(len(ids.Texts)), c.input, len(all.rows)), idsHint)
	}
	return out.Deliver(s, "decrypted", all.rows, all.flags, ids.IDs)
}

func (c *decrypt) verifier(s cli.Streams) (attest.Verifier, error) {
	switch {
	case !c.trust.Given() && c.request+c.receipts+c.keys+c.at != "":
		return attest.Verifier{}, cli.UsageError("--request, --receipts, --keys and --at need --policy")
	case c.trust.Given() && c.request == "":
		return attest.Verifier{}, cli.UsageError("missing --request, against which the receipts are checked")
	}
	v, err := c.trust.Verifier(c.program.Spec().ID, s.Stderr)
	if err != nil {
		return v, err
	}
	v.Collateral = receipts.Cached(v.Collateral)
	if c.at != "" {
		if v.At, err = time.Parse(time.RFC3339, c.at); err != nil {
			if v.At, err = time.Parse(time.DateOnly, c.at); err != nil {
				return v, cli.UsageError("--at takes a time such as 2026-01-31 or 2026-01-31T12:00:00Z")
			}
		}
	}
	return v, nil
}

func (c *decrypt) readRows(s cli.Streams, sk *runtime.SecretKey, ids stampedIDs, verifier attest.Verifier) (decrypted, error) {
	file, err := os.Open(c.input)
	if err != nil {
		return decrypted{}, err
	}
	defer cli.Close(file)
	progress := cli.StartProgress(s.Stderr, "decrypting", cli.Size(file))
	defer progress.Stop()
	responses, err := c.program.NewMessageReader(io.TeeReader(file, progress))
	if err != nil {
		return decrypted{}, cli.InFile(c.input, err)
	}
	if verifier.Policy != nil {
		v := &verified{program: c.program, verifier: verifier, responses: responses}
		all, err := c.readVerified(sk, ids, v)
		if err == nil {
			v.revisions.report(s.Stderr)
		}
		return all, err
	}
	all, err := decryptAll(c.program, sk, ids.guard(c.ids, responses.Next))
	return all, cli.InFile(c.input, err)
}

func (c *decrypt) readVerified(sk *runtime.SecretKey, ids stampedIDs, v *verified) (_ decrypted, err error) {
	if v.keys, err = issuedKeys(c.secret, c.keys); err != nil {
		return decrypted{}, err
	}
	requests, err := os.Open(c.request)
	if err != nil {
		return decrypted{}, err
	}
	defer cli.Close(requests)
	if v.requests, err = c.program.NewMessageReader(requests); err == nil {
		err = v.requests.CheckRequests()
	}
	if err != nil {
		return decrypted{}, cli.InFile(c.request, err)
	}
	file, err := os.Open(c.receipts)
	if err != nil {
		return decrypted{}, hint.Add(err, "an enclave writes its receipts beside the responses; name their file with --receipts")
	}
	defer cli.Close(file)
	if v.receipts, err = receipts.NewReader(file); err != nil {
		return decrypted{}, cli.InFile(c.receipts, err)
	}
	all, err := decryptAll(c.program, sk, ids.guard(c.ids, v.Next))
	return all, cli.InFile(c.input, err)
}
