package enclave

import (
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

// checkCPU refuses a process whose AES, GCM or checksum of weights reads tables by secret indices. The host answers CPUID,
// and so could choose those tables under the same measurement.
var checkCPU = sync.OnceValue(func() error {
	switch {
	case builtWithTables():
		return hint.Add(errors.New("an enclave needs constant-time AES, and this build has none"), "build it without -tags purego")
	case !goChoseHardwareAES():
		return hint.Add(errors.New("an enclave needs constant-time AES, and Go has not chosen it on this CPU"),
			"the host must report AES-NI, PCLMULQDQ, SSSE3 and SSE4.1, and GODEBUG must neither turn them off nor set fips140")
	case !wire.HidesWeights():
		return hint.Add(errors.New("an enclave needs constant-time checksums, and this CPU has none"), "the host must report SSE4.2")
	}
	return nil
})

// goChoseHardwareAES reads the decision that Go made at its start: asked again, the host could answer
// otherwise. It shows only in a TLS hello, which puts AES-GCM before ChaCha20 under the very condition on
// which AES and GCM use their assembly. A hello without ChaCha20, as in FIPS mode, shows nothing.
func goChoseHardwareAES() bool {
	var offered []uint16
	client, server := net.Pipe()
	var hello sync.WaitGroup
	hello.Go(func() {
		_ = tls.Client(client, &tls.Config{MinVersion: tls.VersionTLS13, ServerName: "self"}).Handshake()
	})
	_ = tls.Server(server, &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		offered = slices.Clone(info.CipherSuites)
		return nil, errors.Join(errors.New("the hello is all that is wanted"), server.Close())
	}}).Handshake()
	_ = server.Close()
	hello.Wait()
	aes := slices.Index(offered, tls.TLS_AES_128_GCM_SHA256)
	return aes >= 0 && aes < slices.Index(offered, tls.TLS_CHACHA20_POLY1305_SHA256)
}
