package hecc

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestTheDocsCountTheLinesThatEachEnclaveLinks(t *testing.T) {
	const slack = 0.1
	t.Setenv("GOOS", "linux")
	t.Setenv("GOARCH", "amd64")
	t.Setenv("GOFLAGS", "")
	docs, err := os.ReadFile("docs/internals/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, enclave := range []string{"runtime/servercmd", "runtime/assisted/servercmd"} {
		var own, assembly, others int
		for _, p := range listPackages(t, "./"+enclave) {
			if _, ours := folder(p.ImportPath); ours {
				own, assembly = own+p.lines(t, p.GoFiles), assembly+p.lines(t, p.SFiles)
			} else if !p.Standard {
				others += p.lines(t, p.GoFiles) + p.lines(t, p.SFiles)
			}
		}
		t.Logf("%s: %d lines of Go, %d of assembly, and %d in other modules", enclave, own, assembly, others)
		row := regexp.MustCompile("`" + enclave + "`" + strings.Repeat(` \| ([\d,]+)`, 3)).FindSubmatch(docs)
		if row == nil {
			t.Errorf("the docs have no row for %s", enclave)
			continue
		}
		for i, count := range []int{own, assembly, others} {
			stated, _ := strconv.ParseFloat(strings.ReplaceAll(string(row[i+1]), ",", ""), 64)
			if math.Abs(stated-float64(count)) > slack*float64(count) {
				t.Errorf("the docs give %s %s lines where it has %d", enclave, row[i+1], count)
			}
		}
	}
}

func (p listedPackage) lines(t *testing.T, files []string) (count int) {
	for _, name := range files {
		text, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		count += bytes.Count(text, []byte("\n"))
	}
	return count
}
