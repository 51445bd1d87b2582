// Package preamble begins the files of attestation and sealing as package wire begins its own:
// a magic, a version and a check. Cryptography protects what follows, so they need no more framing.
package preamble

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
)

// Size is the length of a preamble.
const Size = magicSize + 8

const (
	magicSize = 8
	version   = 1
)

// Kind is the magic that begins a file.
type Kind string

// The kinds of file.
const (
	Collateral Kind = "HECCCOLL"
	Receipt    Kind = "HECCRCPT"
	Secret     Kind = "HECCSEAL"
	Encrypted  Kind = "HECCENCR"
	WeightsKey Kind = "HECCWKEY"
)

var contents = map[Kind]string{
	Collateral: "attestation collateral",
	Receipt:    "a receipt",
	Secret:     "a sealed secret",
	Encrypted:  "encrypted data",
	WeightsKey: "a weights key",
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Bytes returns the preamble of a new file.
func (k Kind) Bytes() []byte {
	b := binary.LittleEndian.AppendUint32([]byte(k), version)
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// Cut checks the preamble that begins file, and returns the rest.
func (k Kind) Cut(file []byte) ([]byte, error) {
	magic := string(file[:min(len(file), magicSize)])
	switch found, known := contents[Kind(magic)]; {
	case len(file) == 0:
		return nil, fmt.Errorf("the file is empty, and should hold %s", contents[k])
	case known && Kind(magic) != k:
		return nil, fmt.Errorf("the file holds %s, not %s", found, contents[k])
	case magic == "version ":
		return nil, fmt.Errorf("the file looks like a Git LFS pointer, not %s\n  hint: run git lfs pull", contents[k])
	case !strings.HasPrefix(string(k), magic):
		return nil, fmt.Errorf("the file does not hold %s", contents[k])
	case len(file) < Size:
		return nil, fmt.Errorf("the file of %s is truncated after %d bytes", contents[k], len(file))
	}
	switch found := binary.LittleEndian.Uint32(file[magicSize:]); {
	case binary.LittleEndian.Uint32(file[Size-4:]) != crc32.Checksum(file[:Size-4], castagnoli), found == 0:
		return nil, fmt.Errorf("the file of %s has a damaged preamble", contents[k])
	case found > version:
		return nil, fmt.Errorf("the file has format version %d, and this program reads up to version %d"+
			"\n  hint: upgrade hecc and compile the model again", found, version)
	}
	return file[Size:], nil
}
