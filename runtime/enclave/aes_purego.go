//go:build purego

package enclave

import "testing"

// builtWithTables spares test binaries, which take the tag to run whole servers on the portable kernels.
func builtWithTables() bool { return !testing.Testing() }
