package jobs

import (
	"net/http"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
)

// Error is a refusal, or the reason why a job failed. Its fields are the HTTP Status, a Code from
// docs/operate/protocol.md, a Message for the user, and RetryAfter, which unless 0 is when the same request
// may succeed. Under errors.Is it matches any Error with the same Code.
type Error = route.Refusal

// The refusals that every Backend needs.
var (
	ErrUnknownKeys = route.Refuse(http.StatusNotFound, route.UnknownKeys,
		"the server does not have these evaluation keys\n  hint: upload them first")
	ErrUnknownJob = route.Refuse(http.StatusNotFound, route.UnknownJob,
		"the server has no such job\n  hint: it was cancelled, has passed its retention, made way once fetched, was lost with the server's store, or was submitted with another secret key")
	ErrBadUpload = route.Refuse(http.StatusConflict, route.BadUpload,
		"the parts that the server has do not make up these evaluation keys\n  hint: upload them again")
	// ErrUnavailable is for a fault that should pass, such as a lost connection to the storage.
	ErrUnavailable = route.Later(time.Second, http.StatusServiceUnavailable, route.Unavailable, "the service is unavailable for the moment")
	// ErrGaveUp is the Status.Error of a job that has used up its tries.
	ErrGaveUp = route.Refuse(http.StatusInternalServerError, route.GaveUp,
		"every try at the job was cut short\n  hint: its operator should look for crashes, as from too little memory")
)

// Busy is the refusal for a full queue or store: 429, with a time to wait of at least a second.
func Busy(message string, wait time.Duration) *Error {
	return route.Later(wait, http.StatusTooManyRequests, route.Busy, "%s", message)
}

// ReadError reads a server's response that is no success. The caller closes the body.
func ReadError(response *http.Response) *Error { return route.ReadRefusal(response) }
