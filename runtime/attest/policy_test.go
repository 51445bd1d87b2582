package attest_test

import (
	"encoding/binary"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

func inUTF16(order binary.AppendByteOrder, text string) (b []byte) {
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = order.AppendUint16(b, unit)
	}
	return b
}

func TestPolicyIsReadAsPeopleSaveIt(t *testing.T) {
	want := `{"program":"ab","mrenclave":["` + program + `"],"tcb_statuses":["OutOfDate"],"advisories":["INTEL-SA-00615"],"min_tcb_evaluation":17}`
	loose := "{\r\n\t\"MRENCLAVE\": \" 0x" + strings.ToUpper(program) + "\",\r\n\t\"program\": \"AB\", \"min_tcb_evaluation\": 17,\r\n" +
		"\t\"tcb_statuses\": \"outofdate\", \"advisories\": [\"intel-sa-00615\"]\r\n}\r\n"
	files := map[string][]byte{
		"plain": []byte(want), "loose": []byte(loose), "marked": []byte("\ufeff" + loose),
		"little": inUTF16(binary.LittleEndian, loose), "big": inUTF16(binary.BigEndian, loose),
	}
	dir := sgxtest.WriteFolder(t, files)
	for name := range files {
		p, err := attest.ReadPolicy(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(must(json.Marshal(p))); got != want || p.Program() != "ab" || p.Simulated() {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	bySigner := `{"program":"ab","mrsigner":"` + program + `","product_id":0,"min_svn":0}`
	if got := string(must(json.Marshal(must(attest.ParsePolicy([]byte(bySigner)))))); got != bySigner {
		t.Errorf("got %s, want %s", got, bySigner)
	}
}

func TestBadPolicies(t *testing.T) {
	expand := strings.NewReplacer("BASE", `"program": "ab", "mrenclave": "`+program+`"`, "HASH", `"`+program+`"`)
	for text, want := range map[string]string{
		``:                                    "names no enclave",
		`{}`:                                  "names no enclave",
		`{"program": "ab", "mrenclave": []}`:  "names no enclave",
		`{"mrenclave": HASH}`:                 "names no program",
		`{"program": "x", "mrenclave": HASH}`: "hexadecimal digits",
		`{"program": "a", "mrenclave": "ab"}`: "64 hexadecimal digits",
		`{"program": "a", "mrenclave": 7}`:    "a string or a list",
		`null`:                                "not a JSON object",
		`[]`:                                  "not a JSON object",
		"{\nBASE,\n}":                         "line 3",
		`{BASE} {}`:                           "not JSON",
		`{BASE`:                               "not JSON",
		`{BASE, "simulated": true}`:           `unknown field "simulated"`,
		`{BASE, "MRENCLAVE": HASH}`:           "twice",
		`{BASE, "mrsigner": HASH}`:            "has both",
		`{BASE, "min_svn": 2}`:                "go together",
		`{BASE, "min_svn": 65536}`:            "0 to 65535",
		`{BASE, "min_tcb_evaluation": -1}`:    "negative",
		`{BASE, "tcb_statuses": ["Revoked"]}`: "cannot be accepted",
		`{BASE, "advisories": ["*"]}`:         "not the name of an advisory",
		`{"program": "a", "mrsigner": HASH, "product_id": 1, "min_svn": null}`: "go together",
	} {
		_, err := attest.ParsePolicy([]byte(expand.Replace(text)))
		wantError(t, err, want)
	}
	_, err := json.Marshal(attest.SimulatedPolicy(program))
	wantError(t, err, "has no file")
}

func TestAnEmptyPolicyAcceptsNothing(t *testing.T) {
	der := certificate(open(t, sgxtest.New(config{}), program))
	for _, p := range []*attest.Policy{nil, {}} {
		_, err := attest.Verifier{Policy: p}.VerifyCertificate(t.Context(), der)
		wantRefusal(t, err, "names no enclave")
	}
}
