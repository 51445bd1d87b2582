package hecc

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/hecc/hecc"

// dependencies returns each package of the module, with all that it links.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		packages[fields[0]] = fields[1:]
	}
	return packages
}

// folder returns the top-level folder of one of the module's packages: "." for the root.
func folder(path string) (string, bool) {
	rest, ours := strings.CutPrefix(path+"/.", module+"/")
	top, _, _ := strings.Cut(rest, "/")
	return top, ours
}

func TestImportsPointOneWay(t *testing.T) {
	allowed := map[string][]string{
		"cmd":        {"compiler", "passes", "codegen", "ir", "runtime", "internal", "."},
		"compiler":   {"passes", "codegen", "ir", "runtime", "internal", "."},
		"passes":     {"ir", "runtime"},
		"codegen":    {"ir", "runtime", "."},
		"ir":         {"runtime"},
		"testmodels": {"internal", "runtime"},
		"runtime":    {},
		"internal":   {},
		".":          {},
	}
	for path, linked := range dependencies(t) {
		from, _ := folder(path)
		if _, known := allowed[from]; !known {
			t.Errorf("%s is in no known folder", path)
		}
		for _, dependency := range linked {
			if to, ours := folder(dependency); ours && to != from && !slices.Contains(allowed[from], to) {
				t.Errorf("%s links %s", path, dependency)
			}
		}
	}
}

// The runtime is what an enclave's auditor must read.
func TestTheRuntimeLinksLittle(t *testing.T) {
	allowed := []string{
		module + "/runtime", "github.com/tuneinsight/lattigo/", "golang.org/x/sys/", "golang.org/x/sync/",
		// Lattigo's own dependencies.
		"github.com/ALTree/bigfloat", "github.com/google/go-cmp/", "golang.org/x/crypto/", "golang.org/x/exp/",
		"github.com/stretchr/testify/", "go.yaml.in/yaml/v3",
	}
	const samples = module + "/runtime/samples"
	forSamples := []string{module + "/runtime", "golang.org/x/text/", "google.golang.org/protobuf/encoding/protowire", "google.golang.org/protobuf/internal/"}
	packages := dependencies(t)
	for path, linked := range packages {
		if top, _ := folder(path); top != "runtime" {
			continue
		}
		prefixes := allowed
		if path == samples {
			prefixes = forSamples
		} else if slices.Contains(linked, samples) {
			prefixes = slices.Concat(allowed, forSamples)
		}
		for _, dependency := range linked {
			host, _, _ := strings.Cut(dependency, "/")
			if strings.Contains(host, ".") && !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(dependency, prefix) }) {
				t.Errorf("%s links %s", path, dependency)
			}
		}
		if slices.Contains(linked, samples) && !strings.HasSuffix(path, "/clientcmd") && path != module+"/runtime/internal/client/results" {
			t.Errorf("%s is no client, but links the readers of sample files", path)
		}
	}
}

// onnx-go brings a dozen old modules, which only its backend's users should get.
func TestOnlyItsBackendLinksOnnxGo(t *testing.T) {
	for path, linked := range dependencies(t) {
		if links := slices.Contains(linked, "github.com/owulveryck/onnx-go"); links != (path == module+"/compiler/onnxgo") {
			t.Errorf("%s links onnx-go: %t", path, links)
		}
	}
}

func TestOnlyTheClusterLinksItsLibraries(t *testing.T) {
	const cluster = module + "/cmd/hecc-cluster"
	packages := dependencies(t)
	for _, library := range []string{"github.com/nats-io/", "go.opentelemetry.io/", "github.com/prometheus/"} {
		links := func(path string) bool {
			return slices.ContainsFunc(packages[path], func(dependency string) bool { return strings.HasPrefix(dependency, library) })
		}
		if !links(cluster) {
			t.Errorf("%s does not link %s", cluster, library)
		}
		for path := range packages {
			if links(path) && !strings.HasPrefix(path, cluster) {
				t.Errorf("%s links %s", path, library)
			}
		}
	}
}
