package hecc

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/hecc/hecc"

// webClient builds only for js/wasm.
const webClient = module + "/runtime/internal/universal/wasm"

var listDependencies = sync.OnceValues(func() ([]byte, error) {
	const format = `{{.ImportPath}} {{join .Deps " "}}`
	forWeb := exec.Command("go", "list", "-f", format, webClient)
	forWeb.Env = append(forWeb.Environ(), "GOOS=js", "GOARCH=wasm")
	web, webErr := forWeb.Output()
	native, err := exec.Command("go", "list", "-f", format, "./...").Output()
	return append(native, web...), errors.Join(err, webErr)
})

// dependencies returns each package of the module, with all that it links.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	listing, err := listDependencies()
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
		"passes":     {"ir", "runtime", "internal"},
		"codegen":    {"ir", "runtime", "internal", "."},
		"ir":         {"runtime"},
		"testmodels": {"internal", "runtime"},
		"examples":   {"compiler", "passes", "codegen", "ir", "runtime", "internal", "testmodels", "."},
		"runtime":    {},
		"internal":   {"ir", "runtime"},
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
	const samples = module + "/runtime/internal/client/samples"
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
		if slices.Contains(linked, samples) && !slices.Contains([]string{"clientcmd", "results", "samples", "wasm"}, filepath.Base(path)) {
			t.Errorf("%s is no client, but links the readers of sample files", path)
		}
	}
}

// Each of these says whether a package, by its path under the runtime, belongs to some part.
var (
	bothModes     = regexp.MustCompile(`^(attest|coding|enclave|eta|hint|samples|size|internal/(route|common/(atomicfile|certs|cli|memlimit|ordinal|parallel|saved|security|wire)|client/(results|samples|trust)|evaluator/kernel|serving/(access|fair|listen)|sgx/(dcap|enclavebuild|gramine|hosted|ratls)))$`).MatchString
	assistedMode  = regexp.MustCompile(`^(internal/)?assisted(/|$)`).MatchString
	clientsOwn    = regexp.MustCompile(`(^|/)(samples|remote|results|trust|clientcmd|assisted/client)$`).MatchString
	enclavesOwn   = regexp.MustCompile(`^(enclave|internal/sgx/.*)$`).MatchString
	assistedParty = regexp.MustCompile(`^internal/(assisted/split|evaluator/kernel)$`).MatchString
)

// fheMode takes in every new package, until it is listed as one for both modes.
func fheMode(part string) bool { return !assistedMode(part) && !bothModes(part) }

func TestEachCommandLinksOnlyItsOwnPart(t *testing.T) {
	const runtime = module + "/runtime"
	packages := dependencies(t)
	for command, banned := range map[string][]func(string) bool{
		"servercmd":           {assistedMode, clientsOwn},
		"clientcmd":           {assistedMode},
		"enclavecmd":          {assistedMode},
		"assisted/servercmd":  {fheMode, clientsOwn},
		"assisted/hostcmd":    {fheMode, clientsOwn, enclavesOwn},
		"assisted/clientcmd":  {fheMode, assistedParty},
		"assisted/enclavecmd": {fheMode},
	} {
		linked := packages[runtime+"/"+command]
		if len(linked) == 0 {
			t.Errorf("there is no %s", command)
		}
		for _, dependency := range linked {
			part, err := filepath.Rel(runtime, dependency)
			if err != nil || !filepath.IsLocal(part) {
				continue
			}
			if slices.ContainsFunc(banned, func(holds func(string) bool) bool { return holds(filepath.ToSlash(part)) }) {
				t.Errorf("%s links %s", command, dependency)
			}
		}
	}
	if slices.ContainsFunc(packages[runtime+"/assisted/clientcmd"], func(dependency string) bool { return strings.Contains(dependency, "/lattigo/") }) {
		t.Error("the assisted client links Lattigo")
	}
}

// The name of an internal package of helpers for tests ends in "test".
func TestOnlyTestsLinkTheirHelpers(t *testing.T) {
	isHelper := regexp.MustCompile(`^` + regexp.QuoteMeta(module) + `/(testmodels|.*/internal/.*test$)`).MatchString
	helpers := 0
	for path, linked := range dependencies(t) {
		if isHelper(path) {
			helpers++
			continue
		}
		top, _ := folder(path)
		for _, dependency := range linked {
			// The examples write their models with the public builder, and nothing links them.
			if isHelper(dependency) && (top != "examples" || dependency != module+"/testmodels") {
				t.Errorf("%s links %s", path, dependency)
			}
		}
	}
	if helpers == 0 {
		t.Error("no package is a helper")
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

func TestTheClientForAnyProgramLinksNoCompiler(t *testing.T) {
	for _, client := range []string{module + "/cmd/hecc-client", webClient} {
		linked := dependencies(t)[client]
		if len(linked) == 0 {
			t.Errorf("there is no %s", client)
		}
		for _, dependency := range linked {
			if top, ours := folder(dependency); ours && top != "runtime" {
				t.Errorf("%s links %s", client, dependency)
			}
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
