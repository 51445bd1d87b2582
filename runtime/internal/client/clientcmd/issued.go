package clientcmd

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

// issuedSuffix names, after a secret key's file, the list of the SHA-256 of each key file made from
// it. A receipt for any other keys proves nothing: a host can make keys that spoil the result.
const issuedSuffix = ".issued"

// recordIssued begins the list with one more key file. It returns nil beside a pipe or a device.
func recordIssued(secret string, keepOthers bool, keys protocol.Digest) (*atomicfile.File, error) {
	target, err := atomicfile.Target(secret)
	if info, statErr := os.Stat(secret); err != nil || target == "" || statErr == nil && !info.Mode().IsRegular() {
		return nil, err
	}
	var list []byte
	if keepOthers {
		if list, err = cli.ReadSmall(secret + issuedSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	file, err := atomicfile.Create(secret+issuedSuffix, atomicfile.Options{})
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(file, "%s%s\n", list, keys); err != nil {
		file.Discard()
		return nil, err
	}
	return file, nil
}

// issuedKeys returns the digest of a key file, or without one those on the secret key's list.
func issuedKeys(secret, keys string) ([]protocol.Digest, error) {
	if keys != "" {
		file, err := os.Open(keys)
		if err != nil {
			return nil, err
		}
		defer cli.Close(file)
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		return []protocol.Digest{protocol.Digest(hash.Sum(nil))}, err
	}
	list, err := cli.ReadSmall(secret + issuedSuffix)
	var digests []protocol.Digest
	for line := range strings.FieldsSeq(string(list)) {
		if digest, err := protocol.ParseDigest(line); err == nil {
			digests = append(digests, digest)
		}
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(digests) == 0 {
		return nil, hint.Add(fmt.Errorf("a receipt must be for your own evaluation keys, and %s%s, which keygen writes, lists none", secret, issuedSuffix),
			"name their file with --keys")
	}
	return digests, err
}
