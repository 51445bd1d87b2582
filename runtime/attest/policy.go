package attest

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
)

var errEmptyPolicy = hint.Add(errors.New("the policy names no enclave"),
	`it needs "mrenclave", or "mrsigner" with "product_id" and "min_svn"`)

// Policy says which enclaves to accept, running which program, on platforms in which state.
// The zero Policy accepts nothing.
type Policy struct {
	program   string
	simulated bool

	mrEnclaves        []string // lower-case hexadecimal, as is mrSigner
	mrSigner          string
	productID, minSVN *uint16

	statuses, advisories []string
	minEvaluation        int
}

// NewPolicy accepts one build of an enclave, running one program, on an up-to-date platform.
// Both hashes are in hexadecimal.
func NewPolicy(program, mrEnclave string) (*Policy, error) {
	p := &Policy{program: program, mrEnclaves: []string{mrEnclave}}
	if err := p.normalize(); err != nil {
		return nil, err
	}
	return p, nil
}

// SimulatedPolicy accepts a simulated enclave that says it runs program, and nothing else. Anyone
// can be one, so it is for development only. No policy file can ask for it.
func SimulatedPolicy(program string) *Policy {
	return &Policy{program: strings.ToLower(program), simulated: true}
}

// Program returns the hash of the program that the policy names, in lower-case hexadecimal.
func (p *Policy) Program() string { return p.program }

// Simulated says whether SimulatedPolicy made p.
func (p *Policy) Simulated() bool { return p != nil && p.simulated }

func (p *Policy) empty() bool { return p == nil || len(p.mrEnclaves) == 0 && p.mrSigner == "" }

// normalize checks a policy as it was written, and gives each value its one spelling.
func (p *Policy) normalize() (err error) {
	switch bySigner := p.mrSigner != ""; {
	case p.empty():
		return errEmptyPolicy
	case bySigner && len(p.mrEnclaves) > 0:
		return hint.Add(errors.New(`the policy has both "mrenclave" and "mrsigner"`), `keep "mrenclave" to accept only those builds`)
	case bySigner != (p.productID != nil) || bySigner != (p.minSVN != nil):
		return errors.New(`"mrsigner", "product_id" and "min_svn" go together: give all three or none`)
	case p.program == "":
		return hint.Add(errors.New("the policy names no program"), `it needs "program", the hash of the compiled model`)
	case p.minEvaluation < 0:
		return errors.New(`"min_tcb_evaluation" is negative`)
	case bySigner:
		if p.mrSigner, err = measurement("mrsigner", p.mrSigner); err != nil {
			return err
		}
	}
	for i, m := range p.mrEnclaves {
		if p.mrEnclaves[i], err = measurement("mrenclave", m); err != nil {
			return err
		}
	}
	if p.program, err = ratls.Program(strings.TrimSpace(p.program)); err != nil {
		return err
	}
	known := dcap.Statuses()
	for i, status := range p.statuses {
		found := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(status)) })
		if found < 0 {
			return hint.Add(fmt.Errorf("the TCB status %q cannot be accepted", status), "choose from %s", strings.Join(known, ", "))
		}
		p.statuses[i] = known[found]
	}
	for i, advisory := range p.advisories {
		if p.advisories[i] = strings.ToUpper(strings.TrimSpace(advisory)); !strings.HasPrefix(p.advisories[i], "INTEL-") {
			return hint.Add(fmt.Errorf("%q is not the name of an advisory", advisory), "they look like INTEL-SA-00615")
		}
	}
	return nil
}

func measurement(field, text string) (string, error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x")
	if b, err := hex.DecodeString(digits); err != nil || len(b) != 32 {
		return "", fmt.Errorf("%q should be 64 hexadecimal digits, not %.80q", field, text)
	}
	return digits, nil
}

func (p *Policy) checkEnclave(e *dcap.Report) error {
	switch {
	case e.Debug():
		return hint.Add(errors.New("the enclave is in debug mode, so its host can read it"), "sign it with sgx.debug = false")
	case slices.Contains(p.mrEnclaves, hex.EncodeToString(e.MREnclave[:])):
		return nil
	case p.mrSigner == "":
		return hint.Add(fmt.Errorf("the enclave's MRENCLAVE %x is not in the policy", e.MREnclave),
			"the server must be the very build that the policy was written for")
	case p.mrSigner != hex.EncodeToString(e.MRSigner[:]):
		return fmt.Errorf("the enclave's MRSIGNER %x is not the policy's", e.MRSigner)
	case e.ProductID != *p.productID:
		return fmt.Errorf("the enclave is product %d, and the policy names product %d", e.ProductID, *p.productID)
	case e.SVN < *p.minSVN:
		return fmt.Errorf("the enclave has security version %d, and the policy demands at least %d", e.SVN, *p.minSVN)
	}
	return nil
}

func (p *Policy) checkPlatform(s *dcap.Standing) error {
	const remedy = "update the server's BIOS, microcode and SGX software, or read Intel's advisories and accept them in the policy's "
	unaccepted := slices.DeleteFunc(slices.Clone(s.Advisories), func(id string) bool { return slices.Contains(p.advisories, id) })
	switch {
	case s.Evaluation < p.minEvaluation:
		return hint.Add(fmt.Errorf("the collateral is from TCB evaluation %d, and the policy demands at least %d", s.Evaluation, p.minEvaluation),
			"fetch newer collateral")
	case s.Status == dcap.UpToDate:
		return nil
	case !slices.Contains(p.statuses, s.Status):
		return hint.Add(fmt.Errorf("the platform's TCB status is %s %v, which the policy does not accept", s.Status, s.Advisories),
			remedy+`"tcb_statuses" and "advisories"`)
	case len(unaccepted) > 0:
		return hint.Add(fmt.Errorf("the platform is subject to %s, which the policy does not accept", strings.Join(unaccepted, ", ")),
			remedy+`"advisories"`)
	}
	return nil
}
