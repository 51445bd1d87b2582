package main

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// Each command line is run with its files moved to an empty folder. It must get past the checks of
// its flags, and then fails for want of the first file, before it opens any port.
func TestTheDeploymentsCommandLinesAreAccepted(t *testing.T) {
	commands := map[string]func() *cobra.Command{"gateway": newGateway, "worker": newWorker}
	manifest := regexp.MustCompile(`args:\n +- (\w+)\n((?: +- .*\n)+)`)
	for path, pattern := range map[string]*regexp.Regexp{
		"deploy/kubernetes/gateway.yaml": manifest,
		"deploy/kubernetes/worker.yaml":  manifest,
		"docs/operate/deploy.md":         regexp.MustCompile(`(?m)^hecc-cluster (gateway|worker) ((?:.*\\\n)*.*)`),
	} {
		text, err := os.ReadFile("../../" + path)
		lines := pattern.FindAllStringSubmatch(string(text), -1)
		if len(lines) == 0 {
			t.Fatalf("%s has no command line: %v", path, err)
		}
		for _, line := range lines {
			args := strings.Fields(strings.NewReplacer(" - ", " ", `\`, "").Replace(line[2]))
			for i := range args {
				args[i] = strings.Replace(args[i], "/etc/hecc", t.TempDir(), 1)
			}
			command := commands[line[1]]()
			command.SilenceErrors, command.SilenceUsage = true, true
			command.SetArgs(args)
			if err := command.ExecuteContext(t.Context()); !errors.As(err, new(failure)) || !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %s %q: %v", path, line[1], args, err)
			}
		}
	}
}
