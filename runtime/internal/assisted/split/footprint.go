package split

import "github.com/hecc/hecc/runtime/assisted"

// Footprint counts the bytes that a plan's data takes, beyond a process itself.
type Footprint struct {
	// The enclave and the host each have a part for all connections, and a part for each.
	EnclaveShared, EnclaveConnection int64
	HostShared, HostConnection       int64
	// ToHost and FromHost are for one sample.
	ToHost, FromHost int64
}

// A session holds about this many polynomials, and the tables of a ring take as many.
const sessionPolynomials = 16

// Measure works out a footprint. It needs the program's constants, but not its matrices.
func Measure(p *assisted.Program) (Footprint, error) {
	s, err := newScheme(&p.Plan)
	if err != nil {
		return Footprint{}, err
	}
	l, err := s.newLocal(p.Constants)
	if err != nil {
		return Footprint{}, err
	}
	polynomials := int64(sessionPolynomials * 8 * s.n)
	f := Footprint{EnclaveShared: polynomials, HostShared: polynomials, HostConnection: s.hostConnectionBytes()}
	for _, c := range p.Constants {
		f.EnclaveShared += int64(constantOverhead + 8*len(c.Floats) + 4*len(c.Singles) + 4*len(c.Indices))
	}
	f.EnclaveConnection = polynomials + 2*linkBuffer + l.program.ArenaBytes() + 2*int64(p.Plan.Spec.RequestBytes()) + int64(p.Plan.Spec.ReplyBytes())
	folding := 0
	for _, t := range s.products {
		f.EnclaveConnection += 8 * int64(probeWords(t))
		f.HostShared += 8 * int64(t.Groups*t.OutBlocks+1) * int64(t.InBlocks*t.WeightLength())
		folding = max(folding, foldWords(t)+3*t.RowLength)
	}
	f.EnclaveConnection += 8 * int64(folding)
	for _, op := range s.steps {
		toHost, fromHost := s.messageBytes(s.products[p.Plan.Ops[op].Index])
		f.ToHost, f.FromHost = f.ToHost+toHost, f.FromHost+fromHost
	}
	return f, nil
}
