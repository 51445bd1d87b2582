package onnx

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/runtime/hint"
)

// readExternal returns the bytes of a tensor that is kept in a file beside the model.
func readExternal(modelPath string, t *onnxpb.TensorProto, length int64) ([]byte, error) {
	entries := map[string]string{}
	for _, entry := range t.GetExternalData() {
		entries[entry.GetKey()] = entry.GetValue()
	}
	data, err := readEntries(modelPath, entries, length)
	if err != nil {
		return nil, fmt.Errorf("its external data %q %w", entries["location"], err)
	}
	return data, nil
}

// readEntries words its errors to follow the name of the file.
func readEntries(modelPath string, entries map[string]string, length int64) ([]byte, error) {
	var offset int64
	if text, ok := entries["offset"]; ok {
		var err error
		if offset, err = strconv.ParseInt(text, 10, 64); err != nil || offset < 0 {
			return nil, fmt.Errorf("has the invalid offset %q", text)
		}
	}
	// Some writers say 0 for a length that follows from the shape.
	if text, ok := entries["length"]; ok && text != "0" && text != strconv.FormatInt(length, 10) {
		return nil, fmt.Errorf("has the length %q, but the tensor's shape needs %d bytes", text, length)
	}
	path, err := locate(modelPath, entries["location"])
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file")
	}
	if head, err := readRange(path, 0, int64(len(lfsMagic))); err == nil && string(head) == lfsMagic {
		return nil, hint.Add(errors.New("is a Git LFS pointer, not the data itself"), lfsHint)
	}
	if offset > info.Size() || length > info.Size()-offset {
		return nil, hint.Add(fmt.Errorf("is too short: it has %d bytes, and the tensor needs %d from offset %d", info.Size(), length, offset), transferHint)
	}
	data, err := readRange(path, offset, length)
	if err != nil {
		return nil, unreadable(err)
	}
	return data, nil
}

// locate returns the real path of a file that the model names, so long as it is in the model's
// folder. A model that is a link has two folders, its own and its target's: download caches link
// both the model and its data into one store.
func locate(modelPath, location string) (string, error) {
	const placeHint = "keep the data beside the model, under the name that the model gives it"
	if !filepath.IsLocal(location) {
		return "", hint.Add(errors.New("lies outside the model's folder"), placeHint)
	}
	// Split, unlike Dir, leaves a ".." that follows a link for the file system to resolve.
	dir, _ := filepath.Split(modelPath)
	own, err := realPath(dir + ".")
	if err != nil {
		return "", unreadable(err)
	}
	target, err := realPath(modelPath)
	if err != nil {
		return "", unreadable(err)
	}
	folders := []string{own, filepath.Dir(target)}
	for _, folder := range folders {
		path, err := realPath(filepath.Join(folder, location))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", unreadable(err)
		}
		holds := func(folder string) bool {
			relative, err := filepath.Rel(folder, path)
			return err == nil && filepath.IsLocal(relative)
		}
		if !slices.ContainsFunc(folders, holds) {
			return "", hint.Add(errors.New("is a link that leads outside the model's folder"), placeHint)
		}
		return path, nil
	}
	return "", hint.Add(errors.New("is missing"), placeHint)
}

func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		current, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = current + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

func unreadable(err error) error { return fmt.Errorf("cannot be read: %w", withoutPath(err)) }
