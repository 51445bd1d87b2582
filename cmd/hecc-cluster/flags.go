package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"unicode"

	"github.com/hecc/hecc/runtime/size"
)

// sizeFlag is a number of bytes, with the text that gave it.
type sizeFlag struct {
	bytes int64
	text  string
}

func (f *sizeFlag) String() string { return f.text }
func (f *sizeFlag) Type() string   { return "size" }

func (f *sizeFlag) Set(text string) (err error) {
	f.text = text
	f.bytes, err = size.Parse(text)
	return err
}

// secretFlag names a file that holds one secret, since other users can see a command line.
type secretFlag struct{ path string }

func (f secretFlag) read() (string, error) {
	if f.path == "" {
		return "", nil
	}
	file, err := os.Open(f.path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	const longest = 8 << 10
	content, err := io.ReadAll(io.LimitReader(file, longest+1))
	secret := strings.TrimSpace(string(content))
	if err == nil && (secret == "" || len(content) > longest || strings.ContainsFunc(secret, unicode.IsControl)) {
		err = fmt.Errorf("%s must hold one line, with the secret alone", f.path)
	}
	return secret, err
}

// hostOf returns the host in a flag's HOST:PORT.
func hostOf(flag, address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "" || strings.ContainsAny(address, "/@ ") {
		return "", fmt.Errorf("--%s must be HOST:PORT, such as 127.0.0.1:8443", flag)
	}
	return host, nil
}
