package serve

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"path/filepath"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
)

// ownCertificate returns the self-signed certificate in a server's folder, which it makes at the
// first start. Clients can pin it.
func ownCertificate(dir string) (*tls.Certificate, error) {
	certPath, keyPath := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	certificate, err := tls.LoadX509KeyPair(certPath, keyPath)
	if errors.Is(err, fs.ErrNotExist) {
		if err := selfSign(certPath, keyPath); err != nil {
			return nil, err
		}
		certificate, err = tls.LoadX509KeyPair(certPath, keyPath)
	}
	return &certificate, err
}

func selfSign(certPath, keyPath string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "hecc server"},
		NotBefore:   time.Now().AddDate(0, 0, -1),
		NotAfter:    time.Now().AddDate(10, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	var files []*atomicfile.File
	for _, part := range []struct {
		path    string
		private bool
		block   *pem.Block
	}{{keyPath, true, &pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}}, {certPath, false, &pem.Block{Type: "CERTIFICATE", Bytes: certDER}}} {
		file, err := atomicfile.Create(part.path, atomicfile.Options{Private: part.private})
		if err != nil {
			return err
		}
		defer file.Discard()
		if err := pem.Encode(file, part.block); err != nil {
			return err
		}
		files = append(files, file)
	}
	return atomicfile.Commit(files...)
}
