package servercmd

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/internal/cli"
	"github.com/hecc/hecc/runtime/serve"
)

// hostFlags lists the flags that an enclave's host may set, for each command. With them it can deny
// service, as it can anyway, and nothing more.
var hostFlags = map[string][]string{
	"serve": {"listen", "evaluations", "queue", "loaded-keys", "stored-keys", "key-size", "key-retention", "timeout", "token-file"},
	"eval":  {"keys", "input", "output", "token-file"},
}

// hostPaths are those of them that name a file.
var hostPaths = []string{"token-file", "keys", "input", "output"}

// hosted runs serve or eval from one fixed command line, so that both have one measurement.
type hosted struct {
	model                serve.Model
	kind, folder, memory string
	cores                int
}

func hostedCommand(m serve.Model) cli.Command {
	return cli.Command{
		Name:    "enclave",
		Summary: "serve or eval as the Gramine manifest starts it",
		Usage:   "--kind KIND --folder DIR --memory SIZE --cores N",
		About: "Serves the weights.enc, or else the weights.bin, of a folder that the host controls. Its optional\n" +
			"settings.json holds harmless flags of one command, as in {\"serve\": {\"listen\": \"0.0.0.0:8443\"}}.",
		Required: []string{"kind", "folder", "memory"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			c := &hosted{model: m}
			flags.StringVar(&c.kind, "kind", "", "run as an enclave of some `KIND`: sgx or simulated")
			flags.StringVar(&c.folder, "folder", "", "keep every file in `DIR`")
			flags.StringVar(&c.memory, "memory", "", "stay within `SIZE` of memory")
			flags.IntVar(&c.cores, "cores", 1, "use at most `N` cores")
			return c.run
		},
	}
}

func (c *hosted) run(s cli.Streams) error {
	goruntime.GOMAXPROCS(max(1, min(c.cores, goruntime.NumCPU())))
	path := filepath.Join(c.folder, "settings.json")
	name, values, err := c.readSettings(path)
	if err != nil {
		return cli.InFile(path, err)
	}
	values["enclave"], values["state"], values["weights"] = c.kind, c.folder, c.existing("weights.enc", "weights.bin")
	if values["weights"] == "" {
		return errors.New("the enclave's data folder holds neither weights.enc nor weights.bin\n  hint: make the first with \"enclave encrypt\"")
	}
	values["collateral"] = c.existing("collateral")
	command := evalCommand(c.model)
	if name == "serve" {
		command, values["memory"] = serveCommand(c.model), c.memory
	}
	var args []string
	for _, flagName := range slices.Sorted(maps.Keys(values)) {
		args = append(args, "--"+flagName+"="+values[flagName])
	}
	if err = command.Run("server", args, s); errors.As(err, new(cli.UsageError)) {
		return fmt.Errorf("%s: %s", path, err.Error())
	}
	return err
}

// existing returns the path of the first name that the folder has, or "".
func (c *hosted) existing(names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(c.folder, name)); err == nil {
			return filepath.Join(c.folder, name)
		}
	}
	return ""
}

// readSettings returns the command that the host asks for, and its flags.
func (c *hosted) readSettings(path string) (command string, values map[string]string, err error) {
	command, values = "serve", map[string]string{}
	text, err := cli.ReadSmall(path)
	if errors.Is(err, fs.ErrNotExist) {
		return command, values, nil
	} else if err != nil {
		return "", nil, err
	}
	var settings map[string]map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&settings)
	for command = range settings {
		break
	}
	if err != nil || decoder.More() || len(settings) > 1 || hostFlags[command] == nil {
		return "", nil, errors.New("the file must hold one JSON object, with the flags of \"serve\" or of \"eval\"" +
			"\n  hint: write {\"serve\": {\"listen\": \"0.0.0.0:8443\"}}")
	}
	for name, value := range settings[command] {
		if !slices.Contains(hostFlags[command], name) {
			return "", nil, fmt.Errorf("the host cannot set %q\n  hint: %s takes %s", name, command, strings.Join(hostFlags[command], ", "))
		}
		if values[name] = fmt.Sprint(value); slices.Contains(hostPaths, name) {
			// Outside the folder lie the files that make quotes and hold the sealing key.
			if !filepath.IsLocal(values[name]) {
				return "", nil, fmt.Errorf("%q must name a file within the data folder", name)
			}
			values[name] = filepath.Join(c.folder, values[name])
		}
	}
	return command, values, nil
}
