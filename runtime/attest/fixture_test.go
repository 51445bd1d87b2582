package attest_test

import (
	"bytes"
	"context"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

var update = flag.Bool("update", false, "write the fixtures of the current format version again")

func fixturePath(name string) string { return filepath.Join("testdata", "v1", name) }
func fixture(name string) []byte     { return must(os.ReadFile(fixturePath(name))) }

// fixtureVerifier trusts the authority that made the fixtures, at the time that it made them.
func fixtureVerifier(t testing.TB) attest.Verifier {
	origin := strings.Fields(string(fixture("root-and-time.txt")))
	sgxtest.TrustRoot(t, origin[0])
	return attest.Verifier{Policy: must(attest.ReadPolicy(fixturePath("policy.json"))), At: must(time.Parse(time.RFC3339, origin[1]))}
}

func storedCollateral(context.Context, []byte) (*attest.Collateral, error) {
	return attest.ParseCollateral(fixture("collateral"))
}

func writeFixtures(t *testing.T) {
	p := sgxtest.New(config{})
	e := open(t, p, program)
	for name, content := range map[string][]byte{
		"root-and-time.txt": []byte(sgxtest.RootSHA256() + " " + p.Config.Issued.Format(time.RFC3339) + "\n"),
		"policy.json":       p.PolicyJSON(program),
		"certificate.der":   certificate(e),
		"receipt":           must(must(e.Sign(statement)).MarshalBinary()),
		"collateral":        must(must(loaded(t, p.Collateral())(t.Context(), nil)).MarshalBinary()),
	} {
		if err := os.WriteFile(fixturePath(name), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestVersion1FilesStillVerify(t *testing.T) {
	if *update {
		writeFixtures(t)
	}
	v, receipt := fixtureVerifier(t), must(attest.ParseReceipt(fixture("receipt")))
	if !bytes.Equal(must(receipt.MarshalBinary()), fixture("receipt")) {
		t.Error("the receipt is written differently")
	}
	for _, v.Collateral = range []attest.Source{nil, storedCollateral} {
		_, err := v.VerifyCertificate(t.Context(), fixture("certificate.der"))
		wantRefusal(t, err, "")
		_, err = v.VerifyReceipt(t.Context(), receipt, statement)
		wantRefusal(t, err, "")
	}
}

// In each fuzz test, whatever passes must say what the fixture says.

func FuzzQuote(f *testing.F) {
	v, id := fixtureVerifier(f), must(ratls.ParseCertificate(fixture("certificate.der")))
	v.Collateral = storedCollateral
	f.Add(bytes.Clone(id.Quote))
	f.Fuzz(func(t *testing.T, quote []byte) {
		if _, err := v.VerifyQuote(t.Context(), quote, id.ReportData()); err == nil && !bytes.HasPrefix(quote, id.Quote[:432]) {
			t.Error("a changed report passes")
		}
	})
}

func FuzzCertificate(f *testing.F) {
	v, id := fixtureVerifier(f), must(ratls.ParseCertificate(fixture("certificate.der")))
	f.Add(fixture("certificate.der"))
	f.Fuzz(func(t *testing.T, der []byte) {
		if _, err := v.VerifyCertificate(t.Context(), der); err == nil && !bytes.Equal(must(ratls.ParseCertificate(der)).PublicKey, id.PublicKey) {
			t.Error("another key passes")
		}
	})
}

func FuzzReceipt(f *testing.F) {
	v := fixtureVerifier(f)
	f.Add(fixture("receipt"))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := attest.ParseReceipt(file)
		if err != nil {
			return
		}
		if _, err := v.VerifyReceipt(t.Context(), r, r.Statement()); err == nil && r.Statement() != statement {
			t.Error("another statement passes")
		}
	})
}

func FuzzPolicy(f *testing.F) {
	f.Add(fixture("policy.json"))
	f.Add([]byte(`{"program":"a","mrsigner":"` + program + `","product_id":1,"min_svn":2,"tcb_statuses":"OutOfDate","advisories":["INTEL-SA-1"]}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		if p, err := attest.ParsePolicy(file); err == nil {
			written := must(p.MarshalJSON())
			if p.Simulated() || !bytes.Equal(must(must(attest.ParsePolicy(written)).MarshalJSON()), written) {
				t.Errorf("%s does not read back", written)
			}
		}
	})
}

func BenchmarkVerifyReceipt(b *testing.B) {
	v, receipt := fixtureVerifier(b), must(attest.ParseReceipt(fixture("receipt")))
	for b.Loop() {
		must(v.VerifyReceipt(b.Context(), receipt, statement))
	}
}
