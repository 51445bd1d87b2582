package attest

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
)

// maxFileSize bounds a policy, and each part of the collateral.
const maxFileSize = 1 << 20

// Collateral is what Intel publishes for judging the quotes of one kind of machine: its TCB info,
// the quoting enclave's identity and two revocation lists. Intel signs each part, so it may come
// from anyone.
type Collateral struct {
	parts dcap.Collateral
}

// MarshalBinary returns the collateral as one file.
func (c *Collateral) MarshalBinary() ([]byte, error) {
	body, err := ratls.Endorsements(&c.parts, nil)
	if err != nil {
		return nil, err
	}
	return append(wire.Collateral.Preamble(), body...), nil
}

// ParseCollateral reads what MarshalBinary returned. It verifies nothing.
func ParseCollateral(file []byte) (*Collateral, error) {
	body, err := wire.Collateral.Cut(file)
	if err != nil {
		return nil, err
	}
	parts, err := ratls.ParseEndorsements(bytes.Clone(body))
	if err != nil {
		return nil, err
	}
	return &Collateral{*parts}, nil
}

// Source finds the collateral for a quote, which is not yet verified.
type Source func(ctx context.Context, quote []byte) (*Collateral, error)

func (s Source) fetch(ctx context.Context, quote []byte) (*dcap.Collateral, error) {
	if s == nil {
		return nil, errors.New("there is no source of collateral")
	}
	c, err := s(ctx, quote)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, errors.New("the source gave no collateral")
	}
	return &c.parts, nil
}

// Folder reads collateral, afresh at each use, from these files in dir: tcb_info.json,
// qe_identity.json, tcb_chain.pem, pck_crl.der and root_crl.der. The chain serves both JSON files,
// unless there is a qe_chain.pem too.
func Folder(dir string) Source {
	return func(context.Context, []byte) (*Collateral, error) {
		var failed error
		read := func(name string) []byte {
			content, err := readFile(filepath.Join(dir, name))
			if failed == nil {
				failed = err
			}
			return content
		}
		c := dcap.Collateral{
			TCBInfo: read("tcb_info.json"), QEIdentity: read("qe_identity.json"), TCBChain: read("tcb_chain.pem"),
			PCKCRL: revocationList(read("pck_crl.der")), RootCRL: revocationList(read("root_crl.der")),
		}
		if failed == nil {
			if c.QEChain = read("qe_chain.pem"); errors.Is(failed, fs.ErrNotExist) {
				c.QEChain, failed = c.TCBChain, nil
			}
		}
		if failed != nil {
			return nil, hint.Add(fmt.Errorf("reading collateral: %w", failed),
				"the folder needs tcb_info.json, qe_identity.json, tcb_chain.pem, pck_crl.der and root_crl.der")
		}
		return &Collateral{c}, nil
	}
}

// revocationList returns the DER of a list that may be in PEM, or in hexadecimal as a PCCS serves it.
func revocationList(b []byte) []byte {
	if decoded, err := hex.AppendDecode(nil, bytes.TrimSpace(b)); err == nil {
		b = decoded
	}
	if block, _ := pem.Decode(b); block != nil {
		return block.Bytes
	}
	return b
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return readBounded(f, path)
}

func readBounded(r io.Reader, name string) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err == nil && len(content) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d bytes", name, maxFileSize)
	}
	return content, err
}
