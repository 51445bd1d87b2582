package clientcmd

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/internal/atomicfile"
	"github.com/hecc/hecc/runtime/internal/cli"
	"github.com/hecc/hecc/runtime/internal/receipts"
)

// exchanged is what passed for one sample or batch: nothing, if the client refused it.
type exchanged struct {
	request, response *runtime.Message
	receipt           *attest.Receipt
}

// transcript holds the responses on disk until they may be decrypted, and saves what was asked for.
type transcript struct {
	program             *runtime.Program
	spool               *os.File
	saved               []*atomicfile.File
	requests, responses *runtime.MessageWriter
	receipts            receipts.Writer
}

// newTranscript saves into dir unless that is "", and never over a file that the command reads.
func newTranscript(p *runtime.Program, dir string, attested bool, read []cli.Path) (*transcript, error) {
	spool, err := os.CreateTemp("", "hecc-responses-")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, it then goes with the process, however that ends.
	_ = os.Remove(spool.Name())
	t := &transcript{program: p, spool: spool}
	names := []string{"requests.ct", "responses.ct", "responses.ct" + receipts.Suffix}
	to := []io.Writer{io.Discard, io.Discard, io.Discard}
	if !attested {
		names = names[:2]
	}
	for i := 0; dir != "" && i < len(names); i++ {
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
	err := errors.Join(t.requests.Write(x.request), t.responses.Write(x.response))
	if err == nil && x.receipt != nil {
		return t.receipts.Write(x.receipt)
	}
	return err
}

// finish commits what is saved, and returns the responses.
func (t *transcript) finish() (*runtime.MessageReader, error) {
	if err := errors.Join(t.requests.Close(), t.responses.Close(), t.receipts.Close()); err != nil {
		return nil, err
	}
	if err := atomicfile.Commit(t.saved...); err != nil {
		return nil, err
	}
	if _, err := t.spool.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return t.program.NewMessageReader(t.spool)
}

func (t *transcript) discard() {
	cli.Close(t.spool)
	_ = os.Remove(t.spool.Name())
	for _, file := range t.saved {
		file.Discard()
	}
}
