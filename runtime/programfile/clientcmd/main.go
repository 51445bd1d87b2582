// Package clientcmd is the body of hecc-client.
//
// Deprecated: Only hecc itself needs this.
package clientcmd

import inner "github.com/hecc/hecc/runtime/internal/universal/clientcmd"

// Main runs the client of whichever program the process's arguments name, and exits.
func Main() { inner.Main() }
