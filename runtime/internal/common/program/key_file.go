package program

import (
	"encoding/hex"
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// UniformTernary is how files name the distribution of the secret's coefficients.
const UniformTernary = 1

// SecretID names a secret key in public.
type SecretID [16]byte

func (id SecretID) String() string { return hex.EncodeToString(id[:6]) }

// KeysHeader is the first record of a key file. One record follows for each entry.
type KeysHeader struct {
	Parameters   Literal // without the scale
	Distribution int
	Owner        SecretID
	Entries      []KeyEntry
}

// KeyEntry announces the record of one key.
type KeyEntry struct {
	Key Key
	// Size is that of the record's content, so that a reader can find any record, of any kind,
	// from the header alone.
	Size int64
}

// keyLabelSize is the size of the label that lets a key's record be checked on its own.
const keyLabelSize = int64(len(SecretID{}) + 3*4)

// EntryFor returns the entry that announces a key.
func (p *Parameters) EntryFor(key Key) KeyEntry {
	return KeyEntry{Key: key, Size: keyLabelSize + p.KeyBytes(key)}
}

func (k Key) write(out *wire.Writer) {
	out.Int(int(k.Kind))
	out.Int(k.Step)
	out.Int(k.Level)
}

func readKeyName(in *wire.Reader) Key {
	return Key{Kind: KeyKind(in.Int()), Step: in.Int(), Level: in.Int()}
}

// Write writes the header as a record.
func (h *KeysHeader) Write(out *wire.Writer) error {
	out.Int(h.Parameters.LogN)
	out.Int(h.Distribution)
	wire.WriteList(out, h.Parameters.Q, out.Uint64)
	wire.WriteList(out, h.Parameters.P, out.Uint64)
	wire.WriteList(out, h.Parameters.Special, out.Int)
	out.Bytes(h.Owner[:])
	wire.WriteList(out, h.Entries, func(entry KeyEntry) {
		entry.Key.write(out)
		out.Uint64(uint64(entry.Size))
	})
	return out.EndRecord()
}

// ReadKeysHeader reads a key file up to its first key, and checks that it has this program's parameters.
func (p *Program) ReadKeysHeader(r io.Reader) (*wire.Reader, *KeysHeader, error) {
	in, err := wire.NewReader(r, wire.Keys)
	if err != nil {
		return nil, nil, err
	}
	in.BeginRecord()
	h := &KeysHeader{}
	h.Parameters.LogN, h.Distribution = in.Int(), in.Int()
	h.Parameters.Q = wire.ReadList(in, in.Uint64)
	h.Parameters.P = wire.ReadList(in, in.Uint64)
	h.Parameters.Special = wire.ReadList(in, in.Int)
	in.Bytes(h.Owner[:])
	h.Entries = wire.ReadList(in, func() KeyEntry { return KeyEntry{Key: readKeyName(in), Size: int64(in.Uint64())} })
	// The rest of the header is left for the parameters of further kinds of key.
	if err := in.SkipRecord(); err != nil {
		return nil, nil, err
	}
	if have, want := &h.Parameters, &p.Params.Literal; h.Distribution != UniformTernary || !have.switchesLike(want) {
		return nil, nil, hint.Add(fmt.Errorf("the evaluation keys were made for other parameters (log N %d with %d primes) "+
			"than this program's (log N %d with %d primes)",
			have.LogN, len(have.Q)+len(have.P), want.LogN, len(want.Q)+len(want.P)), remakeKeys)
	}
	return in, h, nil
}

const remakeKeys = "make the evaluation keys again with this program's client"

// SelectKeys marks, for each key that the program needs, the smallest entry that serves it.
func (p *Program) SelectKeys(entries []KeyEntry) ([]bool, error) {
	selected := make([]bool, len(entries))
	for _, need := range p.Keys {
		best := -1
		for i, entry := range entries {
			if p.Params.Serves(entry.Key, need) && (best < 0 || entry.Key.Level < entries[best].Key.Level) {
				best = i
			}
		}
		if best < 0 {
			return nil, hint.Add(fmt.Errorf("the evaluation keys lack %s, which this program needs", need.Describe()), remakeKeys)
		}
		selected[best] = true
	}
	return selected, nil
}

// WriteKeyRecord writes a key's content under its label.
func WriteKeyRecord(out *wire.Writer, owner SecretID, key Key, content []byte) error {
	out.Bytes(owner[:])
	key.write(out)
	out.Bytes(content)
	return out.EndRecord()
}

// BeginKeyRecord reads the label of an entry's record. The entry must name a valid key.
func (p *Parameters) BeginKeyRecord(in *wire.Reader, owner SecretID, entry KeyEntry) error {
	in.BeginRecord()
	var labelled SecretID
	in.Bytes(labelled[:])
	if readKeyName(in) != entry.Key || labelled != owner || entry != p.EntryFor(entry.Key) {
		in.Corrupt("the record of %s does not match the header", entry.Key.Describe())
	}
	return in.Err()
}

// ReadKeyRecord reads the record of an entry. It needs no other record.
func (p *Parameters) ReadKeyRecord(in *wire.Reader, owner SecretID, entry KeyEntry) (*engine.Key, error) {
	if err := p.BeginKeyRecord(in, owner, entry); err != nil {
		return nil, err
	}
	key, err := engine.ReadKey(p.Engine, entry.Key.ID(), in)
	if err != nil {
		in.Corrupt("%s: %v", entry.Key.Describe(), err)
	}
	return key, in.EndRecord()
}
