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

const (
	goMod  = "go.mod"
	goSum  = "go.sum"
	goWork = "go.work"
	// localModules is the parent of the module paths that nothing else decides.
	localModules = "hecc.local"
)

// placement says how an output fits among the Go modules around it.
type placement struct {
	// base is the import path of the output folder.
	base        string
	copyRuntime bool
	// files holds the go.mod, go.sum and go.work of an output that is a module of its own.
	files    map[string][]byte
	warnings []string
}

// site is an output folder and what is known of it.
type site struct {
	dir      string // absolute, with symbolic links resolved
	previous listing
	needs    *requirements
}

// choosePlacement decides where the output's imports come from. The go command and the user may
// have changed a go.mod and go.sum that hecc wrote. Those changes are kept, so previous is updated
// to allow the files' replacement.
func choosePlacement(dir, model string, previous listing) (*placement, error) {
	needs, err := runtimeRequirements()
	if err != nil {
		return nil, err
	}
	s := &site{previous: previous, needs: needs}
	if s.dir, err = resolve(dir); err != nil {
		return nil, err
	}
	here, err := moduleAt(s.dir, s.dir)
	if err != nil {
		return nil, err
	}
	if here != nil && previous[goMod] == "" {
		return s.join(here), nil
	}
	outer, err := moduleAbove(dir, s.dir)
	if err != nil {
		return nil, err
	}
	if here != nil {
		if outer == nil || !s.canDissolve(here, outer) {
			return s.standAlone(here.file)
		}
		for _, name := range []string{goMod, goSum} {
			if _, err := s.adopt(name); err != nil {
				return nil, err
			}
		}
		s.disownEditedWorkspace()
		return s.join(outer), nil
	}
	if outer != nil && s.belongsTo(outer) {
		return s.join(outer), nil
	}
	own := new(modfile.File)
	if err := own.AddModuleStmt(newModulePath(outer, model)); err != nil {
		return nil, err
	}
	return s.standAlone(own)
}

// belongsTo says whether a folder without a go.mod should stay in the module around it. A go.mod
// would take an earlier output, or the user's own packages, out of that module.
func (s *site) belongsTo(outer *goModule) bool {
	joinedBefore := len(s.previous) > 0 && s.previous[goMod] == ""
	return outer.hasHecc() || len(s.needs.missingFrom(outer.file)) == 0 || joinedBefore || s.holdsOtherGoFiles()
}

// canDissolve says whether a module that hecc made can become part of the one around it, which has
// since come to require hecc, without losing an edit or breaking a reference to it.
func (s *site) canDissolve(own, outer *goModule) bool {
	_, used := workspaceOf(filepath.Dir(s.dir), s.dir)
	return outer.hasHecc() && own.base == outer.base && s.needs.coverAllOf(own.file) &&
		requiredVersion(outer.file, own.base) == "" && !used
}

func (s *site) holdsOtherGoFiles() bool {
	found := false
	_ = fs.WalkDir(os.DirFS(s.dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		if found = path.Ext(name) == ".go" && s.previous[name] == ""; found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// join makes the output part of a module whose go.mod is the user's.
func (s *site) join(m *goModule) *placement {
	p := &placement{base: m.base, copyRuntime: !m.hasHecc(), files: map[string][]byte{}}
	if missing := s.needs.missingFrom(m.file); p.copyRuntime && len(missing) > 0 {
		p.warnings = append(p.warnings, hint.Add(fmt.Errorf(
			"%s lacks requirements of the generated code, and hecc does not change a go.mod that it did not write", filepath.Join(m.dir, goMod)),
			"run `go get %s` and then `go mod tidy`", strings.Join(missing, " ")).Error())
	}
	return p
}

// standAlone makes the output a module, with a go.mod that is new or that hecc wrote before.
func (s *site) standAlone(own *modfile.File) (*placement, error) {
	p := &placement{base: own.Module.Mod.Path, copyRuntime: requiredVersion(own, heccModule) == "", files: map[string][]byte{}}
	if _, err := s.adopt(goMod); err != nil {
		return nil, err
	}
	sums, err := s.adopt(goSum)
	if err != nil {
		return nil, err
	}
	p.files[goSum] = s.needs.addSums(sums)
	if p.files[goMod], err = s.needs.addTo(own); err != nil {
		return nil, err
	}

	// The go command refuses to build a module that the nearest go.work does not use.
	s.disownEditedWorkspace()
	from := s.dir
	if s.previous[goWork] != "" {
		from = filepath.Dir(s.dir)
	}
	switch workspace, used := workspaceOf(from, s.dir); {
	case workspace == "" || used:
	case filepath.Dir(workspace) == s.dir:
		p.warnings = append(p.warnings, hint.Add(errors.New(workspace+" does not use the generated module"), "run `go work use .` in its folder").Error())
	default:
		p.files[goWork] = fmt.Appendf(nil, "%s\n\ngo %s\n\nuse .\n", header, own.Go.Version)
	}
	return p, nil
}

// adopt returns the text of a file that hecc wrote, and accepts whatever changes it has had.
func (s *site) adopt(name string) ([]byte, error) {
	if s.previous[name] == "" {
		return nil, nil
	}
	text, err := readRegular(filepath.Join(s.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	s.previous[name] = fileOf(text).sha256
	return text, err
}

// disownEditedWorkspace leaves a go.work to the user once they have changed it.
func (s *site) disownEditedWorkspace() {
	if text, err := readRegular(filepath.Join(s.dir, goWork)); err == nil && fileOf(text).sha256 != s.previous[goWork] {
		delete(s.previous, goWork)
	}
}

// newModulePath prefers the path that the folder would have in the module around it, so that
// joining that module later changes no import. Otherwise it depends on the model's name alone.
func newModulePath(outer *goModule, model string) string {
	if outer != nil {
		if _, _, ok := module.SplitPathVersion(outer.base); ok {
			return outer.base
		}
	}
	name := strings.ToLower(filepath.Base(model))
	words := strings.FieldsFunc(strings.TrimSuffix(name, ".onnx"), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	name = strings.Join(words, "_")
	candidate := localModules + "/" + name
	if module.CheckPath(candidate) != nil || len(name) > 64 || slices.Contains([]string{"vendor", "internal", "testdata"}, name) {
		return localModules + "/model"
	}
	return candidate
}
