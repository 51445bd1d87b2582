// Package gramine reads quotes and the sealing key from the files through which Gramine offers them.
package gramine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/sgx/dcap"
)

// Dir holds the files. Only package sgxtest changes it, directly or through the linker: a host that
// could move it would choose the sealing key.
var Dir = "/dev/attestation"

// ErrNoEnclave says that the process runs outside SGX.
var ErrNoEnclave = errors.New("this process is not in an SGX enclave")

const sealingKeySize = 16

// quoting guards the report data, of which Gramine keeps one buffer for the whole process.
var quoting sync.Mutex

func read(name string) ([]byte, error) {
	f, err := os.Open(filepath.Join(Dir, name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, dcap.MaxQuoteSize+1))
}

// Check returns nil in an enclave that can make DCAP quotes. The folder alone proves nothing,
// since gramine-direct has it too.
func Check() error {
	content, err := read("attestation_type")
	switch kind := strings.TrimSpace(string(content)); {
	case errors.Is(err, fs.ErrNotExist):
		return hint.Add(ErrNoEnclave, "start it with gramine-sgx; for development, ask for a simulated enclave")
	case err != nil:
		return fmt.Errorf("reading the enclave's attestation type: %w", err)
	case kind != "dcap":
		return hint.Add(fmt.Errorf(`the enclave's attestation type is %.32q, not "dcap"`, kind),
			`set sgx.remote_attestation = "dcap" in the manifest`)
	}
	return nil
}

// writeReportData makes one write. Gramine takes the data when the file is closed.
func writeReportData(data [64]byte) error {
	f, err := os.OpenFile(filepath.Join(Dir, "user_report_data"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(data[:])
	return errors.Join(err, f.Close())
}

// Quote returns a well-formed quote that holds data.
func Quote(data [64]byte) ([]byte, error) {
	quoting.Lock()
	defer quoting.Unlock()
	if err := writeReportData(data); err != nil {
		return nil, fmt.Errorf("asking for a quote: %w", err)
	}
	quote, err := read("quote")
	if err != nil {
		return nil, hint.Add(fmt.Errorf("asking for a quote: %w", err), "check that the host runs aesmd, and that aesmd reaches a PCCS")
	}
	parsed, err := dcap.ParseQuote(quote)
	if err != nil {
		return nil, err
	}
	if parsed.Enclave.Data != data {
		return nil, errors.New("the quote holds other report data than the enclave asked for")
	}
	return quote, nil
}

// SealingKey returns a key that only this build of the enclave gets, and only on this machine.
func SealingKey() ([]byte, error) {
	key, err := read("keys/_sgx_mrenclave")
	if err != nil {
		return nil, fmt.Errorf("reading the enclave's sealing key: %w", err)
	}
	if len(key) != sealingKeySize {
		return nil, fmt.Errorf("the enclave's sealing key has %d bytes, not %d", len(key), sealingKeySize)
	}
	return key, nil
}
