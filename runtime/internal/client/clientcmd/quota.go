package clientcmd

import (
	inner "github.com/hecc/hecc/runtime/internal/client/remote"
	"github.com/hecc/hecc/runtime/remote"
)

// cutsPaidRun is kept out of the public Connection.
func cutsPaidRun(connection *remote.Connection, err error) bool {
	return inner.CutsPaidRun((*inner.Connection)(connection), err)
}
