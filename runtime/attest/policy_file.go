package attest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/saved"
)

// ReadPolicy reads the policy file at path.
func ReadPolicy(path string) (*Policy, error) {
	file, err := readFile(path)
	if err != nil {
		return nil, err
	}
	p, err := ParsePolicy(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// ParsePolicy reads a policy file: a JSON object, in UTF-8 or, after a byte order mark, UTF-16.
// An unknown or repeated field is an error, so that no slip loosens a policy.
//
//	program             the program's hash
//	mrenclave           a measurement, or a list of them; or else all three of
//	mrsigner            the hash of the key that signed the enclave,
//	product_id          its ISVPRODID, and
//	min_svn             its least ISVSVN
//	tcb_statuses        the statuses to accept besides UpToDate
//	advisories          the advisories to accept with those statuses
//	min_tcb_evaluation  the collateral's least TCB evaluation data number
func ParsePolicy(file []byte) (*Policy, error) {
	file = saved.Text(file)
	if len(bytes.TrimSpace(file)) == 0 {
		return nil, errEmptyPolicy
	}
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal(file, new(json.RawMessage)), &syntax) {
		line := 1 + bytes.Count(file[:max(0, min(int(syntax.Offset), len(file))-1)], []byte("\n"))
		return nil, hint.Add(fmt.Errorf("the policy is not JSON: line %d: %w", line, syntax), "JSON allows no comments and no trailing commas")
	}
	p := new(Policy)
	if err := p.readFields(json.NewDecoder(bytes.NewReader(file))); err != nil {
		return nil, err
	}
	if err := p.normalize(); err != nil {
		return nil, err
	}
	return p, nil
}

// policyField is where a field of the file goes, and what it should be.
type policyField struct {
	value any
	form  string
}

func (p *Policy) fields() map[string]policyField {
	const text, list, small = "a string", "a string or a list of strings", "a whole number from 0 to 65535"
	return map[string]policyField{
		"program":            {&p.program, text},
		"mrenclave":          {(*stringList)(&p.mrEnclaves), list},
		"mrsigner":           {&p.mrSigner, text},
		"product_id":         {&p.productID, small},
		"min_svn":            {&p.minSVN, small},
		"tcb_statuses":       {(*stringList)(&p.statuses), list},
		"advisories":         {(*stringList)(&p.advisories), list},
		"min_tcb_evaluation": {&p.minEvaluation, "a whole number"},
	}
}

// readFields walks the object itself, because package json lets a repeated field replace the first.
func (p *Policy) readFields(d *json.Decoder) error {
	if first, err := d.Token(); err != nil || first != json.Delim('{') {
		return errors.New("the policy is not a JSON object")
	}
	fields, seen := p.fields(), map[string]bool{}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return err
		}
		name := strings.ToLower(fmt.Sprint(token))
		switch field, known := fields[name]; {
		case !known:
			return hint.Add(fmt.Errorf("the policy has an unknown field %.80q", token),
				"the fields are %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case seen[name]:
			return fmt.Errorf("the policy has the field %q twice", name)
		case d.Decode(field.value) != nil:
			return fmt.Errorf("the policy's %q should be %s", name, field.form)
		}
		seen[name] = true
	}
	return nil
}

// stringList lets one string stand for a list of one.
type stringList []string

func (l *stringList) UnmarshalJSON(b []byte) error {
	if bytes.HasPrefix(b, []byte(`"`)) {
		b = slices.Concat([]byte("["), b, []byte("]"))
	}
	return json.Unmarshal(b, (*[]string)(l))
}

// MarshalJSON returns the policy's file. A simulated policy has none.
func (p *Policy) MarshalJSON() ([]byte, error) {
	if p.empty() {
		return nil, errors.New("an empty or simulated policy has no file")
	}
	return json.Marshal(struct {
		Program       string   `json:"program"`
		MREnclave     []string `json:"mrenclave,omitempty"`
		MRSigner      string   `json:"mrsigner,omitempty"`
		ProductID     *uint16  `json:"product_id,omitempty"`
		MinSVN        *uint16  `json:"min_svn,omitempty"`
		Statuses      []string `json:"tcb_statuses,omitempty"`
		Advisories    []string `json:"advisories,omitempty"`
		MinEvaluation int      `json:"min_tcb_evaluation,omitempty"`
	}{p.program, p.mrEnclaves, p.mrSigner, p.productID, p.minSVN, p.statuses, p.advisories, p.minEvaluation})
}
