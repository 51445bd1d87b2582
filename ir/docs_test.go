package ir_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/hecc/hecc/ir/he"
	"github.com/hecc/hecc/ir/tensor"
)

type program interface {
	Verify() error
	Print(w io.Writer, weights bool) error
}

func TestDocumentedDumpsAreReal(t *testing.T) {
	page, err := os.ReadFile("../docs/internals/ir.md")
	if err != nil {
		t.Fatal(err)
	}
	for heading, parse := range map[string]func(string) (program, error){
		"Tensor IR": func(text string) (program, error) { return tensor.Parse(text) },
		"HE IR":     func(text string) (program, error) { return he.Parse(text) },
	} {
		_, rest, found := strings.Cut(string(page), "## "+heading+"\n\n```\n")
		dump, _, _ := strings.Cut(rest, "```")
		p, err := parse(dump)
		if !found || err != nil {
			t.Fatalf("%s: no dump that parses: %v", heading, err)
		}
		if err := p.Verify(); err != nil {
			t.Errorf("%s: %v", heading, err)
		}
		var printed strings.Builder
		if err := p.Print(&printed, false); err != nil || printed.String() != dump {
			t.Errorf("%s prints as (%v):\n%s", heading, err, &printed)
		}
	}
}
