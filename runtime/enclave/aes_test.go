package enclave_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

const noAES = "needs constant-time"

func TestOpenRefusesTablesThatSecretsIndex(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the features are those of x86-64")
	}
	machine := sgxtest.New(sgxtest.Config{}).Env(t)
	for setting, refused := range map[string]bool{
		"cpu.aes=off": true, "cpu.pclmulqdq=off": true, "cpu.ssse3=off": true, "cpu.sse41=off": true, "cpu.sse42=off": true, "cpu.all=off": true,
		"fips140=on,cpu.ssse3=off": true,
		"":                         false,
		"cpu.avx=off,cpu.avx2=off,cpu.fma=off,cpu.sha=off,cpu.adx=off,cpu.bmi2=off,cpu.popcnt=off": false,
	} {
		for _, simulated := range []string{"", "yes"} {
			child := exec.CommandContext(t.Context(), must(os.Executable()))
			child.Env = append(os.Environ(), machine, "GODEBUG="+setting, childSimulated+"="+simulated, childOutput+"="+filepath.Join(t.TempDir(), "certificate"))
			output, err := child.CombinedOutput()
			if strings.Contains(string(output), "GODEBUG: unknown cpu feature") {
				t.Skipf("this GOAMD64 fixes some features: %s", output)
			}
			if strings.Contains(string(output), "incompatible with the purego build tag") {
				continue // Go itself refuses FIPS mode there
			}
			if (err != nil) != refused || strings.Contains(string(output), noAES) != refused {
				t.Errorf("GODEBUG=%s, simulated %q: %v\n%s", setting, simulated, err, output)
			}
		}
	}
}

func TestOpenRefusesABuildWithoutAssembly(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program")
	}
	dir := sgxtest.WriteFolder(t, map[string][]byte{"policy": sgxtest.New(sgxtest.Config{}).PolicyJSON(program), "certificate": nil})
	output, _ := exec.CommandContext(t.Context(), "go", "run", "-tags", "purego", "./testdata/probe", "server", dir, dir).CombinedOutput()
	if !strings.Contains(string(output), noAES) {
		t.Errorf("got %s", output)
	}
}
