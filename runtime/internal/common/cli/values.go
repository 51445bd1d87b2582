package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

// Bytes is a flag for a size. It reads 4GiB and 4G as powers of 1024, and 4GB as a power of 1000.
type Bytes int64

func (b *Bytes) String() string { return strconv.FormatInt(int64(*b), 10) }

// Set implements flag.Value.
func (b *Bytes) Set(text string) error {
	text = strings.ToLower(text)
	number := strings.TrimRight(text, "kmgtib ")
	units := map[string]float64{"": 1, "b": 1}
	binary, decimal := 1.0, 1.0
	for _, prefix := range []string{"k", "m", "g", "t"} {
		binary, decimal = 1024*binary, 1000*decimal
		units[prefix], units[prefix+"i"], units[prefix+"ib"], units[prefix+"b"] = binary, binary, binary, decimal
	}
	size, err := strconv.ParseFloat(number, 64)
	if size *= units[strings.TrimSpace(text[len(number):])]; err != nil || !(size >= 1 && size <= 1<<60) {
		return errors.New("write a size such as 4GiB or 500MB")
	}
	*b = Bytes(size)
	return nil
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
	token := strings.TrimSpace(string(content))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty, and should hold a token", path)
	}
	return token, err
}
