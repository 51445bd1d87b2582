package servercmd

import (
	"crypto/sha256"
	"crypto/subtle"

	"github.com/hecc/hecc/runtime/internal/assisted/channel"
	"github.com/hecc/hecc/runtime/internal/serving/access"
)

// tokens says who may be served, and how much.
type tokens struct {
	shared string
	// clients and ledger are nil without a list.
	clients *access.File
	ledger  *access.Ledger
}

// admit returns the client that has shown a token. If that may not send a sample, there may be a reason to tell it.
func (t tokens) admit(shown channel.Shown) (client access.Client, status channel.Status, reason string) {
	if client, isListed := t.clients.FindHash(shown); isListed {
		if err := t.ledger.Allows(client, 1); err != nil {
			return client, channel.OverQuota, err.Error()
		}
		return client, channel.Ready, ""
	}
	want := sha256.Sum256([]byte(t.shared))
	if t.shared == "" && t.clients == nil || t.shared != "" && subtle.ConstantTimeCompare(shown[:], want[:]) == 1 {
		return client, channel.Ready, ""
	}
	return client, channel.Unauthorized, ""
}

// spend counts a sample, and reports whether it is within a client's quota.
func (t tokens) spend(client access.Client) bool {
	return t.ledger == nil || t.ledger.Spend(client, 1) == nil
}
