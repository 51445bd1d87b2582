package clientcmd

import (
	"fmt"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/attest"
)

// revisions lists the weights that verified receipts have named. During a roll-out there may be two.
type revisions []string

func (r *revisions) note(receipt *attest.Receipt) {
	if revision := receipt.Revision(); revision != "" && !slices.Contains(*r, revision) {
		*r = append(*r, revision)
	}
}

func (r revisions) report(w io.Writer) {
	for _, revision := range r {
		fmt.Fprintln(w, "verified receipts from revision", revision)
	}
}
