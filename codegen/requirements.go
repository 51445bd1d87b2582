package codegen

import (
	"go/version"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/hecc/hecc"
)

// indirectModules are those that the runtime's own imports import. No go.mod says which of its
// lines serve which package, so a test compares this list with what the go command finds.
var indirectModules = []string{
	"github.com/ALTree/bigfloat",
	"github.com/google/go-cmp",
	"github.com/stretchr/testify",
	"go.yaml.in/yaml/v3",
	"golang.org/x/crypto",
	"golang.org/x/exp",
	"golang.org/x/sys",
}

// requirements are what a module needs in order to build a copy of the runtime.
type requirements struct {
	goVersion string
	modules   []*modfile.Require
	// sums holds the modules' lines of go.sum.
	sums []string
}

var runtimeRequirements = sync.OnceValues(func() (*requirements, error) {
	text, err := fs.ReadFile(hecc.Source(), goMod)
	if err != nil {
		return nil, err
	}
	own, err := modfile.Parse(goMod, text, nil)
	if err != nil {
		return nil, err
	}
	sums, err := fs.ReadFile(hecc.Source(), goSum)
	if err != nil {
		return nil, err
	}
	imports, err := runtimeImports()
	if err != nil {
		return nil, err
	}
	r := &requirements{goVersion: own.Go.Version}
	for _, required := range own.Require {
		direct := slices.ContainsFunc(imports, func(imported string) bool { return within(imported, required.Mod.Path) })
		if !direct && !slices.Contains(indirectModules, required.Mod.Path) {
			continue
		}
		r.modules = append(r.modules, &modfile.Require{Mod: required.Mod, Indirect: !direct})
		for _, line := range sumLines(sums) {
			if summed(line) == required.Mod || summed(line) == (module.Version{Path: required.Mod.Path, Version: required.Mod.Version + "/go.mod"}) {
				r.sums = append(r.sums, line)
			}
		}
	}
	return r, nil
})

// runtimeImports returns what the runtime's released packages need, in either mode: a go.mod outlives
// a change of mode.
func runtimeImports() ([]string, error) {
	var released []string
	err := fs.WalkDir(hecc.Source(), "runtime", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case entry.Name() == "internal":
			return fs.SkipDir
		}
		released = append(released, heccModule+"/"+name)
		return nil
	})
	if err != nil {
		return nil, err
	}
	sources, err := sourcesOf(released)
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(sources.imports)), nil
}

// requiredVersion returns the version at which a go.mod requires a module, or "".
func requiredVersion(f *modfile.File, modulePath string) string {
	for _, required := range f.Require {
		if required.Mod.Path == modulePath {
			return required.Mod.Version
		}
	}
	return ""
}

func (r *requirements) needsNewerGo(f *modfile.File) bool {
	return f.Go == nil || version.Compare("go"+f.Go.Version, "go"+r.goVersion) < 0
}

// missingFrom returns the arguments of the `go get` after which a module could build the runtime.
func (r *requirements) missingFrom(f *modfile.File) []string {
	var missing []string
	if r.needsNewerGo(f) {
		missing = append(missing, "go@"+r.goVersion)
	}
	for _, needed := range r.modules {
		have := requiredVersion(f, needed.Mod.Path)
		if have == "" || !needed.Indirect && semver.Compare(have, needed.Mod.Version) < 0 {
			missing = append(missing, needed.Mod.String())
		}
	}
	return missing
}

// addTo returns a go.mod with the requirements added. It lowers and removes nothing.
func (r *requirements) addTo(f *modfile.File) ([]byte, error) {
	if r.needsNewerGo(f) {
		if err := f.AddGoStmt(r.goVersion); err != nil {
			return nil, err
		}
	}
	var merged []*modfile.Require
	for _, required := range f.Require {
		if !slices.ContainsFunc(merged, func(m *modfile.Require) bool { return m.Mod.Path == required.Mod.Path }) {
			merged = append(merged, &modfile.Require{Mod: required.Mod, Indirect: required.Indirect})
		}
	}
	for _, needed := range r.modules {
		i := slices.IndexFunc(merged, func(m *modfile.Require) bool { return m.Mod.Path == needed.Mod.Path })
		if i < 0 {
			merged = append(merged, &modfile.Require{Mod: needed.Mod, Indirect: needed.Indirect})
		} else if semver.Compare(merged[i].Mod.Version, needed.Mod.Version) < 0 {
			merged[i].Mod = needed.Mod
		}
	}
	f.SetRequireSeparateIndirect(merged)
	f.Cleanup()
	return f.Format()
}

// addSums returns a go.sum with the requirements' lines added, in the go command's order.
func (r *requirements) addSums(existing []byte) []byte {
	lines := map[module.Version][]string{}
	var modules []module.Version
	for _, line := range slices.Concat(sumLines(existing), r.sums) {
		m := summed(line)
		if lines[m] == nil {
			modules = append(modules, m)
		}
		if !slices.Contains(lines[m], line) {
			lines[m] = append(lines[m], line)
		}
	}
	module.Sort(modules)
	var text []byte
	for _, m := range modules {
		text = append(text, strings.Join(lines[m], "\n")+"\n"...)
	}
	return text
}

func sumLines(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// summed returns the module that a line of go.sum is about.
func summed(line string) module.Version {
	modulePath, rest, _ := strings.Cut(line, " ")
	moduleVersion, _, _ := strings.Cut(rest, " ")
	return module.Version{Path: modulePath, Version: moduleVersion}
}

// coverAllOf says whether a go.mod holds nothing but what hecc or `go mod tidy` would put there.
func (r *requirements) coverAllOf(f *modfile.File) bool {
	for _, required := range f.Require {
		known := slices.ContainsFunc(r.modules, func(m *modfile.Require) bool { return m.Mod.Path == required.Mod.Path })
		if !known && !required.Indirect {
			return false
		}
	}
	return len(f.Replace)+len(f.Exclude)+len(f.Retract)+len(f.Tool)+len(f.Godebug)+len(f.Ignore) == 0
}
