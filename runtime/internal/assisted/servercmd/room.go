package servercmd

import (
	"cmp"
	"fmt"

	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/sgx/hosted"
)

const (
	// Gramine allows 900 descriptors. A client's connection takes one, and a session another.
	mostSessions, mostConnections = 256, 600

	// A plan's shared memory covers this many connections without a session, and this much of their messages.
	sharedConnections, sharedMessageBytes = 64, 1 << 20
	// tlsBytes is what a peer can make a connection hold: a handshake message, a record, and a stack.
	tlsBytes = 192 << 10
)

// room is how many of each thing the enclave's memory holds. An exchange is a request with its reply.
type room struct{ sessions, exchanges, connections int }

// divide gives as many sessions as were asked for, or for 0 three quarters of those that fit. The rest of
// the memory is for connections that have none.
func divide(plan *assisted.Plan, memory int64, asked int) (room, error) {
	shared, each := plan.Memory.Shared, max(plan.Memory.Connection, 1)
	fit := int((memory - shared) / each)
	switch {
	case fit < 1:
		return room{}, hint.Add(fmt.Errorf("the enclave needs at least %d MiB of memory, and has %d MiB", (shared+each+1<<20-1)>>20, memory>>20),
			"give it more")
	case asked > min(fit, mostSessions):
		return room{}, hosted.NoRoom{Err: hint.Add(fmt.Errorf("the enclave has room for %d connections in %d MiB, not %d", min(fit, mostSessions), memory>>20, asked),
			"ask for fewer, or compile the model with a larger --enclave-memory")}
	}
	sessions, messages := cmp.Or(asked, min(fit-fit/4, mostSessions)), plan.Spec.RequestBytes()+plan.Spec.ReplyBytes()
	others := int((memory - shared - int64(sessions)*each) / int64(tlsBytes+messages))
	connections := min(sessions+others+sharedConnections, mostConnections)
	return room{sessions, min(sessions+others+sharedMessageBytes/messages, connections), connections}, nil
}
