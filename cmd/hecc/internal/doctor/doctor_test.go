package doctor

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

func programs(outputs map[string]string) func(context.Context, string, ...string) (string, error) {
	return func(_ context.Context, name string, _ ...string) (string, error) {
		out, ok := outputs[name]
		if !ok {
			return "", exec.ErrNotFound
		}
		return out, nil
	}
}

const sgx2 = "SGX2 (EAUG, EACCEPT, EMODPR, ...): true\n"

func complete() (*Machine, fstest.MapFS, map[string]string) {
	root := fstest.MapFS{
		"proc/cpuinfo":                                      {Data: []byte("flags : aes sgx sgx_lc\n")},
		"proc/sys/kernel/osrelease":                         {Data: []byte("6.1.0-13-amd64\n")},
		"dev/sgx_enclave":                                   {},
		"var/run/aesmd/aesm.socket":                         {},
		"sys/devices/system/node/node0/x86/sgx_total_bytes": {Data: []byte("268435456\n")},
		"sys/devices/system/node/node1/x86/sgx_total_bytes": {Data: []byte("268435456\n")},
	}
	outputs := map[string]string{"go": "go1.99.1 X:tag", "gramine-direct": "Gramine 1.10 (abc)", "gramine-manifest": "", "gramine-sgx-sign": ""}
	outputs["is-sgx-available"] = sgx2 + "#PF/#GP information in EXINFO in MISC region of SSA supported: true"
	return &Machine{Root: root, Run: programs(outputs), Kernels: "avx512ifma", AES: true}, root, outputs
}

func TestEachLackIsFoundAlone(t *testing.T) {
	type change = func(*Machine, fstest.MapFS, map[string]string)
	for want, spoil := range map[string]change{
		"":                           func(*Machine, fstest.MapFS, map[string]string) {},
		"portable only":              func(m *Machine, _ fstest.MapFS, _ map[string]string) { m.Kernels = "portable" },
		"as HECC_KERNELS asks":       func(m *Machine, _ fstest.MapFS, _ map[string]string) { m.Kernels, m.Chosen = "portable", "portable" },
		`"neon", which`:              func(m *Machine, _ fstest.MapFS, _ map[string]string) { m.Kernels, m.Chosen = "portable", "neon" },
		"in software":                func(m *Machine, _ fstest.MapFS, _ map[string]string) { m.AES = false },
		"no go command":              func(_ *Machine, _ fstest.MapFS, out map[string]string) { delete(out, "go") },
		"go1.9":                      func(_ *Machine, _ fstest.MapFS, out map[string]string) { out["go"] = "go1.9" },
		"no gramine-direct":          func(_ *Machine, _ fstest.MapFS, out map[string]string) { delete(out, "gramine-direct") },
		"1.6.2":                      func(_ *Machine, _ fstest.MapFS, out map[string]string) { out["gramine-direct"] = "Gramine 1.6.2 (abc)" },
		"gramine-sgx-sign does not":  func(_ *Machine, _ fstest.MapFS, out map[string]string) { delete(out, "gramine-sgx-sign") },
		"the CPU has SGX, but there": func(_ *Machine, root fstest.MapFS, _ map[string]string) { delete(root, "dev/sgx_enclave") },
		"no /var/run/aesmd":          func(_ *Machine, root fstest.MapFS, _ map[string]string) { delete(root, "var/run/aesmd/aesm.socket") },
		"no is-sgx-available":        func(_ *Machine, _ fstest.MapFS, out map[string]string) { delete(out, "is-sgx-available") },
		"lacks SGX2 or EXINFO":       func(_ *Machine, _ fstest.MapFS, out map[string]string) { out["is-sgx-available"] = sgx2 },
		"older than 6.0": func(_ *Machine, root fstest.MapFS, _ map[string]string) {
			root["proc/sys/kernel/osrelease"].Data = []byte("5.15.0")
		},
		"256 MiB": func(_ *Machine, root fstest.MapFS, _ map[string]string) {
			delete(root, "sys/devices/system/node/node1/x86/sgx_total_bytes")
		},
	} {
		m, root, outputs := complete()
		spoil(m, root, outputs)
		var text strings.Builder
		if err := Print(&text, m.Examine(t.Context())); err != nil {
			t.Fatal(err)
		}
		lacks := min(len(want), 1)
		if got := text.String(); !strings.Contains(got, want) || strings.Count(got, "missing") != lacks || strings.Count(got, "hint:") != lacks {
			t.Errorf("want %d finding with %q and a hint:\n%s", lacks, want, got)
		}
	}
}
