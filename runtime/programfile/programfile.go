// Package programfile reads program.json, which is all that a client needs of a compiled model. The file may come
// from a stranger, so its security bounds and every size are checked before anything is made for it.
package programfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/client/trust"
	"github.com/hecc/hecc/runtime/internal/route"
)

const version = 1

const useOriginal = "use the program.json that hecc compile wrote, or that the server offers, unchanged"

// File is a checked program file. It is safe for concurrent use.
type File struct {
	id       string
	program  *runtime.Program
	assisted *assisted.Spec
}

// ID returns the hash by which ciphertexts, policies and receipts name the program. It is the file's SHA-256, unless
// the program was compiled to be like one that had no file.
func (f *File) ID() string { return f.id }

// Program returns the program of fhe mode, or nil for the assisted mode.
func (f *File) Program() *runtime.Program { return f.program }

// Assisted returns the program of the assisted mode, or nil for fhe mode. The caller must not change it.
func (f *File) Assisted() *assisted.Spec { return f.assisted }

// Pin says which file to accept. The zero Pin accepts any that is safe to use, whichever model it describes.
type Pin struct {
	// SHA256, if set, is that of the file, in hexadecimal.
	SHA256 string
	// Policy, if set, must be for the file's program. Unless SHA256 is set, that pins the file too.
	Policy *attest.Policy
}

// Read is Parse for the file at a path.
func Read(path string, pin Pin) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, route.MaxProgramFile+1))
	if err != nil {
		return nil, err
	}
	f, err := Parse(text, pin)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Parse checks a program file.
func Parse(text []byte, pin Pin) (*File, error) {
	if err := checkLength(text); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	syntax := json.Compact(&compact, text)
	if err := pin.check(text, compact.Bytes()); err != nil {
		return nil, err
	}
	if syntax != nil {
		return nil, hint.Add(fmt.Errorf("the program file is not JSON: %w", syntax), useOriginal)
	}
	c, err := decode(compact.Bytes())
	if err != nil {
		return nil, err
	}
	f := &File{id: cmp.Or(c.ID, sum(compact.Bytes()))}
	if pin.Policy != nil {
		if err := trust.CheckPolicy(pin.Policy, f.id); err != nil {
			return nil, err
		}
	}
	if err := f.take(c); err != nil {
		return nil, hint.Add(err, useOriginal)
	}
	return f, nil
}

func sum(text []byte) string {
	hash := sha256.Sum256(text)
	return hex.EncodeToString(hash[:])
}

func (p Pin) check(text, compact []byte) error {
	pin := strings.ToLower(p.SHA256)
	if pin == "" && p.Policy != nil {
		pin = p.Policy.Program()
	}
	switch {
	case pin == "" || pin == sum(text):
		return nil
	case pin == sum(compact):
		return hint.Add(errors.New("the program file has gained spaces or line ends, so it is not the pinned one"), useOriginal)
	case bytes.Contains(compact, fmt.Appendf(nil, `"id":%q`, pin)):
		return hint.Add(errors.New("the program's ID is older than its file, so a policy cannot vouch for that file"),
			"pin it by its own SHA-256, which the model's owner finds in plan.json")
	}
	return hint.Add(fmt.Errorf("the program file is not the pinned one: its SHA-256 is %.16s…, not %.16s…", sum(text), route.Printable(pin)), useOriginal)
}

// contents is the file's one object.
type contents struct {
	Version int    `json:"hecc_program"`
	Mode    string `json:"mode"`
	// Origin is a hash of the circuit and the weights that the file was first written for.
	Origin string          `json:"origin"`
	ID     string          `json:"id"`
	Spec   json.RawMessage `json:"spec"`
}

func decode(text []byte) (c contents, err error) {
	var head struct {
		Version int `json:"hecc_program"`
	}
	switch err := json.Unmarshal(text, &head); {
	case err != nil || head.Version < 1:
		return c, hint.Add(errors.New("this is not a program file"), useOriginal)
	case head.Version > version:
		return c, hint.Add(fmt.Errorf("the program file has version %d, and this client reads version %d", head.Version, version), "upgrade the client")
	}
	if err := decodeStrictly(text, &c); err != nil {
		return c, err
	}
	if c.ID != "" && !route.IsHex(c.ID, 2*sha256.Size) {
		return c, hint.Add(errors.New("the program file's id is not 64 lower-case hexadecimal digits"), useOriginal)
	}
	return c, nil
}

// decodeStrictly refuses an unknown field, which could change what the others mean.
func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := checkObjects(json.NewDecoder(bytes.NewReader(text)), reflect.TypeOf(into))
	if err == nil {
		err = decoder.Decode(into)
	}
	if err != nil {
		return fmt.Errorf("the program file is damaged, or needs a newer client: %.200s", route.Printable(err.Error()))
	}
	return nil
}

func (f *File) take(c contents) (err error) {
	switch c.Mode {
	case "fhe":
		var spec runtime.Spec
		if err := decodeStrictly(c.Spec, &spec); err != nil {
			return err
		}
		spec.ID, spec.Memory = f.id, runtime.MemoryPlan{}
		f.program, err = checkedProgram(spec)
		return err
	case "assisted":
		f.assisted = new(assisted.Spec)
		if err := decodeStrictly(c.Spec, f.assisted); err != nil {
			return err
		}
		f.assisted.ID = f.id
		return checkAssisted(f.assisted)
	}
	return fmt.Errorf("the program's mode %.32q is neither fhe nor assisted", c.Mode)
}
