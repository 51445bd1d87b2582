// Package doctor says what this machine offers to hecc's programs, and what to do about the rest.
package doctor

import (
	"context"
	"fmt"
	"go/version"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	goruntime "runtime"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/mod/modfile"
	"golang.org/x/sys/cpu"

	"github.com/hecc/hecc"
	"github.com/hecc/hecc/runtime"
)

// Finding is the outcome of one check.
type Finding struct {
	Name  string `json:"name"`
	OK    bool   `json:"ok"`
	Found string `json:"found"`
	// Advice says what is lost, and what to do. It is empty if OK.
	Advice string `json:"advice,omitempty"`
}

// Machine is what the checks look at.
type Machine struct {
	// Root is the file system from its top.
	Root fs.FS
	// Run returns the output of a program on the PATH.
	Run func(ctx context.Context, name string, args ...string) (string, error)
	// Kernels is the set in use, and Chosen what HECC_KERNELS asks for.
	Kernels, Chosen string
	AES             bool
}

// Here returns this machine.
func Here() Machine {
	return Machine{
		Root: os.DirFS("/"), Run: run, Kernels: runtime.Kernels(), Chosen: os.Getenv("HECC_KERNELS"),
		AES: cpu.X86.HasAES && cpu.X86.HasPCLMULQDQ && cpu.X86.HasSSSE3 && cpu.X86.HasSSE41 || cpu.ARM64.HasAES && cpu.ARM64.HasPMULL,
	}
}

func run(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, name, args...)
	// A check must not download a toolchain.
	command.Env = append(command.Environ(), "GOTOOLCHAIN=local")
	out, err := command.Output()
	return strings.TrimSpace(string(out)), err
}

// Examine runs every check.
func (m Machine) Examine(ctx context.Context) []Finding {
	return []Finding{m.kernels(), m.aes(), m.toolchain(ctx), m.devices(), m.epc(), m.edmm(ctx), m.quoting(), m.gramine(ctx)}
}

func finding(name, found, advice string) Finding {
	return Finding{Name: name, OK: advice == "", Found: found, Advice: advice}
}

func (m Machine) kernels() Finding {
	const name = "Vector kernels"
	switch {
	case m.Chosen != "" && m.Chosen != m.Kernels:
		return finding(name, fmt.Sprintf("HECC_KERNELS is %q, which this CPU cannot run", m.Chosen), "unset HECC_KERNELS: no program starts until then")
	case m.Kernels != "portable":
		return finding(name, m.Kernels, "")
	case m.Chosen != "":
		return finding(name, "portable, as HECC_KERNELS asks", "unset HECC_KERNELS to use the fastest kernels that this CPU has")
	}
	return finding(name, "portable only, on "+goruntime.GOARCH,
		"results are the same, but slower: serve on an x86-64 CPU with AVX2, or best with AVX-512 IFMA")
}

func (m Machine) aes() Finding {
	if m.AES {
		return finding("AES-NI", "AES and carry-less multiplication are in hardware", "")
	}
	return finding("AES-NI", "AES runs in software",
		"it is then not constant in time, and no enclave starts: enable AES-NI in the firmware, or pass the host's CPU to the virtual machine")
}

func (m Machine) toolchain(ctx context.Context) Finding {
	const name = "Go toolchain"
	least := leastGo()
	advice := "generated programs need " + least + " or later (hecc run does not): install it from https://go.dev/dl"
	found, err := m.Run(ctx, "go", "env", "GOVERSION")
	found, _, _ = strings.Cut(found, " ")
	switch {
	case err != nil:
		return finding(name, "no go command runs from the PATH", advice)
	case version.IsValid(found) && version.Compare(found, least) < 0:
		return finding(name, found, advice)
	}
	return finding(name, found, "")
}

// leastGo returns the version that the runtime's go.mod asks for.
func leastGo() string {
	if text, err := fs.ReadFile(hecc.Source(), "go.mod"); err == nil {
		if file, err := modfile.ParseLax("go.mod", text, nil); err == nil && file.Go != nil {
			return "go" + file.Go.Version
		}
	}
	return goruntime.Version()
}

func (m Machine) devices() Finding {
	const name = "SGX devices"
	if _, err := fs.Stat(m.Root, "dev/sgx_enclave"); err != nil {
		if m.cpuHas("sgx") {
			return finding(name, "the CPU has SGX, but there is no /dev/sgx_enclave",
				"use Linux 5.11 or later, and in a container pass the device with --device /dev/sgx_enclave")
		}
		return finding(name, "the CPU offers no SGX",
			"only a real enclave needs it: use a Xeon with SGX enabled in its firmware, or develop with a simulated enclave")
	}
	device, err := m.Root.Open("dev/sgx_enclave")
	if err != nil {
		return finding(name, "this user cannot open /dev/sgx_enclave", "add the user to the group that owns it, usually sgx")
	}
	_ = device.Close()
	return finding(name, "/dev/sgx_enclave", "")
}

func (m Machine) cpuHas(flag string) bool {
	text, _ := fs.ReadFile(m.Root, "proc/cpuinfo")
	for word := range strings.FieldsSeq(string(text)) {
		if word == flag {
			return true
		}
	}
	return false
}

// epc adds up the protected memory of all NUMA nodes.
func (m Machine) epc() Finding {
	const name, enough = "EPC size", 512 << 20
	paths, _ := fs.Glob(m.Root, "sys/devices/system/node/node*/x86/sgx_total_bytes")
	var total int64
	for _, path := range paths {
		text, _ := fs.ReadFile(m.Root, path)
		size, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		total += size
	}
	switch {
	case total == 0:
		return finding(name, "the kernel reports no protected memory",
			"with SGX, set its size in the firmware; an older kernel does not report it, and Gramine's is-sgx-available does")
	case total < enough:
		return finding(name, fmt.Sprintf("%d MiB", total>>20),
			"a server whose working set is larger pages, and is many times slower: raise the size in the firmware")
	}
	return finding(name, fmt.Sprintf("%d MiB", total>>20), "")
}

// edmm says which builds launch here. Linux does not list SGX2 among the CPU's flags, so it asks Gramine's tool.
func (m Machine) edmm(ctx context.Context) Finding {
	const name, advice = "EDMM", "build the enclave without --edmm: the host then commits its whole size at launch"
	// The tool's exit status is about other things.
	report, _ := m.Run(ctx, "is-sgx-available")
	release, _ := fs.ReadFile(m.Root, "proc/sys/kernel/osrelease")
	major, _, _ := strings.Cut(string(release), ".")
	switch linux, _ := strconv.Atoi(major); {
	case report == "":
		return finding(name, "no is-sgx-available runs from the PATH to tell", advice)
	case len(dynamicMemory.FindAllString(report, -1)) < 2:
		return finding(name, "the CPU lacks SGX2 or EXINFO", advice)
	case linux < 6:
		return finding(name, "the CPU has SGX2, but Linux is older than 6.0", advice)
	}
	return finding(name, "an enclave launches with --edmm or without", "")
}

var dynamicMemory = regexp.MustCompile(`(?m)^(SGX2 |#PF/#GP information in EXINFO).*: true$`)

func (m Machine) quoting() Finding {
	const name, socket = "Quoting service", "var/run/aesmd/aesm.socket"
	if _, err := fs.Stat(m.Root, socket); err != nil {
		return finding(name, "there is no /"+socket,
			"a real enclave gets its quotes there: install Intel's sgx-aesm-service, libsgx-aesm-ecdsa-plugin and libsgx-dcap-default-qpl")
	}
	return finding(name, "/"+socket, "")
}

func (m Machine) gramine(ctx context.Context) Finding {
	const (
		name   = "Gramine"
		least  = "1.9"
		advice = "building or running an enclave needs Gramine " + least + " or later, with SGX support: see https://gramineproject.io"
	)
	out, err := m.Run(ctx, "gramine-direct", "--version")
	words := strings.Fields(out)
	if err != nil || len(words) < 2 {
		return finding(name, "no gramine-direct runs from the PATH", advice)
	}
	found := words[1]
	if number, _, _ := strings.Cut(found, "post"); version.Compare("go"+number, "go"+least) < 0 {
		return finding(name, found, advice)
	}
	for _, tool := range []string{"gramine-manifest", "gramine-sgx-sign"} {
		if _, err := m.Run(ctx, tool, "--help"); err != nil {
			return finding(name, found+", but "+tool+" does not run", advice)
		}
	}
	return finding(name, found, "")
}

// Print writes findings for people.
func Print(w io.Writer, findings []Finding) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range findings {
		if f.OK {
			fmt.Fprintf(table, "ok\t%s\t%s\n", f.Name, f.Found)
		} else {
			fmt.Fprintf(table, "missing\t%s\t%s\n\t\thint: %s\n", f.Name, f.Found, f.Advice)
		}
	}
	return table.Flush()
}
