package engine

import (
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/internal/common/parallel"
)

// ReadKey reads the KeyBytes that AppendKey made, on all cores.
func ReadKey(p *Params, id KeyID, r io.Reader) (*Key, error) {
	if err := p.checkLevel(id.Level); err != nil {
		return nil, err
	}
	return ReadKeyPart(p, id, id.Level, r, NewWords(int(p.KeyMemory(id)/8)), 0)
}

// ReadKeyPart makes, of a written key, the key for a level that it serves. That one lives in words,
// which has room for its KeyMemory. The digits that the level lacks are left unread. It uses
// the given number of cores, or all if that is 0.
func ReadKeyPart(p *Params, written KeyID, level int, r io.Reader, words []uint64, threads int) (*Key, error) {
	var s seed
	if err := readFull(r, s[:]); err != nil {
		return nil, err
	}
	id := written
	id.Level = level
	k, primes := p.newKey(words, id, s), p.chain[level].extended
	// The masks come first, so that all cores share the faults of fresh pages too.
	parallel.NewTeam(threads).For(len(primes), func(_, j int) {
		limb := p.newLimb()
		defer p.limbs.put(limb)
		for digit := range p.keyDigits(id) {
			p.uniform(limb, s, digit, primes[j])
			k.limbs[primes[j]].SetRow(2*digit+1, limb)
		}
	})
	err := p.readDigits(r, written.Level, p.keyDigits(id), func(limb []uint64, digit, prime int) {
		if slices.Contains(primes, prime) {
			k.limbs[prime].SetRow(2*digit, limb)
		}
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// CheckKey is ReadKey for a key that is not kept. The level must be valid.
func CheckKey(p *Params, id KeyID, r io.Reader) error {
	var s seed
	if err := readFull(r, s[:]); err != nil {
		return err
	}
	return p.readDigits(r, id.Level, p.keyDigits(id), func([]uint64, int, int) {})
}

// readDigits shows each limb of a written key's first digits to use.
func (p *Params) readDigits(r io.Reader, level, digits int, use func(limb []uint64, digit, prime int)) error {
	buffer, limb := p.newLimbBuffer(), p.newLimb()
	defer p.limbs.put(limb)
	for digit := range digits {
		for _, i := range p.chain[level].extended {
			if err := buffer.read(r, limb, p.primes[i]); err != nil {
				return err
			}
			use(limb, digit, i)
		}
	}
	return nil
}
