//go:build unix

package remote_test

import (
	"errors"
	"regexp"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/jobs"
	"github.com/hecc/hecc/runtime/remote"
)

func TestTheServerOfAnotherProgramIsNamedAsThat(t *testing.T) {
	address, stop := exampleServer()
	defer stop()
	want := regexp.MustCompile(`^the server runs another program \([0-9a-f]{12}, and this is aa\)\n`)
	for name, change := range map[string]func(*runtime.Spec){
		"the same sizes":   func(*runtime.Spec) {},
		"larger keys":      func(s *runtime.Spec) { *s = servetest.BulkySpec() },
		"smaller keys":     func(s *runtime.Spec) { s.Keys = nil },
		"a larger request": func(s *runtime.Spec) { s.Inputs[0].Layout.Count = 8 },
	} {
		spec := servetest.Spec()
		change(&spec)
		client := servetest.NewClient(t, servetest.Model(spec).Program)
		connection, err := client.Connect(t, remote.Config{Server: address, NotAttested: true})
		if err == nil {
			err = client.Ask(t.Context(), connection, 1, 2)
			connection.Close()
		}
		if refusal, ok := errors.AsType[*jobs.Error](err); !ok || refusal.Status/100 != 4 || !want.MatchString(err.Error()) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
