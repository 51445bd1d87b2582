package main

import (
	"io"
	"strings"
	"testing"
)

func TestTheEncryptedModelTellsTheTaleThatItLearnt(t *testing.T) {
	if testing.Short() {
		t.Skip("it bootstraps")
	}
	var out strings.Builder
	if err := run(t.Context(), "", 6, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if want := " Once upon a time a small\n"; out.String() != want {
		t.Errorf("it wrote %q, not %q", out.String(), want)
	}
}
