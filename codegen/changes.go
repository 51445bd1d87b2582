package codegen

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
)

const (
	notOurs = "was not written by hecc"
	edited  = "has been edited since hecc wrote it"
)

// refusal is the error for files that stand in the output's way.
func refusal(reasons []string) error {
	const most = 5
	reasons = slices.Compact(reasons)
	if len(reasons) > most {
		reasons = append(reasons[:most], fmt.Sprintf("and %d more files are in the way", len(reasons)-most))
	}
	return hint.Add(fmt.Errorf("%s; nothing was changed", strings.Join(reasons, "; ")),
		"move or delete what is in the way, or name another folder with -o")
}

// changes are the paths to write, in order, and those to remove.
type changes struct {
	write, remove []string
}

// findChanges compares the files with the folder, and refuses to lose anything that is the user's.
func findChanges(root *os.Root, files map[string]file, previous listing) (changes, error) {
	var c changes
	var reasons []string
	refuse := func(name, reason string) {
		reasons = append(reasons, filepath.Join(root.Name(), filepath.FromSlash(name))+" "+reason)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch found, err := examine(root, name); {
		case err != nil:
			return c, err
		case found.obstacle != "":
			refuse(found.obstacle, notOurs)
		case found.sha256 == files[name].sha256:
		case found.sha256 == "" || found.sha256 == previous[name]:
			c.write = append(c.write, name)
		case previous[name] == "":
			refuse(name, notOurs)
		default:
			refuse(name, edited)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(previous)) {
		if _, current := files[name]; current {
			continue
		}
		// A plan cannot make hecc remove a file that does not look like its own.
		found, err := examine(root, name)
		ours := found.generated || slices.Contains([]string{goMod, goSum, servedProgramFile}, name)
		switch {
		case err != nil || !ours || found.sha256 == "":
		case found.sha256 == previous[name]:
			c.remove = append(c.remove, name)
		default:
			refuse(name, edited)
		}
	}
	if len(reasons) > 0 {
		return c, refusal(reasons)
	}
	// The plan comes last, so that a compile that was killed can be repeated.
	if i := slices.Index(c.write, planFile); i >= 0 {
		c.write = append(slices.Delete(c.write, i, i+1), planFile)
	}
	return c, nil
}

// finding is what lies at a path. It is zero if nothing does.
type finding struct {
	// obstacle is the part of the path that is a link, a file for a folder, or a folder for a file.
	obstacle string
	sha256   string
	// generated says that the file begins with hecc's header.
	generated bool
}

func examine(root *os.Root, name string) (finding, error) {
	for _, part := range append(parents(name), name) {
		info, err := root.Lstat(part)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return finding{}, nil
		case err != nil:
			return finding{}, err
		case part == name && !info.Mode().IsRegular(), part != name && !info.IsDir():
			return finding{obstacle: part}, nil
		}
	}
	f, err := root.Open(name)
	if err != nil {
		return finding{}, err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	start, err := io.ReadAll(io.TeeReader(io.LimitReader(f, int64(len(header))), hash))
	if err == nil {
		_, err = io.Copy(hash, f)
	}
	return finding{sha256: hex.EncodeToString(hash.Sum(nil)), generated: string(start) == header}, err
}

// parents returns the folders on a slash-separated path, from the outermost.
func parents(name string) []string {
	var folders []string
	for i, r := range name {
		if r == '/' {
			folders = append(folders, name[:i])
		}
	}
	return folders
}
