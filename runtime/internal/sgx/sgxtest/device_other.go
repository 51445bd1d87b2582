//go:build !unix || aix || solaris

package sgxtest

import "testing"

// Device skips the test, since the stand-in for /dev/attestation needs named pipes.
func (p *Platform) Device(t testing.TB) string {
	t.Skip("the stand-in for /dev/attestation needs named pipes")
	return ""
}
