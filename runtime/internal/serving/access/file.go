package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/saved"
)

// rereadAfter is how soon a change of the file takes effect.
const rereadAfter = time.Second

// File is a list that its owner edits while the server runs. It is safe for concurrent use, and a nil one has nobody.
type File struct {
	path string
	log  *slog.Logger
	list atomic.Pointer[List]

	// mu is held while the file is read, and guards the rest.
	mu   sync.Mutex
	read time.Time
	// good is the last list that parsed, and outcome what was last logged.
	good    *List
	outcome string
	// An editor may leave the file empty or missing for a moment, so that revokes only if it is found twice.
	wasEmpty bool
}

// OpenFile reads a list. If a later version is faulty, that is logged, and the clients of the last good one whose tokens are
// still there are served as before. So a slip in an edit neither stops the service nor keeps a revoked client in.
func OpenFile(path string, log *slog.Logger) (*File, error) {
	f := &File{path: path, log: log}
	outcome, err := f.load()
	f.outcome = outcome
	return f, err
}

// ReadFile returns the text of a list, even if that does not parse.
func ReadFile(path string) ([]byte, *List, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, MaxListBytes+1))
	if err != nil {
		return nil, nil, err
	}
	text = saved.Text(text)
	list, err := Parse(text)
	if err != nil {
		return text, nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, list, nil
}

// load returns a text that changes with the file.
func (f *File) load() (outcome string, err error) {
	text, list, err := ReadFile(f.path)
	isEmpty := len(text) == 0 && (errors.Is(err, fs.ErrNotExist) || !errors.As(err, new(*fs.PathError)))
	switch f.read = time.Now(); {
	case err == nil:
		f.good = list
		f.list.Store(list)
	case len(text) > 0 || isEmpty && f.wasEmpty:
		f.list.Store(f.good.onlyIn(text))
	}
	f.wasEmpty = isEmpty
	return fmt.Sprint(sha256.Sum256(text), err, f.list.Load().Len()), err
}

// Find returns the client that has a token.
func (f *File) Find(token string) (Client, bool) {
	return f.FindHash(sha256.Sum256([]byte(token)))
}

// FindHash is Find by a token's SHA-256, which is all that a client of assisted mode shows.
func (f *File) FindHash(hash [sha256.Size]byte) (Client, bool) {
	if f == nil {
		return Client{}, false
	}
	f.refresh()
	client, found := f.list.Load().byHash[hash]
	return client, found
}

func (f *File) refresh() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.read) < rereadAfter {
		return
	}
	outcome, err := f.load()
	if outcome == f.outcome {
		return
	}
	f.outcome = outcome
	switch clients := f.list.Load().Len(); {
	case err == nil:
		f.log.Info("the list of clients has changed", "clients", clients)
	case clients == 0:
		f.log.Error("every listed client is revoked", "error", err)
	default:
		f.log.Error("keeping the old list of clients, less those whose tokens are gone", "clients", clients, "error", err)
	}
}
