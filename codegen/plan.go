package codegen

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
)

const (
	planFile = "plan.json"
	// The plan's own fields stand before and after the report's.
	planVersionField = "hecc_plan"
	planFilesField   = "files"
	planVersion      = 1
)

// file is one file of the output.
type file struct {
	sha256 string
	write  func(io.Writer) error
}

func fileOf(content []byte) file {
	sum := sha256.Sum256(content)
	return file{hex.EncodeToString(sum[:]), func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

// listing holds the SHA-256 of files, by their slash-separated path in the output.
type listing map[string]string

// readPlan lists the files that hecc wrote into a folder before, the plan among them. Anyone may
// have changed the plan, so paths that leave the folder are dropped.
func readPlan(dir string) (listing, error) {
	name := filepath.Join(dir, planFile)
	text, err := readRegular(name)
	if errors.Is(err, fs.ErrNotExist) {
		return listing{}, nil
	}
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	var version int
	var files listing
	if json.Unmarshal(text, &fields) != nil || json.Unmarshal(fields[planVersionField], &version) != nil {
		return nil, refusal([]string{name + " " + notOurs + ", or is damaged"})
	}
	if version > planVersion {
		return nil, refusal([]string{name + " was written by a later version of hecc"})
	}
	if json.Unmarshal(fields[planFilesField], &files) != nil || files == nil {
		return nil, refusal([]string{name + " has lost its list of files"})
	}
	maps.DeleteFunc(files, func(name, _ string) bool {
		return name == "." || !fs.ValidPath(name) || !filepath.IsLocal(name) || strings.ContainsAny(name, "\\\x00")
	})
	files[planFile] = fileOf(text).sha256
	return files, nil
}

// formatPlan keeps the report's fields in their order.
func formatPlan(report any, files map[string]file) ([]byte, error) {
	text := fmt.Appendf(nil, "{%q:%d,", planVersionField, planVersion)
	object, err := json.Marshal(report)
	if err != nil {
		return nil, fmt.Errorf("writing the report: %w", err)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil || fields[planVersionField] != nil || fields[planFilesField] != nil {
		return nil, fmt.Errorf("the report must be a JSON object without the fields %q and %q", planVersionField, planFilesField)
	}
	if len(fields) > 0 {
		text = fmt.Appendf(text, "%s,", object[1:len(object)-1])
	}
	sums := listing{}
	for name, f := range files {
		sums[name] = f.sha256
	}
	if object, err = json.Marshal(sums); err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, fmt.Appendf(text, "%q:%s}\n", planFilesField, object), "", "  ")
	return indented.Bytes(), err
}
