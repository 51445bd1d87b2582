package clientcmd

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/client/results"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/serving/receipts"
	"github.com/hecc/hecc/runtime/samples"
)

// exchanged is what passed for one sample or batch: nothing, if the client refused it.
type exchanged struct {
	request, response *runtime.Message
	receipt           *attest.Receipt
	// flags, if known, are those from before encryption.
	flags []error
}

// transcript holds the responses on disk until they may be decrypted, and saves what was asked for.
type transcript struct {
	program             *runtime.Program
	spool               *os.File
	saved               []*atomicfile.File
	requests, responses *runtime.MessageWriter
	receipts            receipts.Writer
	revisions           revisions
	flags               []error
}

// kept says what a transcript saves.
type kept struct{ requests, responses, receipts bool }

// newTranscript saves into dir unless that is "", and never over a file that the command reads.
func newTranscript(p *runtime.Program, dir string, keep kept, read []cli.Path) (*transcript, error) {
	spool, err := os.CreateTemp("", "hecc-responses-")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, it then goes with the process, however that ends.
	_ = os.Remove(spool.Name())
	t := &transcript{program: p, spool: spool}
	names := []string{"requests.ct", "responses.ct", "responses.ct" + receipts.Suffix}
	to := []io.Writer{io.Discard, io.Discard, io.Discard}
	for i, wanted := range []bool{keep.requests, keep.responses, keep.receipts} {
		if dir == "" || !wanted {
			continue
		}
		if to[i], err = t.create(filepath.Join(dir, names[i]), read); err != nil {
			t.discard()
			return nil, err
		}
	}
	t.requests, t.responses, t.receipts = p.NewMessageWriter(to[0]), p.NewMessageWriter(io.MultiWriter(spool, to[1])), receipts.NewWriter(to[2])
	return t, nil
}

func (t *transcript) create(path string, read []cli.Path) (io.Writer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	if err := cli.CheckOutput(cli.Path{Flag: "save", Name: path}, read...); err != nil {
		return nil, err
	}
	file, err := atomicfile.Create(path, atomicfile.Options{})
	if err == nil {
		t.saved = append(t.saved, file)
	}
	return file, err
}

func (t *transcript) add(x exchanged) error {
	t.flags = append(t.flags, x.flags...)
	err := errors.Join(t.requests.Write(x.request), t.responses.Write(x.response))
	if err == nil && x.receipt != nil {
		t.revisions.note(x.receipt)
		return t.receipts.Write(x.receipt)
	}
	return err
}

// commit puts what is saved in place, together with any other files.
func (t *transcript) commit(others ...*atomicfile.File) error {
	if err := errors.Join(t.requests.Close(), t.responses.Close(), t.receipts.Close()); err != nil {
		return err
	}
	return atomicfile.Commit(append(others, t.saved...)...)
}

// deliver commits what is saved, and decrypts the responses.
func (t *transcript) deliver(s cli.Streams, sk *runtime.SecretKey, out *results.Outputs, ids samples.IDs) error {
	if err := t.commit(); err != nil {
		return err
	}
	if _, err := t.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	responses, err := t.program.NewMessageReader(t.spool)
	if err != nil {
		return err
	}
	all, err := decryptAll(t.program, sk, responses.Next)
	if err != nil {
		return err
	}
	// The flag from before encryption names the value that caused it.
	for i, flag := range t.flags {
		all.flags[i] = cmp.Or(flag, all.flags[i])
	}
	t.revisions.report(s.Stderr)
	return out.Deliver(s, "decrypted", all.rows, all.flags, ids)
}

func (t *transcript) discard() {
	cli.Close(t.spool)
	_ = os.Remove(t.spool.Name())
	for _, file := range t.saved {
		file.Discard()
	}
}
