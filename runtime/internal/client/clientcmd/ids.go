package clientcmd

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

const idsFormat = "hecc ids v1"

// idsFile keeps the ids with the client between encrypt and decrypt.
type idsFile struct {
	Format string   `json:"format"`
	Column string   `json:"column"`
	IDs    []string `json:"ids"`
}

func writeIDs(w io.Writer, ids samples.IDs) error {
	return json.NewEncoder(w).Encode(idsFile{idsFormat, ids.Column, ids.Texts})
}

// readIDs returns none without a path.
func readIDs(path string) (samples.IDs, error) {
	if path == "" {
		return samples.IDs{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return samples.IDs{}, err
	}
	defer cli.Close(file)
	var stored idsFile
	if json.NewDecoder(file).Decode(&stored) != nil || stored.Format != idsFormat || stored.Column == "" {
		return samples.IDs{}, cli.InFile(path, hint.Add(errors.New("this is not a file of ids, or it is damaged"),
			"name the file that encrypt wrote with --id COLUMN --ids FILE"))
	}
	return samples.IDs{Column: stored.Column, Texts: stored.IDs}, nil
}
