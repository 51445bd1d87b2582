package attest_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

// issue signs a certificate with its own key, unless there is an issuer.
func issue(template x509.Certificate, issuer *tls.Certificate) tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.Subject, template.NotAfter = pkix.Name{CommonName: rand.Text()}, time.Now().Add(time.Hour)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: &template, PrivateKey: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, &template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

func TestAPCCSIsTrustedByItsCertificateOrItsAuthority(t *testing.T) {
	sgxtest.Trust(t)
	p := sgxtest.New(config{})
	serving := func(c tls.Certificate) string {
		server := httptest.NewUnstartedServer(p.PCCS())
		server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{c}}, log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.URL
	}
	holding := func(content []byte) string {
		return filepath.Join(sgxtest.WriteFolder(t, map[string][]byte{"ca.pem": content}), "ca.pem")
	}
	fileOf := func(c tls.Certificate) string {
		return holding(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}))
	}
	verify := func(source attest.Source) error {
		_, err := attest.Verifier{Policy: policyOf(p), Collateral: source}.VerifyQuote(t.Context(), p.Quote([64]byte{}), [64]byte{})
		return err
	}
	nameless, authority := issue(x509.Certificate{}, nil), issue(x509.Certificate{IsCA: true, BasicConstraintsValid: true}, nil)
	asInstalled := serving(nameless)
	issued := serving(issue(x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}}, &authority))
	misnamed := serving(issue(x509.Certificate{DNSNames: []string{"other.test"}}, &authority))

	wantRefusal(t, verify(attest.PCCSWithCA(asInstalled, fileOf(nameless))), "")
	wantRefusal(t, verify(attest.PCCSWithCA(issued, fileOf(authority))), "")
	for _, source := range []attest.Source{
		attest.PCCS(asInstalled, nil), attest.PCCSWithCA(asInstalled, fileOf(authority)),
		attest.PCCSWithCA(issued, fileOf(nameless)), attest.PCCSWithCA(misnamed, fileOf(authority)),
	} {
		err := verify(source)
		wantError(t, err, "failed to verify certificate")
		wantError(t, err, "--pccs-ca")
	}
	wantError(t, verify(attest.PCCSWithCA(asInstalled, holding([]byte("text")))), "no PEM certificate")
	wantError(t, verify(attest.PCCSWithCA(asInstalled, filepath.Join(t.TempDir(), "absent"))), "absent")
	wantError(t, verify(attest.PCCSWithCA(strings.Replace(asInstalled, "https", "http", 1), fileOf(nameless))), "not an https URL")
}
