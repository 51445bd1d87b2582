package attest_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/sgx/ratls"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

// exchange sends a secret, and checks that the server gets it exactly when the client sees no error.
func exchange(t *testing.T, server, client *tls.Config) (resumed bool, err error) {
	t.Helper()
	listener := must(tls.Listen("tcp", "127.0.0.1:0", server))
	defer func() { _ = listener.Close() }()
	received := make(chan string, 1)
	go func() {
		conn := must(listener.Accept())
		defer func() { _ = conn.Close() }()
		got, _ := io.ReadAll(conn)
		received <- string(got)
	}()
	conn := tls.Client(must(net.Dial("tcp", listener.Addr().String())), client)
	if _, err = conn.Write([]byte("secret")); err == nil {
		_ = conn.CloseWrite()
		_, _ = io.ReadAll(conn) // takes any session ticket
	}
	_ = conn.Close()
	if got := <-received; err == nil && got != "secret" || err != nil && got != "" {
		t.Errorf("the server got %q, and the client %v", got, err)
	}
	return conn.ConnectionState().DidResume, err
}

func presenting(der []byte, key *ecdsa.PrivateKey) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
}

func TestHandshakes(t *testing.T) {
	p := sgxtest.New(config{})
	genuine := open(t, p, program)
	bare, simulated := must(enclave.Open(program)), must(enclave.OpenSimulated(program))
	strict, lax := attest.Verifier{Policy: policyOf(p)}, attest.Verifier{Policy: attest.SimulatedPolicy(program)}
	withSource := func(p *sgxtest.Platform) attest.Verifier {
		return attest.Verifier{Policy: strict.Policy, Collateral: loaded(t, p.Collateral())}
	}

	// An impostor has the enclave's evidence, and a key of its own.
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	copied := must(ratls.ParseCertificate(certificate(genuine)))
	reclaimed := *copied
	reclaimed.Claims = ratls.Claims(must(x509.MarshalPKIXPublicKey(key.Public())), program, "")
	plain := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key))

	for name, c := range map[string]struct {
		server  *tls.Config
		client  attest.Verifier
		refusal string
	}{
		"carried collateral":       {genuine.TLSConfig(), strict, ""},
		"client's collateral":      {bare.TLSConfig(), withSource(p), ""},
		"client's collateral wins": {genuine.TLSConfig(), withSource(sgxtest.New(config{Status: "Revoked"})), "revoked"},
		"no collateral":            {bare.TLSConfig(), strict, "no collateral"},
		"expired":                  {genuine.TLSConfig(), attest.Verifier{Policy: strict.Policy, At: time.Now().Add(sgxtest.Validity)}, "expired"},
		"another program":          {open(t, p, otherProgram).TLSConfig(), strict, `runs program "ffff"`},
		"debug":                    {open(t, sgxtest.New(config{Debug: true}), program).TLSConfig(), strict, "debug mode"},
		"no quote":                 {presenting(plain, key), strict, "holds no quote"},
		"copied evidence":          {presenting(must(copied.Certificate(key)), key), strict, "for another key"},
		"copied quote":             {presenting(must(reclaimed.Certificate(key)), key), strict, "report data"},
		"simulated on both sides":  {simulated.TLSConfig(), lax, ""},
		"simulated server only":    {simulated.TLSConfig(), withSource(p), "is simulated"},
		"simulated client only":    {genuine.TLSConfig(), lax, "is not one"},
		"simulated, other program": {must(enclave.OpenSimulated(otherProgram)).TLSConfig(), lax, "runs program"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := exchange(t, c.server, c.client.TLSConfig())
			wantRefusal(t, err, c.refusal)
		})
	}

	_, err := exchange(t, presenting(certificate(genuine), key), strict.TLSConfig())
	wantError(t, err, "invalid signature")

	server, client := genuine.TLSConfig(), strict.TLSConfig()
	server.MinVersion, server.MaxVersion, client.MinVersion = tls.VersionTLS12, tls.VersionTLS12, tls.VersionTLS12
	_, err = exchange(t, server, client)
	wantRefusal(t, err, "TLS 1.3")
}

func TestAResumedSessionIsVerifiedAgain(t *testing.T) {
	p := sgxtest.New(config{})
	server, v := open(t, p, program).TLSConfig(), attest.Verifier{Policy: policyOf(p)}
	server.SessionTicketsDisabled = false
	client := v.TLSConfig()
	client.ServerName, client.ClientSessionCache = "enclave", tls.NewLRUClientSessionCache(1)
	must(exchange(t, server, client))
	if !must(exchange(t, server, client)) {
		t.Fatal("the session was not resumed")
	}
	v.At = time.Now().Add(sgxtest.Validity)
	client.VerifyConnection = v.VerifyConnection
	_, err := exchange(t, server, client)
	wantRefusal(t, err, "expired")
}

func TestTheLargestCollateralFitsAHandshakeAndAReceipt(t *testing.T) {
	const others = 8 << 10
	p := sgxtest.New(config{EditTCBInfo: set("padding", strings.Repeat("x", ratls.MaxEndorsementsSize-others))})
	e, v := open(t, p, program), attest.Verifier{Policy: policyOf(p)}
	must(v.VerifyReceipt(t.Context(), must(e.Sign(statement)), statement))

	p.Config.EditTCBInfo = set("padding", strings.Repeat("x", ratls.MaxEndorsementsSize))
	_, err := e.LoadCollateral(t.Context(), loaded(t, p.Collateral()))
	wantError(t, err, "holds at most")
	_, err = exchange(t, e.TLSConfig(), v.TLSConfig())
	wantRefusal(t, err, "")
}
