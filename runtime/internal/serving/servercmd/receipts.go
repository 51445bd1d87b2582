package servercmd

import (
	"context"
	"errors"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
	"github.com/hecc/hecc/runtime/internal/serving/vault"
)

// notary writes the receipts of a file of responses. Outside an enclave it writes nothing.
type notary struct {
	program *runtime.Program
	enclave *enclave.Enclave
	file    *atomicfile.File
	list    receipts.Writer
}

func newNotary(ctx context.Context, p *runtime.Program, weightsSHA256 string, f *secretFlags, responses string, read []cli.Path) (_ *notary, err error) {
	n := &notary{program: p}
	if n.enclave, err = vault.OpenEnclave(f.enclave, p, weightsSHA256); err != nil {
		return nil, err
	}
	switch {
	case n.enclave == nil && f.collateral != "":
		return nil, cli.UsageError("--collateral needs --enclave")
	case n.enclave == nil:
		return n, nil
	case f.collateral != "":
		_, err = n.enclave.LoadCollateral(ctx, f.source())
	}
	path := responses + receipts.Suffix
	if err := errors.Join(err, cli.CheckOutput(cli.Path{Flag: "output", Name: path}, read...)); err != nil {
		return nil, err
	}
	if n.file, err = atomicfile.Create(path, atomicfile.Options{}); err != nil {
		return nil, err
	}
	n.list = receipts.NewWriter(n.file)
	return n, nil
}

func (n *notary) sign(keys protocol.Digest, request, response *runtime.Message) error {
	if n.enclave == nil {
		return nil
	}
	statement, err := receipts.For(n.program, keys, request, response)
	if err != nil {
		return err
	}
	receipt, err := n.enclave.Sign(statement)
	if err != nil {
		return err
	}
	return n.list.Write(receipt)
}

// commit puts the receipts and the responses in place, both or neither.
func (n *notary) commit(responses *atomicfile.File) error {
	if n.enclave == nil {
		return atomicfile.Commit(responses)
	}
	if err := n.list.Close(); err != nil {
		return err
	}
	return atomicfile.Commit(n.file, responses)
}

func (n *notary) discard() {
	if n.file != nil {
		n.file.Discard()
	}
}
