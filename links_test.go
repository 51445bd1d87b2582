package hecc

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	inlineCode   = regexp.MustCompile("`[^`]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
	docsPath     = regexp.MustCompile(`\bdocs/[\w/-]+\.md(?:#[\w-]+)?`)
)

// anchors returns the names that GitHub gives to the headings of a page.
func anchors(page string) []string {
	var names []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1) {
		name := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

// references returns what a file points to, as paths from the root: the relative links of a
// Markdown page, and the pages of the manual that any other file names.
func references(name, text string) []string {
	if path.Ext(name) != ".md" {
		return docsPath.FindAllString(text, -1)
	}
	var targets []string
	prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(text, ""), "")
	for _, match := range markdownLink.FindAllStringSubmatch(prose, -1) {
		switch link := match[1]; {
		case strings.Contains(link, ":"):
		case strings.HasPrefix(link, "#"):
			targets = append(targets, name+link)
		default:
			targets = append(targets, path.Join(path.Dir(name), link))
		}
	}
	return targets
}

func resolves(tree fs.FS, target string) bool {
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if !hasAnchor {
		_, err := fs.Stat(tree, name)
		return err == nil
	}
	page, err := fs.ReadFile(tree, name)
	return err == nil && slices.Contains(anchors(string(page)), anchor)
}

func brokenReferences(t *testing.T, tree fs.FS) []string {
	t.Helper()
	var broken []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (entry.Name() == "node_modules" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		// This file names pages that are missing on purpose.
		if name == "links_test.go" || !slices.Contains([]string{".md", ".go", ".py", ".js", ".ts", ".yaml"}, path.Ext(name)) {
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		for _, target := range references(name, string(text)) {
			if !resolves(tree, target) {
				broken = append(broken, name+" -> "+target)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return broken
}

func TestLinksResolve(t *testing.T) {
	for _, link := range brokenReferences(t, os.DirFS(".")) {
		t.Errorf("broken link: %s", link)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	tree := fstest.MapFS{
		"docs/use/a.md": {Data: []byte("# A `--flag`, twice\n[ok](#a---flag-twice) [ok](../b.md#b-1) [ok](https://example.com)\n" +
			"`f[T](x)` [no page](b.md) [no heading](../b.md#comment)\n")},
		"docs/b.md": {Data: []byte("# B\n## B\n```sh\n# comment\n```\n")},
		"main.go":   {Data: []byte("// See docs/b.md and docs/a.md.\n")},
	}
	want := []string{"docs/use/a.md -> docs/use/b.md", "docs/use/a.md -> docs/b.md#comment", "main.go -> docs/a.md"}
	if got := brokenReferences(t, tree); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
