package codegen

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const bareModule = "module example.com/app\n\ngo 1.26.0\n"

func TestPlacement(t *testing.T) {
	needs, err := runtimeRequirements()
	must(t, err)
	complete := bareModule
	for _, m := range needs.modules {
		complete += "require " + m.Mod.Path + " " + m.Mod.Version + "\n"
	}
	const local = "hecc.local/tiny"
	for _, c := range []struct {
		name   string
		around tree
		dir    string
		base   string
		// has lists which of "copy", "go.mod", "go.work" and "warning" the output has.
		has string
	}{
		{"no module", nil, "out", local, "copy go.mod"},
		{"requires hecc", tree{goMod: usesHecc}, "a/b", "example.com/app/a/b", ""},
		{"root that requires hecc", tree{goMod: usesHecc}, ".", "example.com/app", ""},
		{"hecc itself", tree{goMod: "module " + heccModule + "\n"}, "out", heccModule + "/out", ""},
		{"without hecc", tree{goMod: bareModule}, "out", "example.com/app/out", "copy go.mod"},
		{"with the runtime's needs", tree{goMod: complete}, "out", "example.com/app/out", "copy"},
		{"root without hecc", tree{goMod: bareModule}, ".", "example.com/app", "copy warning"},
		{"beside a package", tree{goMod: bareModule, "p/p.go": "package p"}, "p", "example.com/app/p", "copy warning"},
		{"no import path", tree{goMod: usesHecc}, "mon modèle", local, "copy go.mod"},
		{"vendor", tree{goMod: usesHecc}, "vendor/out", local, "copy go.mod"},
		{"no module path", tree{goMod: bareModule}, "v1", local, "copy go.mod"},
		{"workspace above", tree{goWork: "go 1.26.0\nuse ./other\n"}, "out", local, "copy go.mod go.work"},
		{"workspace that uses it", tree{goWork: "go 1.26.0\nuse ./out\n"}, "out", local, "copy go.mod"},
		{"workspace here", tree{goWork: "go 1.26.0\n"}, ".", local, "copy go.mod warning"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(c.around.writeTo(t, t.TempDir()))
			p, err := choosePlacement(c.dir, "tiny.onnx", listing{})
			must(t, err)
			var has []string
			for i, present := range []bool{p.copyRuntime, p.files[goMod] != nil, p.files[goWork] != nil, p.warnings != nil} {
				if present {
					has = append(has, []string{"copy", goMod, goWork, "warning"}[i])
				}
			}
			if got := strings.Join(has, " "); p.base != c.base || got != c.has {
				t.Errorf("got %s with %q, want %s with %q", p.base, got, c.base, c.has)
			}
		})
	}
}

func TestModulePathFromAnyModelName(t *testing.T) {
	for model, want := range map[string]string{
		"dir/ResNet-20.v2.onnx": "resnet_20_v2", "模型.onnx": "model", "": "model", "con.onnx": "model", "v1.onnx": "model", "internal.onnx": "model",
	} {
		if got := newModulePath(nil, model); got != localModules+"/"+want {
			t.Errorf("%q gives %q", model, got)
		}
	}
}

func TestEditsToTheModuleSurvive(t *testing.T) {
	dir := filepath.Join(tree{goWork: "go 1.26.0\n"}.writeTo(t, t.TempDir()), "out")
	first := compile(t, testProgram(testWeights), dir)
	const sum = "example.com/extra v1.0.0 h1:AAAA\n"
	tree{
		goMod:  strings.Replace(first[goMod], "hecc.local/tiny", "example.com/mine", 1) + "\nrequire example.com/extra v1.0.0\n",
		goSum:  sum,
		goWork: first[goWork] + "use ../other\n",
	}.writeTo(t, dir)
	for range 2 {
		files := compile(t, testProgram(retrained), dir)
		wantText(t, files[goMod], "module example.com/mine", "example.com/extra v1.0.0")
		wantText(t, files[goSum], sum, first[goSum])
		wantText(t, files[goWork], "use ../other")
		wantText(t, files["client/client.go"], `"example.com/mine/internal/runtime"`)
	}
}

func TestOutputFollowsTheModuleAroundIt(t *testing.T) {
	parent := tree{goMod: bareModule}.writeTo(t, t.TempDir())
	dir := filepath.Join(parent, "gen")
	compile(t, testProgram(testWeights), dir)

	tree{goMod: usesHecc}.writeTo(t, parent)
	want := compile(t, testProgram(testWeights), inHeccUser(t))
	if differing := compile(t, testProgram(testWeights), dir).differences(want); len(differing) > 0 {
		t.Errorf("once the module requires hecc, %v differ from a fresh compile", differing)
	}

	tree{goMod: bareModule}.writeTo(t, parent)
	var warning string
	must(t, Write(t.Context(), testProgram(testWeights), Options{Dir: dir, Warn: func(message string) { warning = message }}))
	wantText(t, warning, "go get", "github.com/tuneinsight/lattigo/v6@v6")
	if _, err := os.Stat(filepath.Join(dir, goMod)); err == nil {
		t.Error("a go.mod took the output out of its module")
	}
}
