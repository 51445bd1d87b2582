package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/route"
)

// Usage is what a client has spent in the period that began with its first sample.
type Usage struct {
	Since   time.Time `json:"since"`
	Samples int64     `json:"samples"`
}

// Spend returns a client's usage after some more samples, or the refusal that they get.
func (c Client) Spend(u Usage, samples int, now time.Time) (Usage, error) {
	if u.Samples == 0 || c.Per > 0 && now.Sub(u.Since) >= c.Per {
		u = Usage{Since: now}
	}
	if u.Samples += int64(samples); c.Quota == 0 || u.Samples <= c.Quota {
		return u, nil
	}
	if int64(samples) > c.Quota {
		return u, route.Refuse(http.StatusForbidden, route.OverQuota, "a request counts as a whole batch of %d samples, which is over %s's quota of %d", samples, c.Name, c.Quota)
	} else if c.Per == 0 {
		return u, route.Refuse(http.StatusForbidden, route.OverQuota, "this would take %s over its quota of %d samples", c.Name, c.Quota)
	}
	left := u.Since.Add(c.Per).Sub(now)
	return u, route.Later(left, http.StatusForbidden, route.OverQuota,
		"this would take %s over its quota of %d samples in %v, which starts again in %v", c.Name, c.Quota, c.Per, max(left.Round(time.Second), time.Second))
}

const ledgerVersion = 1

type ledgerFile struct {
	Version int              `json:"hecc_usage"`
	Clients map[string]Usage `json:"clients"`
}

// Ledger counts what each client has spent. It is safe for concurrent use.
type Ledger struct {
	path string
	// saving keeps an older count from replacing a newer one.
	saving sync.Mutex

	mu        sync.Mutex
	used      map[string]Usage
	isUnsaved bool
}

// OpenLedger goes on from the counts in a file, if there is one.
func OpenLedger(path string) (*Ledger, error) {
	stored := ledgerFile{Clients: map[string]Usage{}}
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case json.Unmarshal(text, &stored) != nil || stored.Version != ledgerVersion || stored.Clients == nil:
		return nil, fmt.Errorf("%s is damaged, or from a newer hecc; deleting it gives every client its whole quota again", path)
	}
	return &Ledger{path: path, used: stored.Clients}, nil
}

// Allows returns the refusal that Spend would, and counts nothing.
func (l *Ledger) Allows(c Client, samples int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := c.Spend(l.used[c.Name], samples, time.Now())
	return err
}

// Spend counts some samples, unless they are over the client's quota.
func (l *Ledger) Spend(c Client, samples int) error {
	if c.Name == "" {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	used, err := c.Spend(l.used[c.Name], samples, time.Now())
	if err == nil {
		l.used[c.Name], l.isUnsaved = used, true
	}
	return err
}

// Save writes the counts, if they have changed. A server calls it every second, and as it stops.
func (l *Ledger) Save() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	text, err := l.unsaved()
	if text == nil {
		return err
	}
	err = atomicfile.Write(l.path, atomicfile.Options{Private: true}, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isUnsaved = l.isUnsaved || err != nil
	return err
}

func (l *Ledger) unsaved() ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isUnsaved {
		return nil, nil
	}
	l.isUnsaved = false
	return json.MarshalIndent(ledgerFile{ledgerVersion, l.used}, "", "  ")
}
