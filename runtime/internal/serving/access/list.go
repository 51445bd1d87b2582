// Package access knows the clients to whom an owner has given tokens of their own, and holds them to their quotas.
package access

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/hecc/hecc/runtime/internal/route"
)

// MaxListBytes bounds a list's file.
const MaxListBytes = 128 << 10

// Client is one that has a token of its own. The zero Client is any of those that share a token, or need none.
type Client struct {
	// Name is safe in a log, a file's name and a NATS subject.
	Name string
	// Quota, unless 0, is how many samples it may send in each period Per, or in all if that is 0.
	Quota int64
	Per   time.Duration
}

// TellQuota marks the answer to a request that has cost some of the client's quota, if it has one.
func (c Client) TellQuota(answer http.Header) {
	if c.Quota > 0 {
		answer.Set(route.Quota, fmt.Sprint(c.Quota))
	}
}

// List finds clients by their tokens. It never changes, and a nil one has nobody.
type List struct {
	// Looking a hash up takes a time that tells nothing of any token.
	byHash map[[sha256.Size]byte]Client
}

type entry struct {
	Name  string `json:"name"`
	Token string `json:"token"`
	Quota *int64 `json:"quota"`
	Per   string `json:"per"`
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Parse reads a JSON list of objects, each with a name, a token and perhaps a quota and its period. No error quotes a token.
func Parse(text []byte) (*List, error) {
	if len(text) > MaxListBytes {
		return nil, fmt.Errorf("the list of clients is larger than %d KiB", MaxListBytes>>10)
	}
	const form = `[{"name": "alice", "token": "…", "quota": 1000, "per": "24h"}]`
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty, and the clients must be JSON of this form, or [] for none: " + form)
	}
	var entries []json.RawMessage
	err := json.Unmarshal(text, &entries)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("the clients must be JSON, which breaks at line %d; look for a comma too many or too few, a comment, or text without double quotes", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")))
	} else if err != nil || entries == nil {
		return nil, errors.New("the clients must be JSON of this form, where quota and per may be left out: " + form)
	}
	list, named := &List{map[[sha256.Size]byte]Client{}}, map[string]bool{}
	for i, object := range entries {
		var e entry
		decoder := json.NewDecoder(bytes.NewReader(object))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&e); err != nil {
			fault := "its only fields are name, token, quota and per, as in " + form
			if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field == "quota" {
				fault = "a quota is a whole number, without a point or quotes"
			} else if ok {
				fault = cmp.Or(mistyped.Field, "it") + " is of another type than in " + form
			}
			return nil, fmt.Errorf("client %d: %s", i+1, fault)
		}
		client, err := e.client()
		hash := sha256.Sum256([]byte(e.Token))
		if _, isTaken := list.byHash[hash]; err == nil && (isTaken || named[e.Name]) {
			err = errors.New("its name or its token is an earlier client's too")
		}
		if err != nil {
			return nil, fmt.Errorf("client %d: %w", i+1, err)
		}
		list.byHash[hash], named[e.Name] = client, true
	}
	return list, nil
}

func (e entry) client() (c Client, err error) {
	if c.Name = e.Name; !plainName.MatchString(e.Name) {
		return c, errors.New("a name is 1 to 64 ASCII letters, digits, hyphens and underscores")
	}
	if e.Quota != nil {
		if c.Quota = *e.Quota; c.Quota < 1 {
			return c, errors.New("a quota is at least 1; take a client off the list to give it none")
		}
	}
	if e.Per != "" {
		if c.Per, err = time.ParseDuration(e.Per); err != nil || c.Per < time.Second || e.Quota == nil {
			return c, errors.New(`"per" is the period of a quota, and needs one; it is from a second up, such as "90m" or "24h"`)
		}
	}
	return c, route.CheckToken(e.Token)
}

// onlyIn returns the clients whose tokens still stand in a text, which need not parse.
func (l *List) onlyIn(text []byte) *List {
	left := &List{map[[sha256.Size]byte]Client{}}
	for _, literal := range tokenField.FindAllSubmatch(text, -1) {
		var token string
		if json.Unmarshal(literal[1], &token) != nil {
			continue
		}
		if client, found := l.Find(token); found {
			left.byHash[sha256.Sum256([]byte(token))] = client
		}
	}
	return left
}

var tokenField = regexp.MustCompile(`(?i)"token"\s*:\s*("(?:[^"\\]|\\.)*")`)

// Find returns the client that has a token.
func (l *List) Find(token string) (c Client, found bool) {
	if l != nil {
		c, found = l.byHash[sha256.Sum256([]byte(token))]
	}
	return c, found
}

// Len counts the clients.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	return len(l.byHash)
}

type clientKey struct{}

// Identify notes in a request's context which client its token is that of. It refuses nothing.
func Identify(find func(token string) (Client, bool), next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, _ := find(route.Token(r))
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), clientKey{}, client)))
	})
}

// ClientOf returns what Identify noted.
func ClientOf(ctx context.Context) Client {
	client, _ := ctx.Value(clientKey{}).(Client)
	return client
}
