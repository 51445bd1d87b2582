// Package plan reads what a cluster needs of the plan.json that hecc compile writes.
package plan

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/runtime/hint"
)

// Plan describes a compiled program. It holds no weight.
type Plan struct {
	Version          int     `json:"hecc_plan"`
	Program          string  `json:"program"`
	Mode             string  `json:"mode"`
	Batch            int     `json:"batch"`
	KeyBytes         int64   `json:"key_bytes"`
	RequestBytes     int64   `json:"request_bytes"`
	ResponseBytes    int64   `json:"response_bytes"`
	PredictedSeconds float64 `json:"predicted_seconds"`
	// Files has the SHA-256 of each file of the compile.
	Files map[string]string `json:"files"`
}

// Read refuses a program that a cluster must not serve.
func Read(path string) (p Plan, err error) {
	const remedy = "use the plan.json in the folder that hecc compile wrote"
	f, err := os.Open(path)
	if err != nil {
		return p, hint.Add(err, remedy)
	}
	defer func() { _ = f.Close() }()
	const longest, largest = 64 << 20, 1 << 50
	if err := json.NewDecoder(io.LimitReader(f, longest)).Decode(&p); err != nil || p.Version < 1 {
		return p, hint.Add(fmt.Errorf("%s is not a plan", path), remedy)
	}
	if p.Version > 1 {
		return p, hint.Add(fmt.Errorf("%s is from a newer hecc", path), "upgrade hecc-cluster")
	}
	if err := CheckMode(p.Mode); err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	if p.Program == "" || p.KeyBytes < 0 || min(p.RequestBytes, p.ResponseBytes) < 1 || max(p.KeyBytes, p.RequestBytes, p.ResponseBytes) > largest {
		return p, hint.Add(fmt.Errorf("%s lacks the program's hash or its sizes", path), remedy)
	}
	return p, nil
}

// ProgramFile returns the program.json beside the plan at a path, or "" if there is none.
func (p Plan) ProgramFile(path string) (string, error) {
	path = filepath.Join(filepath.Dir(path), published.FileName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if fmt.Sprintf("%x", sha256.Sum256(text)) != p.Files[published.FileName] {
		return "", hint.Add(fmt.Errorf("%s is not the file that the plan beside it lists", path), "copy both from one compile")
	}
	return string(text), nil
}

// CheckMode refuses every mode but fhe, which is also that of a program that names none.
func CheckMode(mode string) error {
	if mode != "" && mode != "fhe" {
		return hint.Add(fmt.Errorf("the program is in %.32q mode, and a cluster carries only fhe mode, because its queue is not trusted", mode),
			"compile with --mode fhe, or have clients call the server directly")
	}
	return nil
}
