package codegen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime"
)

func TestTheEnclaveIsSizedFromThePlan(t *testing.T) {
	for _, c := range []struct{ weightsMiB, budgetMiB, sizeMiB, memoryMiB int64 }{
		{10, 12288, 2048, 512}, {10, 100, 2048, 100}, {400, 12288, 4096, 2560}, {6000, 12288, 8192, 6656}, {12000, 12288, 16384, 12288},
	} {
		text := string(manifest(runtime.MemoryPlan{Weights: c.weightsMiB << 20, Budget: c.budgetMiB << 20}))
		wantText(t, text, fmt.Sprintf("[asked, %d] | max", c.sizeMiB), fmt.Sprintf("if asked else %d ", c.memoryMiB))
	}
}

// Gramine evaluates the template, so a name such as {{ env.HOME }} must not reach it.
func TestTheManifestHoldsNoTextOfTheUser(t *testing.T) {
	plain, dir := compile(t, testProgram(testWeights), inHeccUser(t)), inHeccUser(t)
	must(t, Write(t.Context(), hostileProgram(), Options{Dir: dir, Model: "{{ env.HOME }}.onnx"}))
	if hostile := readTree(t, dir); hostile[manifestFile] != plain[manifestFile] || !strings.Contains(plain[manifestFile], "sgx.debug = false") {
		t.Errorf("the manifest is:\n%s", hostile[manifestFile])
	}
}
