package runtime

import (
	"fmt"
	"io"

	"github.com/hecc/hecc/runtime/internal/common/wire"
	"github.com/hecc/hecc/runtime/internal/evaluator/engine"
)

// keysHeader is the first record of a key file. One record follows for each entry.
type keysHeader struct {
	parameters   ParametersLiteral // without the scale
	distribution int
	owner        secretID
	entries      []keyEntry
}

type keyEntry struct {
	key Key
	// size is that of the record's content, so that a reader can find any record, of any kind,
	// from the header alone.
	size int64
}

// keyLabelSize is the size of the label that lets a key's record be checked on its own.
const keyLabelSize = int64(len(secretID{}) + 3*4)

func (p *Parameters) entryFor(key Key) keyEntry {
	return keyEntry{key: key, size: keyLabelSize + p.KeyBytes(key)}
}

func (k Key) write(out *wire.Writer) {
	out.Int(int(k.Kind))
	out.Int(k.Step)
	out.Int(k.Level)
}

func readKeyName(in *wire.Reader) Key {
	return Key{Kind: KeyKind(in.Int()), Step: in.Int(), Level: in.Int()}
}

func (h *keysHeader) write(out *wire.Writer) error {
	out.Int(h.parameters.LogN)
	out.Int(h.distribution)
	wire.WriteList(out, h.parameters.Q, out.Uint64)
	wire.WriteList(out, h.parameters.P, out.Uint64)
	wire.WriteList(out, h.parameters.Special, out.Int)
	out.Bytes(h.owner[:])
	wire.WriteList(out, h.entries, func(entry keyEntry) {
		entry.key.write(out)
		out.Uint64(uint64(entry.size))
	})
	return out.EndRecord()
}

// openKeys reads a key file up to its first key, and checks that it has this program's parameters.
func (p *Program) openKeys(r io.Reader) (*wire.Reader, *keysHeader, error) {
	in, err := wire.NewReader(r, wire.Keys)
	if err != nil {
		return nil, nil, err
	}
	in.BeginRecord()
	h := &keysHeader{}
	h.parameters.LogN, h.distribution = in.Int(), in.Int()
	h.parameters.Q = wire.ReadList(in, in.Uint64)
	h.parameters.P = wire.ReadList(in, in.Uint64)
	h.parameters.Special = wire.ReadList(in, in.Int)
	in.Bytes(h.owner[:])
	h.entries = wire.ReadList(in, func() keyEntry { return keyEntry{key: readKeyName(in), size: int64(in.Uint64())} })
	// The rest of the header is left for the parameters of further kinds of key.
	if err := in.SkipRecord(); err != nil {
		return nil, nil, err
	}
	if have, want := &h.parameters, &p.params.literal; h.distribution != uniformTernary || !have.switchesLike(want) {
		return nil, nil, fmt.Errorf("the evaluation keys were made for other parameters (log N %d with %d primes) "+
			"than this program's (log N %d with %d primes)"+remakeKeys,
			have.LogN, len(have.Q)+len(have.P), want.LogN, len(want.Q)+len(want.P))
	}
	return in, h, nil
}

const remakeKeys = "\n  hint: make the evaluation keys again with this program's client"

// selectKeys marks, for each key that the program needs, the smallest entry that serves it.
func (p *Program) selectKeys(entries []keyEntry) ([]bool, error) {
	selected := make([]bool, len(entries))
	for _, need := range p.spec.Keys {
		best := -1
		for i, entry := range entries {
			if p.params.serves(entry.key, need) && (best < 0 || entry.key.Level < entries[best].key.Level) {
				best = i
			}
		}
		if best < 0 {
			return nil, fmt.Errorf("the evaluation keys lack %s, which this program needs"+remakeKeys, need.describe())
		}
		selected[best] = true
	}
	return selected, nil
}

func writeKeyRecord(out *wire.Writer, owner secretID, key Key, content []byte) error {
	out.Bytes(owner[:])
	key.write(out)
	out.Bytes(content)
	return out.EndRecord()
}

// beginKeyRecord reads the label of an entry's record. The entry must name a valid key.
func (p *Parameters) beginKeyRecord(in *wire.Reader, owner secretID, entry keyEntry) error {
	in.BeginRecord()
	var labelled secretID
	in.Bytes(labelled[:])
	if readKeyName(in) != entry.key || labelled != owner || entry != p.entryFor(entry.key) {
		in.Corrupt("the record of %s does not match the header", entry.key.describe())
	}
	return in.Err()
}

// readKeyRecord reads the record of an entry. It needs no other record.
func (p *Parameters) readKeyRecord(in *wire.Reader, owner secretID, entry keyEntry) (*engine.Key, error) {
	if err := p.beginKeyRecord(in, owner, entry); err != nil {
		return nil, err
	}
	key, err := engine.ReadKey(p.engine, entry.key.id(), in)
	if err != nil {
		in.Corrupt("%s: %v", entry.key.describe(), err)
	}
	return key, in.EndRecord()
}
