package codegen

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime"
)

func TestTheEnclaveIsSizedFromThePlan(t *testing.T) {
	for _, c := range []struct{ weightsMiB, budgetMiB, sizeMiB, memoryMiB int64 }{
		{10, 12288, 4096, 1092}, {10, 68, 2048, 68}, {964, 12288, 4096, 1092}, {965, 12288, 8192, 3140},
		{6000, 12288, 16384, 7236}, {12000, 12288, 32768, 12288},
	} {
		text := string(manifest(runtime.MemoryPlan{Weights: c.weightsMiB << 20, Budget: c.budgetMiB << 20}))
		wantText(t, text, fmt.Sprintf("size is %d MiB", c.sizeMiB), fmt.Sprintf("[room, %d] | min", c.memoryMiB))
	}
}

// runsOut names a way of using some memory for which the model of an enclave has no room, or returns "".
func runsOut(sizeMiB, memory int64) string {
	loads := map[string]func(*addressSpace) bool{
		"clients that come and go": func(s *addressSpace) bool { return s.serve(memory) },
		"keys and then one buffer": func(s *addressSpace) bool { return s.fill(memory/2, 33*mib)+s.fill(memory/2, memory) == memory },
	}
	for _, each := range []int64{8 * mib, 23 * mib, arena/2 + goPage, arena + goPage, 68 * mib, 2*arena + goPage, memory / 3, memory / 2, memory} {
		loads[fmt.Sprintf("objects of %d KiB", each/kib)] = func(s *addressSpace) bool { return s.fill(memory, each) == memory }
	}
	for name, fits := range loads {
		for seed := range uint64(50) {
			if !fits(newAddressSpace(sizeMiB, enclaveThreads, rand.New(rand.NewPCG(seed, 1)))) {
				return fmt.Sprintf("%s, with seed %d", name, seed)
			}
		}
	}
	return ""
}

func TestAServerWithinItsMemoryFindsRoomInTheEnclave(t *testing.T) {
	for sizeMiB := int64(2048); sizeMiB <= 32768; sizeMiB *= 2 {
		memoryMiB := memoryWithin(sizeMiB)
		if enclaveMiB(memoryMiB) != sizeMiB || enclaveMiB(memoryMiB+1) != 2*sizeMiB {
			t.Errorf("%d MiB is not the most for which an enclave of %d MiB is chosen", memoryMiB, sizeMiB)
		}
		if load := runsOut(sizeMiB, memoryMiB*mib); load != "" {
			t.Errorf("an enclave of %d MiB has no room for %d MiB of %s", sizeMiB, memoryMiB, load)
		}
		if more := memoryMiB*11/10 + strandedMiB; runsOut(sizeMiB, more*mib) == "" {
			t.Errorf("an enclave of %d MiB could give its server %d MiB", sizeMiB, more)
		}
	}
}

// What arenas strand weighs most where there are fewest, and shows in only one server of some thousands.
func TestSmallEnclavesHoldThousandsOfServers(t *testing.T) {
	for _, c := range []struct{ sizeMiB, cores int64 }{{2048, 1}, {2048, enclaveCores}, {4096, 1}, {4096, 1024}} {
		threads := 2*c.cores + spareThreads
		memoryMiB := memoryWithin(c.sizeMiB + (enclaveThreads-threads)/2)
		for seed := range uint64(4000) {
			if !newAddressSpace(c.sizeMiB, threads, rand.New(rand.NewPCG(seed, 1))).serve(memoryMiB * mib) {
				t.Fatalf("%+v has no room for %d MiB, with seed %d", c, memoryMiB, seed)
			}
		}
	}
}

func TestTheDefaultEnclaveAsksForNothingThatOldProcessorsLack(t *testing.T) {
	wantText(t, string(manifest(runtime.MemoryPlan{})), `edmm | default("false")`, "sgx.use_exinfo = {{ edmm }}", "sgx.edmm_enable = {{ edmm }}")
}

// Gramine evaluates the template, so a name such as {{ env.HOME }} must not reach it.
func TestTheManifestHoldsNoTextOfTheUser(t *testing.T) {
	plain, dir := compile(t, testProgram(testWeights), inHeccUser(t)), inHeccUser(t)
	must(t, Write(t.Context(), hostileProgram(), Options{Dir: dir, Model: "{{ env.HOME }}.onnx"}))
	if hostile := readTree(t, dir); hostile[manifestFile] != plain[manifestFile] || !strings.Contains(plain[manifestFile], "sgx.debug = false") {
		t.Errorf("the manifest is:\n%s", hostile[manifestFile])
	}
}
