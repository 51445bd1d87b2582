package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/hecc/hecc/runtime/internal/common/saved"
	"github.com/hecc/hecc/runtime/size"
)

// Bytes is a flag for a size.
type Bytes int64

func (b *Bytes) String() string { return strconv.FormatInt(int64(*b), 10) }

// Set implements flag.Value.
func (b *Bytes) Set(text string) error {
	bytes, err := size.Parse(text)
	if err == nil {
		*b = Bytes(bytes)
	}
	return err
}

// ReadSmall reads a file that has no reason to be large.
func ReadSmall(path string) ([]byte, error) {
	const limit = 1 << 20
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer Close(f)
	content, err := io.ReadAll(io.LimitReader(f, limit+1))
	if len(content) > limit {
		return nil, fmt.Errorf("%s is larger than %d bytes, so it is not the right file", path, limit)
	}
	return content, err
}

// ReadToken reads a token from a file, where other users cannot see it as they can a command line.
// It returns "" only for the path "".
func ReadToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	content, err := ReadSmall(path)
	token := strings.TrimSpace(string(saved.Text(content)))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty, and should hold a token", path)
	}
	return token, err
}
