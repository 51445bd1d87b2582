package servercmd

import (
	"errors"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/sgx/hosted"
	"github.com/hecc/hecc/runtime/serve"
)

// hostFlags lists the flags that an enclave's host may set, for each command. With them it can deny
// service, as it can anyway, and nothing more.
var hostFlags = map[string][]string{
	"serve": {"listen", "evaluations", "queue", "loaded-keys", "stored-keys", "key-size", "key-retention",
		"stored-jobs", "job-retention", "timeout", "token-file", "clients", "allow-origin"},
	"eval": {"keys", "input", "output", "token-file"},
}

// hostPaths are those of them that name a file.
var hostPaths = []string{"token-file", "clients", "keys", "input", "output"}

// hostedCommand runs serve or eval from one fixed command line, so that both have one measurement.
func hostedCommand(m serve.Model) cli.Command {
	return hosted.Server{
		Summary: "serve or eval as the Gramine manifest starts it",
		About:   "Serves the weights.enc, or else the weights.bin, of a folder that the host controls.",
		Flags:   hostFlags,
		Paths:   hostPaths,
		Complete: func(start hosted.Start, name string, values map[string]string) (cli.Command, error) {
			values["state"], values["weights"] = start.Folder, start.Existing("weights.enc", "weights.bin")
			if values["weights"] == "" {
				return cli.Command{}, hint.Add(errors.New("the enclave's data folder holds neither weights.enc nor weights.bin"),
					`make the first with "enclave encrypt"`)
			}
			if name == "eval" {
				return evalCommand(m), nil
			}
			return serveCommand(m), nil
		},
	}.Command()
}
