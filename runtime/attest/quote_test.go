package attest_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

type config = sgxtest.Config

func set(field string, value any) func(map[string]any) {
	return func(body map[string]any) { body[field] = value }
}

func flip(at int, bits byte) func([]byte) { return func(b []byte) { b[at] ^= bits } }

func TestMachinesAndPolicies(t *testing.T) {
	sgxtest.Trust(t)
	base := sgxtest.New(config{}).Config
	build, signer := fmt.Sprintf(`"mrenclave": "%x"`, base.MREnclave), fmt.Sprintf(`"mrsigner": "%x"`, base.MRSigner)
	everything := build + `, "advisories": ["INTEL-SA-1", "INTEL-SA-2"], "tcb_statuses": ["SWHardeningNeeded",
		"ConfigurationNeeded", "ConfigurationAndSWHardeningNeeded", "OutOfDate", "OutOfDateConfigurationNeeded"]`
	one, both := []string{"INTEL-SA-1"}, []string{"INTEL-SA-2", "INTEL-SA-1"}
	past := time.Now().Add(-time.Minute)
	const wrongQE = "does not match Intel's QE identity"
	for name, c := range map[string]struct {
		machine                 config
		policy, refusal, status string
	}{
		"up to date":              {status: "UpToDate []"},
		"up to date with advice":  {machine: config{Advisories: one}, status: "UpToDate [INTEL-SA-1]"},
		"debug":                   {machine: config{Debug: true}, policy: everything, refusal: "debug mode"},
		"another build":           {machine: config{MREnclave: [32]byte{1}}, refusal: "MRENCLAVE 0100"},
		"one of two builds":       {policy: fmt.Sprintf(`"mrenclave": ["%064d", "%x"]`, 0, base.MREnclave), status: "UpToDate []"},
		"signer":                  {machine: config{ProductID: 7, SVN: 3}, policy: signer + `, "product_id": 7, "min_svn": 3`, status: "UpToDate []"},
		"signer, debug":           {machine: config{Debug: true}, policy: signer + `, "product_id": 0, "min_svn": 0`, refusal: "debug mode"},
		"signer, old version":     {machine: config{ProductID: 7, SVN: 2}, policy: signer + `, "product_id": 7, "min_svn": 3`, refusal: "security version 2"},
		"signer, another product": {machine: config{ProductID: 8}, policy: signer + `, "product_id": 7, "min_svn": 0`, refusal: "product 8"},
		"another signer":          {machine: config{MRSigner: [32]byte{1}}, policy: signer + `, "product_id": 0, "min_svn": 0`, refusal: "MRSIGNER 0100"},

		"status not named":   {machine: config{Status: "SWHardeningNeeded", Advisories: one}, policy: build + `, "advisories": "INTEL-SA-1"`, refusal: "status is SWHardeningNeeded"},
		"advisory not named": {machine: config{Status: "OutOfDate", Advisories: both}, policy: build + `, "tcb_statuses": "OutOfDate", "advisories": "INTEL-SA-1"`, refusal: "subject to INTEL-SA-2,"},
		"unknown status":     {machine: config{Status: "Splendid", QEStatus: "OutOfDate"}, policy: everything, refusal: "is unknown"},
		"unknown QE status":  {machine: config{QEStatus: "Splendid"}, policy: everything, refusal: "is unknown"},
		"old evaluation":     {machine: config{EditQEIdentity: set("tcbEvaluationDataNumber", 17)}, policy: build + `, "min_tcb_evaluation": 18`, refusal: "evaluation 17"},
		"recent evaluation":  {policy: build + `, "min_tcb_evaluation": 18`, status: "UpToDate []"},

		"outdated QE":          {machine: config{QEStatus: "OutOfDate", QEAdvisories: one}, refusal: "status is OutOfDate [INTEL-SA-1]"},
		"outdated QE, allowed": {machine: config{Status: "SWHardeningNeeded", Advisories: one, QEStatus: "OutOfDate", QEAdvisories: both}, policy: everything, status: "OutOfDate [INTEL-SA-1 INTEL-SA-2]"},
		"outdated QE and BIOS": {machine: config{Status: "ConfigurationNeeded", QEStatus: "OutOfDate"}, policy: everything, status: "OutOfDateConfigurationNeeded []"},

		"revoked level":  {machine: config{Status: "Revoked"}, policy: everything, refusal: "platform's TCB level is revoked"},
		"revoked QE":     {machine: config{QEStatus: "Revoked"}, policy: everything, refusal: "enclave's TCB level is revoked"},
		"revoked PCK":    {machine: config{RevokePCK: true}, refusal: `PCK Certificate" is revoked`},
		"revoked PCK CA": {machine: config{RevokePCKCA: true}, refusal: `Platform CA" is revoked`},
		"revoked signer": {machine: config{RevokeSigner: true}, refusal: `TCB Signing" is revoked`},

		"QE signer":          {machine: config{EditQEReport: flip(128, 1)}, refusal: wrongQE},
		"QE product":         {machine: config{EditQEReport: flip(256, 2)}, refusal: wrongQE},
		"QE miscselect":      {machine: config{EditQEReport: flip(16, 1)}, refusal: wrongQE},
		"QE attributes":      {machine: config{EditQEReport: flip(48, 16)}, refusal: wrongQE},
		"QE masked bit":      {machine: config{EditQEReport: flip(48, 4)}, status: "UpToDate []"},
		"QE without a mask":  {machine: config{EditQEIdentity: set("attributesMask", "")}, refusal: wrongQE},
		"QE below all":       {machine: config{EditQEReport: flip(258, 8)}, refusal: "quoting enclave is below every level"},
		"QE for another key": {machine: config{EditQEReport: flip(320, 1)}, refusal: "does not vouch"},
		"QE data padding":    {machine: config{EditQEReport: flip(383, 1)}, refusal: "does not vouch"},

		"another FMSPC":       {machine: config{EditTCBInfo: set("fmspc", "112233445566")}, refusal: "is for FMSPC 112233445566"},
		"another PCEID":       {machine: config{EditTCBInfo: set("pceId", "0100")}, refusal: "PCEID 0100"},
		"TDX TCB info":        {machine: config{EditTCBInfo: set("id", "TDX")}, refusal: `id "TDX"`},
		"old TCB info format": {machine: config{EditTCBInfo: set("version", 2)}, refusal: "version 2"},
		"unknown TCB type":    {machine: config{EditTCBInfo: set("tcbType", 1)}, refusal: "type 1"},
		"TDX QE identity":     {machine: config{EditQEIdentity: set("id", "TD_QE")}, refusal: `id "TD_QE"`},
		"no level":            {machine: config{EditTCBInfo: set("tcbLevels", nil)}, refusal: "platform is below every level"},
		"empty level":         {machine: config{EditTCBInfo: set("tcbLevels", []any{map[string]any{"tcbStatus": "UpToDate"}})}, refusal: "0 components"},
		"own TCB info":        {machine: config{SignTCBInfoWithPCK: true}, refusal: "exactly 2 certificates"},
		"expired TCB info":    {machine: config{EditTCBInfo: set("nextUpdate", past)}, refusal: "the TCB info expired"},
		"expired QE identity": {machine: config{EditQEIdentity: set("nextUpdate", past)}, refusal: "the QE identity expired"},
		"undated TCB info":    {machine: config{EditTCBInfo: set("nextUpdate", nil)}, refusal: "the TCB info expired"},
	} {
		t.Run(name, func(t *testing.T) {
			p := sgxtest.New(c.machine)
			v := attest.Verifier{Policy: policy("%s", cmp.Or(c.policy, build)), Collateral: loaded(t, p.Collateral())}
			r, err := v.VerifyQuote(t.Context(), p.Quote([64]byte{9}), [64]byte{9})
			if wantRefusal(t, err, c.refusal); err == nil && fmt.Sprintf("%s %v", r.TCBStatus, r.Advisories) != c.status {
				t.Errorf("got %s %v, want %s", r.TCBStatus, r.Advisories, c.status)
			}
		})
	}
}

func TestRevocationListsMustBePresentSignedAndCurrent(t *testing.T) {
	sgxtest.Trust(t)
	p := sgxtest.New(config{})
	stale := sgxtest.New(config{Issued: time.Now().Add(-2 * sgxtest.Validity)}).Collateral()
	for name, other := range map[string]string{"pck_crl.der": "root_crl.der", "root_crl.der": "pck_crl.der"} {
		files := p.Collateral()
		for want, list := range map[string][]byte{"list is missing": nil, "list was not signed": files[other], "list expired": stale[name]} {
			files[name] = list
			_, err := attest.Verifier{Policy: policyOf(p), Collateral: loaded(t, files)}.VerifyQuote(t.Context(), p.Quote([64]byte{}), [64]byte{})
			wantRefusal(t, err, want)
		}
	}
}

func TestEveryByteOfTheReportDataCounts(t *testing.T) {
	sgxtest.Trust(t)
	p := sgxtest.New(config{})
	v, quote := attest.Verifier{Policy: policyOf(p), Collateral: loaded(t, p.Collateral())}, p.Quote([64]byte{})
	eachFlip(make([]byte, 64), 1, func(_ int, data []byte) {
		_, err := v.VerifyQuote(t.Context(), quote, [64]byte(data))
		wantRefusal(t, err, "report data")
	})
}

func TestOnlyIntelsRootIsTrusted(t *testing.T) {
	p := sgxtest.New(config{})
	t.Setenv("HECC_SGXTEST", sgxtest.RootSHA256()+":")
	_, err := attest.Verifier{Policy: policyOf(p), Collateral: loaded(t, p.Collateral())}.VerifyQuote(t.Context(), p.Quote([64]byte{}), [64]byte{})
	wantRefusal(t, err, "does not end at Intel's SGX root")
}

func TestMalformedQuotes(t *testing.T) {
	sgxtest.Trust(t)
	p := sgxtest.New(config{})
	v, quote := attest.Verifier{Policy: policyOf(p), Collateral: loaded(t, p.Collateral())}, p.Quote([64]byte{})
	with := func(at int, b ...byte) []byte { return slices.Concat(quote[:at], b, quote[at+len(b):]) }
	for want, changed := range map[string][]byte{
		"version 4": with(0, 4), "key type 3": with(2, 3), "is not Intel": with(12, 0), "data of type 3": with(1046, 3),
		"do not add up": with(1048, 0xff, 0xff, 0xff, 0xff), "add up": append(slices.Clone(quote), 0),
		"cannot be an SGX quote": make([]byte, 1<<20), "exactly 3 certificates": with(len(quote)-1, 'x'),
	} {
		_, err := v.VerifyQuote(t.Context(), changed, [64]byte{})
		wantRefusal(t, err, want)
	}
	for n := range quote {
		_, err := v.VerifyQuote(t.Context(), quote[:n], [64]byte{})
		wantRefusal(t, err, "quote")
	}
}
