package serve

import (
	"cmp"
	"context"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/keystore"
)

// diskCalls is how many of clients' calls may block on the disk at once. Each holds a thread, and one too many ends an enclave.
// Beside them, only the holders of a few locks and the evaluations touch the disk.
const diskCalls = 4

// shareOf returns the name under which a client gets its share. Without a token of its own that is its key set's, which it cannot
// make up as it can a credential.
func shareOf(client access.Client, keys string) string { return cmp.Or(client.Name, keys) }

// diskFor returns the gate of a share's calls. They run even if their client has gone, since they also clean up.
func (s *Server) diskFor(share string) atomicfile.Gate {
	return func(work func() error) error { return s.disk.Do(context.Background(), share, work) }
}

// uploads is the share of those that come without a token of their own, whose key sets have no standing yet.
const uploads = "new keys"

func (s *Server) senderOf(ctx context.Context) keystore.Sender {
	client := access.ClientOf(ctx)
	return keystore.Sender{Name: client.Name, Disk: s.diskFor(shareOf(client, uploads))}
}

// samples is what a request counts for in a quota.
func (s *Server) samples() int { return new(s.model.Program.Spec()).BatchSize() }
