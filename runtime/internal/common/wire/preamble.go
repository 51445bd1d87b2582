package wire

import (
	"bytes"
	"fmt"
	"hash/crc32"

	"github.com/hecc/hecc/runtime/hint"
)

// Kind is the magic that begins a file.
type Kind string

// The kinds of file.
const (
	Secret      Kind = "HECCSKEY"
	Keys        Kind = "HECCEKEY"
	Ciphertexts Kind = "HECCCTXT"
	Weights     Kind = "HECCWGHT"
	Receipts    Kind = "HECCRLST"
	Job         Kind = "HECCJOBQ"
	EndedJob    Kind = "HECCJOBE"
	JobList     Kind = "HECCJLST"
	// SplitWeights belongs to the assisted mode.
	SplitWeights Kind = "HECCSWGT"
)

// The kinds of file that have no records.
const (
	Collateral   Kind = "HECCCOLL"
	Receipt      Kind = "HECCRCPT"
	SealedSecret Kind = "HECCSEAL"
	Encrypted    Kind = "HECCENCR"
	WeightsKey   Kind = "HECCWKEY"
)

const (
	// MagicSize is the length of every Kind.
	MagicSize = 8
	// PreambleSize is the length of a magic, a version and their checksum.
	PreambleSize = MagicSize + 8
)

// version returns the format in which new files are written.
func (k Kind) version() uint32 {
	if k == Weights {
		return 2
	}
	return 1
}

// StampedVersion is that of ciphertexts with a stamp. The others stay at 1, which every server reads.
const StampedVersion = 2

// newest returns the last format that is read.
func (k Kind) newest() uint32 {
	if k == Ciphertexts {
		return StampedVersion
	}
	return k.version()
}

var contents = map[Kind]string{
	Secret:       "a secret key",
	Keys:         "evaluation keys",
	Ciphertexts:  "ciphertexts",
	Weights:      "weights",
	Receipts:     "receipts",
	Job:          "a queued job",
	EndedJob:     "a finished job",
	JobList:      "a list of jobs",
	SplitWeights: "weights for the assisted mode",
	Collateral:   "attestation collateral",
	Receipt:      "a receipt",
	SealedSecret: "a sealed secret",
	Encrypted:    "encrypted data",
	WeightsKey:   "a weights key",
}

// Preamble returns the start of a new file.
func (k Kind) Preamble() []byte { return k.preamble(k.version()) }

func (k Kind) preamble(version uint32) []byte {
	start := order.AppendUint32([]byte(k), version)
	return order.AppendUint32(start, crc32.Checksum(start, castagnoli))
}

// Cut checks the preamble of a file that has no records, and returns the rest.
func (k Kind) Cut(file []byte) ([]byte, error) {
	if _, err := NewReader(bytes.NewReader(file), k); err != nil {
		return nil, err
	}
	return file[PreambleSize:], nil
}

func checkMagic(start []byte, want Kind) error {
	magic := start[:min(len(start), MagicSize)]
	switch found, known := contents[Kind(magic)]; {
	case len(start) == 0:
		return fmt.Errorf("the file is empty, and should hold %s", contents[want])
	case bytes.HasPrefix([]byte(want), magic):
		return nil
	case known:
		return fmt.Errorf("the file holds %s, not %s", found, contents[want])
	case bytes.HasPrefix(start, []byte("version https://")):
		return hint.Add(fmt.Errorf("the file is a Git LFS pointer, not %s", contents[want]), "run git lfs pull")
	}
	return fmt.Errorf("the file does not hold %s: hecc did not write it, or it is corrupt", contents[want])
}
