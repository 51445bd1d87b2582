package access

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// rereadAfter is how soon a change of the file takes effect.
const rereadAfter = time.Second

// File is a list that its owner edits while the server runs. It is safe for concurrent use, and a nil one has nobody.
type File struct {
	path string
	log  *slog.Logger
	list atomic.Pointer[List]

	// mu is held while the file is read, and guards the rest.
	mu    sync.Mutex
	read  time.Time
	fault string
}

// OpenFile reads a list. If a later version is faulty, that is logged and the last good one holds.
func OpenFile(path string, log *slog.Logger) (*File, error) {
	f := &File{path: path, log: log}
	return f, f.load()
}

// ReadFile returns the text of a list, once it has parsed.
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
	list, err := Parse(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, list, nil
}

func (f *File) load() error {
	_, list, err := ReadFile(f.path)
	if f.read = time.Now(); err == nil {
		f.list.Store(list)
	}
	return err
}

// Find returns the client that has a token.
func (f *File) Find(token string) (Client, bool) {
	if f == nil {
		return Client{}, false
	}
	f.refresh()
	return f.list.Load().Find(token)
}

func (f *File) refresh() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.read) < rereadAfter {
		return
	}
	if err := f.load(); err == nil {
		f.fault = ""
	} else if err.Error() != f.fault {
		f.fault = err.Error()
		f.log.Error("keeping the old list of clients", "error", err)
	}
}
