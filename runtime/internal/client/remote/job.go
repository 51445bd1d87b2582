package remote

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
)

const (
	jobMagic = "hecc-job-v1"
	idBytes  = 16
)

// Job is a request that a server has accepted. It holds no secret, and can be stored as text. Keep it
// where only you can change it: it has the hashes against which the result's receipt is checked.
type Job struct {
	id          string
	keys, input protocol.Digest
}

// ID returns the job's name on the server and in its logs.
func (j Job) ID() string { return j.id }

func (j Job) path() string { return route.Jobs + j.id }

var errNoJob = hint.Add(errors.New("there is no job"), "use one that Submit returned")

// MarshalText implements encoding.TextMarshaler.
func (j Job) MarshalText() ([]byte, error) {
	if j.id == "" {
		return nil, errNoJob
	}
	return fmt.Appendf(nil, "%s:%s:%s:%s", jobMagic, j.id, j.keys, j.input), nil
}

// UnmarshalText reads what MarshalText wrote.
func (j *Job) UnmarshalText(text []byte) error {
	if fields := strings.Split(strings.TrimSpace(string(text)), ":"); len(fields) == 4 && fields[0] == jobMagic && route.IsHex(fields[1], 2*idBytes) {
		keys, keysErr := protocol.ParseDigest(fields[2])
		input, inputErr := protocol.ParseDigest(fields[3])
		if keysErr == nil && inputErr == nil {
			*j = Job{fields[1], keys, input}
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a job, which is written %s:ID:KEYS:INPUT", text, jobMagic)
}
