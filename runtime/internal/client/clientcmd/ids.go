package clientcmd

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/samples"
)

const (
	idsFormat = "hecc ids v1"
	idsHint   = "name the ids that encrypt wrote with these requests"
)

// stampedIDs keeps the ids with the client between encrypt and decrypt. Their requests, and so their
// responses, have the same stamp.
type stampedIDs struct {
	samples.IDs
	stamp [16]byte
}

type idsFile struct {
	Format string   `json:"format"`
	Stamp  string   `json:"stamp"`
	Column string   `json:"column"`
	IDs    []string `json:"ids"`
}

// stampIDs draws a stamp at random, so that it tells the server nothing of the ids. Without ids there is none.
func stampIDs(ids samples.IDs) stampedIDs {
	stamped := stampedIDs{IDs: ids}
	if ids.Column != "" {
		_, _ = rand.Read(stamped.stamp[:]) // it never fails
	}
	return stamped
}

func (ids stampedIDs) write(w io.Writer) error {
	return json.NewEncoder(w).Encode(idsFile{idsFormat, hex.EncodeToString(ids.stamp[:]), ids.Column, ids.Texts})
}

// readIDs returns none without a path.
func readIDs(path string) (ids stampedIDs, _ error) {
	if path == "" {
		return ids, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return ids, err
	}
	defer cli.Close(file)
	var stored idsFile
	err = json.NewDecoder(file).Decode(&stored)
	stamp, stampErr := hex.DecodeString(stored.Stamp)
	if err != nil || stampErr != nil || stored.Format != idsFormat || len(stamp) != len(ids.stamp) || stored.Column == "" {
		return ids, cli.InFile(path, hint.Add(errors.New("this is not a file of ids, or it is damaged"),
			"name the file that encrypt wrote with --id COLUMN --ids FILE"))
	}
	return stampedIDs{samples.IDs{Column: stored.Column, Texts: stored.IDs}, [16]byte(stamp)}, nil
}

// guard refuses the responses to any other requests than those of the ids, which were read from a path.
func (ids stampedIDs) guard(path string, next func() (*runtime.Message, error)) func() (*runtime.Message, error) {
	return func() (*runtime.Message, error) {
		response, err := next()
		if response != nil && ids.Column != "" && response.Stamp() != ids.stamp {
			return nil, hint.Add(fmt.Errorf("these responses answer other requests than those whose ids are in %s", path), idsHint)
		}
		return response, err
	}
}
