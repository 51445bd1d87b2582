// Package verdict names the bits of the word that begins an assisted enclave's reply.
package verdict

// A reply with neither bit holds the outputs. Any other holds zeros.
const (
	Fuse = 1 << iota
	HostFailed
)
