package clientcmd

import (
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/attest"
)

func TestReceiptsWithoutARevisionAreToldFromTheOthers(t *testing.T) {
	seen := revisions{"abc"}
	seen.note(new(attest.Receipt))
	var said strings.Builder
	if seen.report(&said); !strings.Contains(said.String(), "revision abc") || !strings.Contains(said.String(), "names no revision") {
		t.Errorf("the report is %q", &said)
	}
}
