package clientcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// revisions lists the weights that verified receipts have named, with "" for none. During a roll-out there may be two.
type revisions []string

func (r *revisions) note(receipt *attest.Receipt) {
	if !slices.Contains(*r, receipt.Revision()) {
		*r = append(*r, receipt.Revision())
	}
}

func (r revisions) report(w io.Writer) {
	for _, revision := range r {
		if revision != "" {
			fmt.Fprintln(w, "verified receipts from revision", revision)
		} else if len(r) > 1 {
			fmt.Fprintln(w, "verified receipts from an older enclave, which names no revision")
		}
	}
}

// revisionList is the file of --revisions, which has an entry for each sample.
type revisionList struct {
	file    *atomicfile.File
	entries []*string
}

// newRevisionList writes nothing if the path is "".
func newRevisionList(path string, others []cli.Path) (_ *revisionList, err error) {
	l := new(revisionList)
	if path == "" {
		return l, nil
	}
	if err := cli.CheckOutput(cli.Path{Flag: "revisions", Name: path}, others...); err != nil {
		return nil, err
	}
	l.file, err = atomicfile.Create(path, atomicfile.Options{})
	return l, err
}

func (l *revisionList) add(x exchanged) {
	for _, flag := range x.flags {
		var entry *string
		if flag == nil && x.receipt != nil && x.receipt.Revision() != "" {
			entry = new(x.receipt.Revision())
		}
		l.entries = append(l.entries, entry)
	}
}

func (l *revisionList) commit() error {
	if l.file == nil {
		return nil
	}
	if err := json.NewEncoder(l.file).Encode(l.entries); err != nil {
		return err
	}
	return atomicfile.Commit(l.file)
}

func (l *revisionList) discard() {
	if l.file != nil {
		l.file.Discard()
	}
}
