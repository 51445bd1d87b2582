// Package published writes the file by which clients know a program, and reads back what an earlier compile gave them.
package published

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
)

// FileName is that of the program file in a compiled folder.
const FileName = "program.json"

// Name says how a file names its program: by an ID that was given before it, or else by its own hash, which then covers
// the Origin.
type Name struct {
	// Origin is a hash of the circuit and the weights.
	Origin string `json:"origin,omitempty"`
	ID     string `json:"id,omitempty"`
}

// left stands in for a field of a spec that is none of a client's business.
type left *struct{}

// FHE returns the file of a program, and the ID that a client finds in it.
func FHE(spec runtime.Spec, name Name) (file []byte, id string, err error) {
	return format("fhe", name, struct {
		runtime.Spec
		ID, Memory left `json:",omitempty"`
	}{Spec: spec})
}

// Assisted is FHE for the other mode.
func Assisted(spec assisted.Spec, name Name) (file []byte, id string, err error) {
	return format("assisted", name, struct {
		assisted.Spec
		ID left `json:",omitempty"`
	}{Spec: spec})
}

// format writes one line without an end, which nothing that converts line ends can change.
func format(mode string, name Name, spec any) (file []byte, id string, err error) {
	file, err = json.Marshal(struct {
		Version int    `json:"hecc_program"`
		Mode    string `json:"mode"`
		Name
		Spec any `json:"spec"`
	}{1, mode, name, spec})
	if name.ID != "" {
		return file, name.ID, err
	}
	hash := sha256.Sum256(file)
	return file, hex.EncodeToString(hash[:]), err
}
