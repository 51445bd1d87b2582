// Package sgxtest is an imaginary SGX machine for tests: a certificate authority in Intel's place,
// the quotes and collateral that it backs, and a stand-in for Gramine's /dev/attestation.
//
// A program trusts the authority only if it links this package and calls Trust, Install or Inherit,
// or was built with LinkFlags. No flag, file or variable makes any other program do so.
package sgxtest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
)

// Config describes a machine and the enclave on it. The zero value is a production enclave on an
// up-to-date machine, with collateral that is valid now.
type Config struct {
	MREnclave, MRSigner [32]byte // zero gives a fixed measurement
	ProductID, SVN      uint16
	Debug               bool

	Status, QEStatus         string // empty is UpToDate
	Advisories, QEAdvisories []string

	RevokePCK, RevokePCKCA, RevokeSigner bool

	// Issued is when the collateral's Validity begins. Zero is an hour ago.
	Issued time.Time

	// These change a part before it is signed.
	EditQEReport                func(report []byte)
	EditTCBInfo, EditQEIdentity func(body map[string]any)
	// SignTCBInfoWithPCK makes the machine vouch for itself.
	SignTCBInfoWithPCK bool
	// EditQuote changes what the stand-in for /dev/attestation answers.
	EditQuote func(quote []byte) []byte
}

// Validity is how long collateral lasts.
const Validity = 30 * 24 * time.Hour

// The machine's 16 component versions and PCESVN, its kind, and its quoting enclave.
var (
	platformSVNs = [17]int{9, 9, 3, 3, 255, 255, 1, 4, 0, 0, 0, 0, 0, 0, 0, 2, 13}
	fmspc        = []byte{0x00, 0x90, 0x6e, 0xd5, 0x00, 0x00}
	qeSigner     = sha256.Sum256([]byte("test quoting enclave"))
)

const qeSVN = 8

// Platform is one machine, with a sealing key of its own. All share one authority.
type Platform struct {
	// Config has its defaults filled in. A change shows in later quotes and collateral.
	Config Config

	pck            *holder
	attestationKey *ecdsa.PrivateKey
	sealingSecret  string
}

// New makes a machine.
func New(c Config) *Platform {
	c.MREnclave = cmp.Or(c.MREnclave, sha256.Sum256([]byte("test enclave")))
	c.MRSigner = cmp.Or(c.MRSigner, sha256.Sum256([]byte("test signer")))
	c.Status, c.QEStatus = cmp.Or(c.Status, "UpToDate"), cmp.Or(c.QEStatus, "UpToDate")
	c.Issued = cmp.Or(c.Issued, time.Now().Add(-time.Hour)).UTC().Truncate(time.Second)
	return &Platform{c, issue(testCA().pckCA, "Test SGX PCK Certificate", false, pckExtension()), newKey(), rand.Text()}
}

// PolicyJSON returns a policy file for the enclave and a program.
func (p *Platform) PolicyJSON(program string) []byte {
	return fmt.Appendf(nil, "{\"program\": %q, \"mrenclave\": \"%x\"}\n", program, p.Config.MREnclave)
}

var order = binary.LittleEndian

func report(flags byte, mrEnclave, mrSigner [32]byte, product, svn uint16, data []byte) []byte {
	b := make([]byte, 384)
	b[48], b[56] = flags, 0xe7
	copy(b[64:], mrEnclave[:])
	copy(b[128:], mrSigner[:])
	order.PutUint16(b[256:], product)
	order.PutUint16(b[258:], svn)
	copy(b[320:], data)
	return b
}

// Quote returns the enclave's quote over data.
func (p *Platform) Quote(data [64]byte) []byte {
	const initialized, debug, is64Bit, provisioning = 1, 2, 4, 16
	c, flags := &p.Config, byte(initialized|is64Bit)
	if c.Debug {
		flags |= debug
	}
	header := make([]byte, 48)
	header[0], header[2], header[8], header[10] = 3, 2, qeSVN, byte(platformSVNs[16])
	copy(header[12:], must(hex.DecodeString("939a7233f79c4ca9940a0db3957f0607")))
	signed := slices.Concat(header, report(flags, c.MREnclave, c.MRSigner, c.ProductID, c.SVN, data[:]))

	key, authentication := must(p.attestationKey.PublicKey.Bytes())[1:], make([]byte, 32)
	binding := sha256.Sum256(slices.Concat(key, authentication))
	qe := report(initialized|is64Bit|provisioning, [32]byte{1}, qeSigner, 1, qeSVN, binding[:])
	if c.EditQEReport != nil {
		c.EditQEReport(qe)
	}
	chain := append(p.pck.chain(), 0)
	proof := slices.Concat(sign(p.attestationKey, signed), key, qe, sign(p.pck.key, qe),
		order.AppendUint16(nil, uint16(len(authentication))), authentication,
		order.AppendUint16(nil, 5), order.AppendUint32(nil, uint32(len(chain))), chain)
	return slices.Concat(signed, order.AppendUint32(nil, uint32(len(proof))), proof)
}
