package sgxtest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
	"github.com/hecc/hecc/runtime/internal/sgx/gramine"
)

// inherited is read by Inherit alone.
const inherited = "HECC_SGXTEST"

// RootSHA256 returns the hash of the authority's root certificate.
func RootSHA256() string { return fmt.Sprintf("%x", sha256.Sum256(testCA().root.certificate.Raw)) }

// replace sets a variable until the test ends.
func replace(t testing.TB, variable *string, value string) {
	old := *variable
	*variable = value
	t.Cleanup(func() { *variable = old })
}

// Trust makes this process trust the authority in Intel's place until the test ends.
// Like TrustRoot, Install and UseDevice, it must not be called in a parallel test.
func Trust(t testing.TB) { TrustRoot(t, RootSHA256()) }

// TrustRoot is Trust for the root of a stored fixture.
func TrustRoot(t testing.TB, rootSHA256 string) { replace(t, &dcap.RootSHA256, rootSHA256) }

// UseDevice makes this process take dir for /dev/attestation until the test ends.
func UseDevice(t testing.TB, dir string) { replace(t, &gramine.Dir, dir) }

// Install puts this process on the machine until the test ends: it trusts the authority, and
// enclave.Open uses the stand-in, whose folder it returns.
func (p *Platform) Install(t testing.TB) string {
	t.Helper()
	dir := p.Device(t)
	Trust(t)
	UseDevice(t, dir)
	return dir
}

// Env returns the entry of the environment that puts a child on the machine, if the child is a test
// binary that calls Inherit.
func (p *Platform) Env(t testing.TB) string {
	t.Helper()
	return inherited + "=" + RootSHA256() + ":" + p.Device(t)
}

// Inherit obeys Env's entry, if there is one. A child calls it first, as from TestMain.
func Inherit() {
	if root, dir, ok := strings.Cut(os.Getenv(inherited), ":"); ok {
		dcap.RootSHA256, gramine.Dir = root, dir
	}
}

// LinkFlags returns the value of go build's -ldflags that puts any program on the machine, such as
// a generated client or server. runtimePath is the import path of the program's package runtime.
func (p *Platform) LinkFlags(t testing.TB, runtimePath string) string {
	t.Helper()
	return fmt.Sprintf("-X '%[1]s/internal/sgx/dcap.RootSHA256=%[2]s' -X '%[1]s/internal/sgx/gramine.Dir=%[3]s'",
		runtimePath, RootSHA256(), p.Device(t))
}
