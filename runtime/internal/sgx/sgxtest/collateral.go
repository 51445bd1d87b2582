package sgxtest

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type object = map[string]any

func (p *Platform) document(member string, signer *holder, edit func(object), body object) []byte {
	body["issueDate"], body["nextUpdate"] = p.Config.Issued, p.Config.Issued.Add(Validity)
	body["tcbEvaluationDataNumber"] = 18
	if edit != nil {
		edit(body)
	}
	signed := must(json.Marshal(body))
	return fmt.Appendf(nil, `{%q:%s,"signature":"%x"}`, member, signed, sign(signer.key, signed))
}

func (p *Platform) level(tcb object, status string, advisories []string) object {
	l := object{"tcb": tcb, "tcbDate": p.Config.Issued, "tcbStatus": status}
	if len(advisories) > 0 {
		l["advisoryIDs"] = advisories
	}
	return l
}

// platformTCB returns the machine's versions, with one of them changed.
func platformTCB(index, change int) object {
	svns := platformSVNs
	svns[index] += change
	var components []object
	for _, svn := range svns[:16] {
		components = append(components, object{"svn": svn})
	}
	return object{"sgxtcbcomponents": components, "pcesvn": svns[16]}
}

// Collateral returns the files of a collateral folder, by name. The machine's level lies between
// levels that it just misses and one that it passes, so that a verifier must pick the right one.
func (p *Platform) Collateral() map[string][]byte {
	c, ca := &p.Config, testCA()
	tcbSigner, decoy := ca.signer, []string{"INTEL-SA-99999"}
	if c.SignTCBInfoWithPCK {
		tcbSigner = p.pck
	}
	return map[string][]byte{
		"tcb_info.json": p.document("tcbInfo", tcbSigner, c.EditTCBInfo, object{
			"id": "SGX", "version": 3, "fmspc": hex.EncodeToString(fmspc), "pceId": "0000", "tcbType": 0,
			"tcbLevels": []object{
				p.level(platformTCB(0, 1), "UpToDate", decoy),
				p.level(platformTCB(15, 1), "UpToDate", decoy),
				p.level(platformTCB(16, 1), "UpToDate", decoy),
				p.level(platformTCB(0, 0), c.Status, c.Advisories),
				p.level(platformTCB(0, -1), "OutOfDate", decoy),
			},
		}),
		"qe_identity.json": p.document("enclaveIdentity", ca.signer, c.EditQEIdentity, object{
			"id": "QE", "version": 2, "mrsigner": fmt.Sprintf("%X", qeSigner), "isvprodid": 1,
			"miscselect": "00000000", "miscselectMask": "FFFFFFFF",
			"attributes": "11000000000000000000000000000000", "attributesMask": "FBFFFFFFFFFFFFFF0000000000000000",
			"tcbLevels": []object{
				p.level(object{"isvsvn": qeSVN + 1}, "UpToDate", decoy),
				p.level(object{"isvsvn": qeSVN}, c.QEStatus, c.QEAdvisories),
				p.level(object{"isvsvn": qeSVN - 1}, "OutOfDate", decoy),
			},
		}),
		"tcb_chain.pem": tcbSigner.chain(),
		"pck_crl.der":   ca.pckCA.revocationList(c.Issued, c.Issued.Add(Validity), map[*holder]bool{p.pck: c.RevokePCK}),
		"root_crl.der": ca.root.revocationList(c.Issued, c.Issued.Add(Validity),
			map[*holder]bool{ca.pckCA: c.RevokePCKCA, ca.signer: c.RevokeSigner}),
	}
}

// CollateralFolder writes the collateral to a temporary folder.
func (p *Platform) CollateralFolder(t testing.TB) string {
	t.Helper()
	return WriteFolder(t, p.Collateral())
}

// WriteFolder writes files, by name, to a temporary folder.
func WriteFolder(t testing.TB, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// PCCS serves the machine's collateral as a caching service would.
func (p *Platform) PCCS() http.Handler {
	return CollateralHandler(p.Collateral(), hex.EncodeToString(fmspc), "platform")
}

// CollateralHandler serves the files of a collateral folder by version 4 of Intel's API, for one
// kind of machine and one PCK CA.
func CollateralHandler(files map[string][]byte, fmspc, ca string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, chain := r.URL.Query(), url.PathEscape(string(files["tcb_chain.pem"]))
		switch route, _ := strings.CutPrefix(r.URL.Path, "/sgx/certification/v4/"); {
		case route == "tcb" && strings.EqualFold(query.Get("fmspc"), fmspc):
			w.Header().Set("TCB-Info-Issuer-Chain", chain)
			_, _ = w.Write(files["tcb_info.json"])
		case route == "qe/identity":
			w.Header().Set("SGX-Enclave-Identity-Issuer-Chain", chain)
			_, _ = w.Write(files["qe_identity.json"])
		case route == "pckcrl" && query.Get("ca") == ca && query.Get("encoding") == "der":
			_, _ = w.Write(files["pck_crl.der"])
		case route == "rootcacrl":
			fmt.Fprintf(w, "%x", files["root_crl.der"])
		default:
			http.NotFound(w, r)
		}
	})
}
