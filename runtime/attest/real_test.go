package attest_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

// realQuote is a quote from hardware, with its collateral and the answers that other verifiers gave.
type realQuote struct {
	files    map[string][]byte
	quote    []byte
	data     [64]byte
	verifier attest.Verifier // accepts the quote
}

func (q *realQuote) recorded(pattern string) string {
	return string(regexp.MustCompile(pattern).FindSubmatch(q.files["SOURCE.txt"])[1])
}

func (q *realQuote) recordedTime(pattern string) time.Time {
	return must(time.Parse(time.RFC3339, q.recorded(pattern)))
}

func eachRealQuote(t *testing.T, test func(*testing.T, *realQuote)) {
	shared := os.Getenv("HECC_SHARED")
	if shared == "" {
		t.Skip("HECC_SHARED is not set, so there are no real quotes")
	}
	for _, name := range []string{"automata", "cmc", "phala"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, q := filepath.Join(shared, "sgx-quotes", name), &realQuote{files: map[string][]byte{}}
			for _, entry := range must(os.ReadDir(dir)) {
				q.files[entry.Name()] = must(os.ReadFile(filepath.Join(dir, entry.Name())))
			}
			q.quote, q.data = q.files["quote.bin"], [64]byte(must(hex.DecodeString(q.recorded(`Report data: (\w+)`))))
			q.verifier = attest.Verifier{
				Policy: policy(`"mrenclave": %q, "tcb_statuses": %q, "advisories": %s`, q.recorded(`MRENCLAVE: (\w+)`),
					q.recorded(`TCB status: (\w+)`), must(json.Marshal(strings.Fields(q.recorded(`TCB status: \w+\[(.*)\]`))))),
				Collateral: loaded(t, q.files),
				At:         q.recordedTime(`time to use: (\S+)`),
			}
			test(t, q)
		})
	}
}

func TestRealQuotesGiveTheirRecordedAnswers(t *testing.T) {
	eachRealQuote(t, func(t *testing.T, q *realQuote) {
		r, err := q.verifier.VerifyQuote(t.Context(), q.quote, q.data)
		if err != nil {
			t.Fatal(err)
		}
		for label, got := range map[string]string{
			"MRENCLAVE": hex.EncodeToString(r.MREnclave[:]), "MRSIGNER": hex.EncodeToString(r.MRSigner[:]),
			"ISVPRODID": fmt.Sprint(r.ProductID), "ISVSVN": fmt.Sprint(r.SVN),
			"Platform TCB status": fmt.Sprintf("%s%v", r.TCBStatus, r.Advisories),
			"Collateral valid":    r.ValidFrom.Format(time.RFC3339) + " .. " + r.ValidUntil.Format(time.RFC3339),
		} {
			if want := q.recorded(label + `: (.*)`); got != want {
				t.Errorf("%s is %s, want %s", label, got, want)
			}
		}
	})
}

func TestRealQuotesAreValidOnlyWithTheirCollateral(t *testing.T) {
	eachRealQuote(t, func(t *testing.T, q *realQuote) {
		from, until := q.recordedTime(`valid: (\S+)`), q.recordedTime(`valid: \S+ \.\. (\S+)`)
		for at, want := range map[time.Time]string{
			from.Add(-time.Second): "is not valid until", from: "", until: "", until.Add(time.Second): "expired at",
		} {
			q.verifier.At = at
			_, err := q.verifier.VerifyQuote(t.Context(), q.quote, q.data)
			wantRefusal(t, err, want)
		}
	})
}

func TestRealQuotesFailTheDefaultPolicy(t *testing.T) {
	eachRealQuote(t, func(t *testing.T, q *realQuote) {
		q.verifier.Policy = must(attest.NewPolicy(program, q.recorded(`MRENCLAVE: (\w+)`)))
		_, err := q.verifier.VerifyQuote(t.Context(), q.quote, q.data)
		wantRefusal(t, err, "TCB status is "+q.recorded(`TCB status: (\w+)`))
	})
}

func TestRealQuotesFailWhenAnyByteIsFlipped(t *testing.T) {
	eachRealQuote(t, func(t *testing.T, q *realQuote) {
		eachFlip(q.quote, 1, func(at int, quote []byte) {
			// The changed report data is expected, so that only the signature can catch it.
			if _, err := q.verifier.VerifyQuote(t.Context(), quote, [64]byte(quote[368:])); err == nil {
				t.Errorf("a flip in byte %d passes", at)
			}
		})
	})
}

func TestRealCollateralFailsWhenAByteIsFlipped(t *testing.T) {
	eachRealQuote(t, func(t *testing.T, q *realQuote) {
		quote, chain := must(dcap.ParseQuote(q.quote)), q.files["tcb_chain.pem"]
		c := &dcap.Collateral{
			TCBInfo: q.files["tcb_info.json"], QEIdentity: q.files["qe_identity.json"], TCBChain: chain, QEChain: bytes.Clone(chain),
			PCKCRL: q.files["pck_crl.der"], RootCRL: q.files["root_crl.der"],
		}
		must(quote.Verify(c, q.verifier.At))
		signedPart := func(document []byte) []byte { return document[:bytes.LastIndex(document, []byte(`"signature"`))] }
		for i, part := range [][]byte{signedPart(c.TCBInfo), signedPart(c.QEIdentity), c.TCBChain, c.QEChain, c.PCKCRL, c.RootCRL} {
			eachFlip(part, 37, func(at int, _ []byte) {
				if _, err := quote.Verify(c, q.verifier.At); err == nil {
					t.Errorf("a flip in byte %d of part %d passes", at, i)
				}
			})
		}
	})
}

func TestRealCollateralComesThroughAPCCS(t *testing.T) {
	eachRealQuote(t, func(t *testing.T, q *realQuote) {
		server := httptest.NewServer(sgxtest.CollateralHandler(q.files, q.recorded(`FMSPC: (\w+)`), strings.ToLower(q.recorded(`PCK (\w+) CA`))))
		defer server.Close()
		q.verifier.Collateral = attest.PCCS(server.URL, nil)
		_, err := q.verifier.VerifyQuote(t.Context(), q.quote, q.data)
		wantRefusal(t, err, "")
	})
}
