// Package hosted starts a server as its Gramine manifest does: from one fixed command line, and a
// file of harmless settings that the enclave's host writes.
package hosted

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
	"runtime"
	"slices"
	"strings"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/common/saved"
)

// serve is the command that runs unless the host asks for another.
const serve = "serve"

// counts are the flags whose default is as many as fit in the memory.
var counts = []string{"connections", "evaluations", "loaded-keys", "queue"}

// NoRoom marks the refusal of a count that the memory does not hold. The host cannot give an enclave more, so it starts without them.
type NoRoom struct{ Err error }

func (e NoRoom) Error() string { return e.Err.Error() }
func (e NoRoom) Unwrap() error { return e.Err }

// Server says what an enclave can run. Each of its commands takes --enclave and --collateral, and
// serve takes --memory.
type Server struct {
	Summary, About string
	// Flags lists those that the host may set, for each command, and Paths those of them that name a file.
	Flags map[string][]string
	Paths []string
	// Complete returns the command of some name, and adds the flags that the host does not choose.
	Complete func(start Start, name string, values map[string]string) (cli.Command, error)
}

// Start is what the manifest fixes.
type Start struct {
	// Folder is the host's.
	Folder       string
	kind, memory string
	cores        int
}

// Existing returns the path of the first name that the folder has, or "".
func (s Start) Existing(names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(s.Folder, name)); err == nil {
			return filepath.Join(s.Folder, name)
		}
	}
	return ""
}

// Command returns the command that the manifest names.
func (h Server) Command() cli.Command {
	return cli.Command{
		Name:    "enclave",
		Summary: h.Summary,
		Usage:   "--kind KIND --folder DIR --memory SIZE --cores N",
		About: h.About + " Its optional\n" +
			"settings.json holds harmless flags of one command, as in {\"serve\": {\"listen\": \"0.0.0.0:8443\"}}.",
		Required: []string{"kind", "folder", "memory"},
		Declare: func(flags *flag.FlagSet) func(cli.Streams) error {
			var start Start
			flags.StringVar(&start.kind, "kind", "", "run as an enclave of some `KIND`: sgx or simulated")
			flags.StringVar(&start.Folder, "folder", "", "keep every file in `DIR`")
			flags.StringVar(&start.memory, "memory", "", "stay within `SIZE` of memory")
			flags.IntVar(&start.cores, "cores", 1, "use at most `N` cores")
			return func(s cli.Streams) error { return h.run(start, s) }
		},
	}
}

func (h Server) run(start Start, s cli.Streams) error {
	runtime.GOMAXPROCS(max(1, min(start.cores, runtime.NumCPU())))
	path := filepath.Join(start.Folder, "settings.json")
	name, values, err := h.readSettings(path)
	if err != nil {
		return cli.InFile(path, err)
	}
	values["enclave"], values["collateral"] = start.kind, start.Existing("collateral")
	if name == serve {
		values["memory"] = start.memory
	}
	command, err := h.Complete(start, name, values)
	if err != nil {
		return err
	}
	if err = command.Run("server", arguments(values), s); errors.As(err, new(NoRoom)) {
		cause, _ := hint.Split(err)
		fmt.Fprintln(s.Stderr, "warning:", hint.Add(fmt.Errorf("%s: %s; taking as many as fit", path, cause), "build the enclave with a larger --size"))
		maps.DeleteFunc(values, func(name, _ string) bool { return slices.Contains(counts, name) })
		err = command.Run("server", arguments(values), s)
	}
	if errors.As(err, new(cli.UsageError)) {
		return fmt.Errorf("%s: %s", path, err.Error())
	}
	return err
}

func arguments(values map[string]string) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		args = append(args, "--"+name+"="+values[name])
	}
	return args
}

// readSettings returns the command that the host asks for, and its flags.
func (h Server) readSettings(path string) (command string, values map[string]string, err error) {
	command, values = serve, map[string]string{}
	text, err := cli.ReadSmall(path)
	if errors.Is(err, fs.ErrNotExist) {
		return command, values, nil
	} else if err != nil {
		return "", nil, err
	}
	var settings map[string]map[string]any
	decoder := json.NewDecoder(bytes.NewReader(saved.Text(text)))
	decoder.UseNumber()
	err = decoder.Decode(&settings)
	for command = range settings {
		break
	}
	if err != nil || decoder.More() || len(settings) > 1 || h.Flags[command] == nil {
		return "", nil, hint.Add(fmt.Errorf(`the file must hold one JSON object, with the flags of "%s"`, strings.Join(slices.Sorted(maps.Keys(h.Flags)), `" or of "`)),
			`write {"serve": {"listen": "0.0.0.0:8443"}}`)
	}
	for name, value := range settings[command] {
		if !slices.Contains(h.Flags[command], name) {
			return "", nil, hint.Add(fmt.Errorf("the host cannot set %q", name), "%s takes %s", command, strings.Join(h.Flags[command], ", "))
		}
		if values[name] = fmt.Sprint(value); slices.Contains(h.Paths, name) {
			// Outside the folder lie the files that make quotes and hold the sealing key.
			if !filepath.IsLocal(values[name]) {
				return "", nil, fmt.Errorf("%q must name a file within the data folder", name)
			}
			values[name] = filepath.Join(filepath.Dir(path), values[name])
		}
	}
	return command, values, nil
}
