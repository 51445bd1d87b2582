// Package scratch makes files for what does not fit in memory.
package scratch

import "os"

// File is a temporary file.
type File struct {
	*os.File
	named bool
}

// Create makes an empty file. Without a name it goes however the process ends. Windows refuses, and leaves it to Discard.
func Create(prefix string) (*File, error) {
	file, err := os.CreateTemp("", prefix)
	if err != nil {
		return nil, err
	}
	return &File{file, os.Remove(file.Name()) != nil}, nil
}

// Discard removes the file, if there is one. Nothing in it needs keeping, so no error matters.
func (f *File) Discard() {
	if f == nil {
		return
	}
	_ = f.Close()
	if f.named {
		_ = os.Remove(f.Name())
	}
}
