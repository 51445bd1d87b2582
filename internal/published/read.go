package published

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/assisted"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/programfile"
)

// Program is what a compile gave its clients. One of its specs is set.
type Program struct {
	File     []byte
	FHE      *runtime.Spec
	Assisted *assisted.Spec
	// Magnitudes is from the plan beside the file, if there is one for this program.
	Magnitudes map[string][]float64
}

// Read takes a compiled folder, or its program file.
func Read(path string) (p Program, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return p, err
	}
	file := path
	if info.IsDir() {
		file = filepath.Join(path, FileName)
	}
	if p.File, err = os.ReadFile(file); errors.Is(err, fs.ErrNotExist) {
		file = filepath.Join(path, "internal", "spec", "spec.go")
		if p.File, err = fromSource(file); errors.Is(err, fs.ErrNotExist) {
			return p, hint.Add(fmt.Errorf("%s holds no compiled program", path), "name a folder that hecc compile wrote, or its %s", FileName)
		}
	}
	if err != nil {
		return p, err
	}
	checked, err := programfile.Parse(p.File, programfile.Pin{})
	if err != nil {
		return p, fmt.Errorf("%s: %w", file, err)
	}
	var id string
	if p.Assisted = checked.Assisted(); p.Assisted != nil {
		id = p.Assisted.ID
	} else {
		p.FHE = new(checked.Program().Spec())
		id = p.FHE.ID
	}
	var plan struct {
		Program    string
		Magnitudes map[string][]float64
	}
	if text, err := os.ReadFile(filepath.Join(filepath.Dir(file), "plan.json")); err == nil && json.Unmarshal(text, &plan) == nil && plan.Program == id {
		p.Magnitudes = plan.Magnitudes
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, p.File)
	p.File = compact.Bytes()
	return p, err
}
