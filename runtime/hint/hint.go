// Package hint lets an error carry what the user can do about it.
package hint

import (
	"fmt"
	"slices"
	"strings"
)

// lead begins each hint in a message.
const lead = "\n  hint: "

type hinted struct {
	cause error
	hint  string
}

func (h *hinted) Error() string { return h.cause.Error() + lead + h.hint }
func (h *hinted) Unwrap() error { return h.cause }

// Add returns an error that wraps err, and whose message gives a hint on a line of its own.
func Add(err error, format string, args ...any) error {
	return &hinted{err, fmt.Sprintf(format, args...)}
}

// Split returns an error's message without its hints, and the hints in the order in which it gives them.
func Split(err error) (cause string, hints []string) {
	cause, hints = err.Error(), collect(err)
	for _, hint := range hints {
		cause = strings.Replace(cause, lead+hint, "", 1)
	}
	return cause, hints
}

func collect(err error) (hints []string) {
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk that errors.As would end at the first match
	case *hinted:
		return append(collect(wrapper.cause), wrapper.hint)
	case interface{ Unwrap() error }:
		return collect(wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range wrapper.Unwrap() {
			hints = slices.Concat(hints, collect(inner))
		}
	}
	return hints
}
