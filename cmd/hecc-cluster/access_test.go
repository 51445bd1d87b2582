package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/hecc/hecc/runtime/remote"
)

// certified is a key with its certificate, which is good for 127.0.0.1 and can issue others.
type certified struct {
	certificate            *x509.Certificate
	key                    ed25519.PrivateKey
	pem, certFile, keyFile string
}

func newAuthority(t testing.TB) *certified { return issue(t, nil) }

func issue(t testing.TB, issuer *certified) *certified {
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	c := &certified{key: key, certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}}
	if issuer == nil {
		issuer = c
	}
	signed, err := x509.CreateCertificate(rand.Reader, c.certificate, issuer.certificate, public, issuer.key)
	must(t, err)
	c.certificate, err = x509.ParseCertificate(signed)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	c.pem = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	c.certFile, c.keyFile = writeFile(t, "tls.crt", c.pem), writeFile(t, "tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return c
}

// nkey is an identity in NATS.
type nkey struct {
	nkeys.KeyPair
	public, seed string
}

func newNKey(t *testing.T, kind nkeys.PrefixByte) nkey {
	pair, err := nkeys.CreatePair(kind)
	must(t, err)
	public, _ := pair.PublicKey()
	seed, _ := pair.Seed()
	return nkey{pair, public, string(seed)}
}

// vouch returns a JWT for another identity, with no limits.
func (k nkey) vouch(t *testing.T, kind string, subject nkey, jetStream bool) string {
	limits := map[string]int{"subs": -1, "data": -1, "payload": -1, "conn": -1}
	if jetStream {
		limits["disk_storage"], limits["streams"], limits["consumer"], limits["max_ack_pending"] = -1, -1, -1, -1
	}
	claims, err := json.Marshal(map[string]any{"iss": k.public, "sub": subject.public,
		"nats": map[string]any{"type": kind, "version": 2, "limits": limits, "subs": -1, "data": -1, "payload": -1}})
	must(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." + encode(claims)
	signature, err := k.Sign([]byte(text))
	must(t, err)
	return text + "." + encode(signature)
}

func TestCredentialsAndTLSForNATS(t *testing.T) {
	t.Parallel()
	const right, wrong = "a-secret-that-NATS-knows", "a-secret-that-is-wrong"
	operator, system, account := newNKey(t, nkeys.PrefixByteOperator), newNKey(t, nkeys.PrefixByteAccount), newNKey(t, nkeys.PrefixByteAccount)
	user, stranger := newNKey(t, nkeys.PrefixByteUser), newNKey(t, nkeys.PrefixByteUser)
	creds := func(holder nkey) string {
		return writeFile(t, "creds", fmt.Sprintf("-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n"+
			"-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n", account.vouch(t, "user", user, false), holder.seed))
	}
	authority, otherAuthority := newAuthority(t), newAuthority(t)
	server, ours := issue(t, authority), issue(t, authority)
	withTLS := fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %q, verify: true, timeout: 60 }", server.certFile, server.keyFile, authority.certFile)
	certificate := []string{"--nats-cert", ours.certFile, "--nats-key", ours.keyFile}
	// These are the permissions in docs/operate/cluster.md.
	permissions := strings.ReplaceAll(`{publish: ["hecc.<P>.>", "$KV.hecc_<P>_records.>", "$O.hecc_<P>_keys.>", "$O.hecc_<P>_data.>", "$JS.API.>", "$JS.ACK.>"],`+
		` subscribe: ["hecc.<P>.>", "_INBOX.>"]}`, "<P>", tiny(t).program.Spec().ID[:16])
	for name, test := range map[string]struct {
		config string
		good   []string
		bad    [][]string
	}{
		"token": {fmt.Sprintf("authorization { token: %q }", right),
			[]string{"--nats-token-file", writeFile(t, "token", right+"\n")},
			[][]string{{"--nats-token-file", writeFile(t, "token", wrong)}, nil}},
		"password": {fmt.Sprintf("authorization { users: [{user: hecc, password: %q, permissions: %s}] }", right, permissions),
			[]string{"--nats-user", "hecc", "--nats-password-file", writeFile(t, "password", right)},
			[][]string{{"--nats-user", "hecc", "--nats-password-file", writeFile(t, "password", wrong)}}},
		"nkey": {fmt.Sprintf("authorization { users: [{nkey: %s}] }", user.public),
			[]string{"--nats-nkey", writeFile(t, "nkey", user.seed)},
			[][]string{{"--nats-nkey", writeFile(t, "nkey", stranger.seed)}}},
		"creds": {fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %s, %s: %s }", operator.vouch(t, "operator", operator, false),
			system.public, operator.vouch(t, "account", system, false), account.public, operator.vouch(t, "account", account, true)),
			[]string{"--nats-creds", creds(user)},
			[][]string{{"--nats-creds", creds(stranger)}}},
		"TLS": {withTLS,
			append(certificate, "--nats-ca", authority.certFile),
			[][]string{{"--nats-ca", authority.certFile}, append(certificate, "--nats-ca", otherAuthority.certFile)}},
		// Nothing falls back to plain text.
		"no TLS": {"", nil, [][]string{{"--nats-ca", authority.certFile}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := clusterOn(t, tiny(t), startNATS(t, "nats", test.config))
			c.env = []string{"OTEL_LOG_LEVEL=debug"}
			var parts []*part
			for _, flags := range test.bad {
				refused := c.node(append([]string{"worker", "--server", c.server().address}, flags...)...)
				refused.exits(1, "connecting to NATS")
				parts = append(parts, refused)
			}
			c.flags = append(c.flags, test.good...)
			gateway := c.gateway("--tls-cert", server.certFile, "--tls-key", server.keyFile)
			parts = append(parts, gateway, c.worker(c.server().address))
			alice := c.newKeys(c.model.program).connect(gateway.address, func(config *remote.Config) {
				config.Certificates = []*x509.Certificate{authority.certificate}
			})
			alice.succeeds(alice.submit(0), 1)
			for _, p := range parts {
				if strings.Contains(strings.ToLower(p.Log()), "permissions violation") {
					t.Errorf("a %s needs more permissions", p.Name)
				}
				secrets := []string{right, wrong, user.seed, stranger.seed, token, alice.secret.Credential()}
				if i := slices.IndexFunc(secrets, func(secret string) bool { return strings.Contains(p.Log(), secret) }); i >= 0 {
					t.Errorf("the log of a %s holds the secret %s", p.Name, secrets[i])
				}
			}
		})
	}
}

func TestWrongUsage(t *testing.T) {
	t.Parallel()
	c := newCluster(t, tiny(t), 1)
	plan, server := c.model.path("plan.json"), c.server()
	assisted := writeFile(t, "plan.json", `{"hecc_plan": 1, "mode": "assisted"}`)
	for _, test := range []struct {
		args   []string
		status int
		saying string
	}{
		{[]string{"gateway"}, 2, "--plan is missing"},
		{[]string{"gateway", "--plan", plan, "--listen", "gateway.invalid:0"}, 2, "needs --token-file"},
		{[]string{"gateway", "--plan", plan, "--tls-cert", "c"}, 2, "go together"},
		{[]string{"gateway", "--plan", plan, "--memory", "1MiB"}, 2, "at least 128MiB"},
		{[]string{"gateway", "--plan", plan, "--memory", "lots"}, 2, "such as 4GiB"},
		{[]string{"gateway", "--plan", plan, "--queue", "0"}, 2, "at least 1"},
		{[]string{"gateway", "--plan", plan, "--lease", "0s"}, 2, "from a second"},
		{[]string{"gateway", "--plan", plan, "--token-file", writeFile(t, "token", "short")}, 1, "a token is 16 to"},
		{[]string{"gateway", "--plan", plan, "--token-file", writeFile(t, "token", "\n")}, 1, "must hold one line"},
		{[]string{"gateway", "--plan", tiny(t).path("weights.bin")}, 1, "is not a plan"},
		{[]string{"gateway", "--plan", plan, "--clients", plan}, 1, "the clients must be JSON of this form"},
		{[]string{"local", c.model.dir, "--clients", plan}, 1, "the clients must be JSON of this form"},
		{[]string{"gateway", "--plan", assisted}, 1, "carries only fhe mode"},
		{[]string{"local", strings.TrimSuffix(assisted, "plan.json")}, 1, "carries only fhe mode"},
		{[]string{"local", t.TempDir()}, 1, "the folder that hecc compile wrote"},
		{[]string{"local"}, 2, "one folder"},
		{[]string{"worker", "--tries", "0"}, 2, "at least 1"},
		{[]string{"worker", "--server", "https://" + server.address}, 2, "HOST:PORT"},
		{[]string{"worker", "--nats-user", "hecc"}, 2, "go together"},
		{[]string{"worker", "--nats-creds", "a", "--nats-nkey", "b"}, 2, "only one of"},
		{[]string{"worker", "--nats", "nats://hecc:" + token + "@" + c.nodes[0].address}, 2, "holds a credential"},
	} {
		// Should a check be missing, the command meets only this test's own servers.
		if test.args[0] != "local" {
			test.args = slices.Insert(test.args, 1, c.flags...)
		}
		if test.args[0] == "worker" {
			test.args = slices.Insert(test.args, 1, "--server", server.address)
		} else {
			test.args = slices.Insert(test.args, 1, "--listen", anyPort)
		}
		p := command(t, nil, test.args...)
		if p.exits(test.status, test.saying); strings.Contains(p.Log(), token) {
			t.Errorf("%v repeats a secret", test.args)
		}
	}
	c.node("gateway", "--plan", plan, "--listen", anyPort, "--replicas", "3").exits(1, "as many servers as --replicas")
}
