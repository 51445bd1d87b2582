package codegen

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/hecc/hecc/runtime/hint"
)

// goModule is a module that holds the output folder.
type goModule struct {
	dir  string
	file *modfile.File
	// base is the import path of the output folder in the module.
	base string
}

func (m *goModule) hasHecc() bool {
	return m.file.Module.Mod.Path == heccModule || requiredVersion(m.file, heccModule) != ""
}

// moduleAt returns the module whose root is dir, or nil if dir has no go.mod.
func moduleAt(dir, output string) (*goModule, error) {
	name := filepath.Join(dir, goMod)
	if !isRegular(name) {
		return nil, nil
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	f, err := modfile.Parse(name, text, nil)
	if err != nil && dir != output {
		// This go.mod is never written back, so the directives of a later Go can be skipped.
		f, err = modfile.ParseLax(name, text, nil)
	}
	if err != nil {
		return nil, err
	}
	if f.Module == nil || module.CheckImportPath(f.Module.Mod.Path) != nil {
		if dir != output {
			return nil, nil
		}
		return nil, hint.Add(fmt.Errorf("%s has no valid module line", name), "repair it, or name another folder with -o")
	}
	relative, err := filepath.Rel(dir, output)
	if err != nil {
		return nil, err
	}
	return &goModule{dir: dir, file: f, base: path.Join(f.Module.Mod.Path, filepath.ToSlash(relative))}, nil
}

// moduleAbove returns the module around the output folder, or nil if there is none that could
// import it. The folder is named both as it was given and with its links resolved.
func moduleAbove(given, resolved string) (*goModule, error) {
	given, err := filepath.Abs(given)
	if err != nil {
		return nil, err
	}
	var found [2]*goModule
	for i, output := range []string{given, resolved} {
		dir := nearest(filepath.Dir(output), goMod)
		// The go command ignores a go.mod in the temporary folder itself.
		if dir == "" || dir == output || dir == filepath.Clean(os.TempDir()) {
			return nil, nil
		}
		if found[i], err = moduleAt(dir, output); found[i] == nil {
			return nil, err
		}
	}
	// The go command goes by the name that it is run under, so both must give the same answer.
	m := found[1]
	inside := strings.Split(strings.TrimPrefix(m.base, m.file.Module.Mod.Path), "/")
	if m.base != found[0].base || module.CheckImportPath(m.base) != nil || slices.Contains(inside, "vendor") {
		return nil, nil
	}
	return m, nil
}

// workspaceOf returns the path of the nearest go.work at or above a folder, or "", and whether it
// uses the module in moduleDir.
func workspaceOf(from, moduleDir string) (name string, used bool) {
	dir := nearest(from, goWork)
	if dir == "" {
		return "", false
	}
	name = filepath.Join(dir, goWork)
	text, err := os.ReadFile(name)
	if err != nil {
		return name, false
	}
	f, err := modfile.ParseWork(name, text, nil)
	if err != nil {
		return name, false
	}
	return name, slices.ContainsFunc(f.Use, func(use *modfile.Use) bool {
		target := filepath.FromSlash(use.Path)
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		target, err := resolve(target)
		return err == nil && target == moduleDir
	})
}

// nearest returns the closest folder at or above dir that has a file of that name, or "".
func nearest(dir, name string) string {
	for !isRegular(filepath.Join(dir, name)) {
		if filepath.Dir(dir) == dir {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// resolve returns the absolute path, without symbolic links, of a folder that may not exist yet.
func resolve(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// The working directory's name may hold links, which a leading ".." must not cancel.
		if wd, err = filepath.EvalSymlinks(wd); err != nil {
			return "", err
		}
		dir = filepath.Join(wd, dir)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return resolved, err
	}
	parent, err := resolve(filepath.Dir(dir))
	return filepath.Join(parent, filepath.Base(dir)), err
}

func isRegular(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// readRegular reads a small file. It refuses a link, a pipe or a device in the file's place.
func readRegular(name string) ([]byte, error) {
	const largest = 64 << 20
	info, err := os.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > largest {
		return nil, refusal([]string{name + " " + notOurs})
	}
	return os.ReadFile(name)
}
