//go:build linux && amd64 && !race

package steptest

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	secret, sink int
	table        [256]int
	text, guess  [64]byte
	long         [4096]byte
	escaped      []byte
)

//go:noinline
func touch() { sink++ }

//go:noinline
func recurse(depth int) {
	var frame [64]int
	if depth > 0 {
		recurse(depth - 1)
	}
	sink += frame[depth%len(frame)]
}

func TestCatchesLeaksAndNothingElse(t *testing.T) {
	for _, c := range []struct {
		name, want string
		run        func()
	}{
		{"branch", "a branch at", func() {
			if secret > 100 {
				touch()
			}
		}},
		{"loop count", "a branch at", func() {
			for range secret {
				touch()
			}
		}},
		{"read", "a memory address at", func() { sink += table[secret] }},
		{"write", "a memory address at", func() { table[secret] = 1 }},
		{"package math", "(math.erf)", func() { sink += int(math.Erf(float64(secret))) }},
		{"early exit of a comparison", "(cmpbody)", func() { sink += bytes.Compare(text[:], guess[:]) }},
		{"length to clear", "(runtime.memclrNoHeapPointers)", func() { clear(long[:3000+secret]) }},
		{"last round of a loop", "a branch at", func() {
			for i := range 50 {
				if i == 249-secret {
					touch()
				}
			}
		}},
		{"last index of a loop", "a memory address at", func() {
			for i := range 50 {
				sink += table[i/49*secret]
			}
		}},
		{"index in new memory", "a memory address at", func() {
			escaped = make([]byte, 1000)
			escaped[secret]++
		}},
		{"size of new memory", "(runtime.makeslice)", func() { escaped = make([]byte, secret) }},
		{"arithmetic", "", func() { sink += 9*secret + secret>>3 }},
		{"scheduler and allocator", "", func() {
			// This lasts long enough for the scheduler to ask the goroutine to yield.
			for range 10 {
				recurse(20)
			}
			escaped = make([]byte, 1000)
			copy(escaped[1:], long[:])
			sink += int(escaped[7])
			runtime.Gosched()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := compare(t, Subject{Secrets: 3, Run: c.run, Prepare: func(i int) {
				secret = []int{3, 3, 200}[i]
				text = [64]byte{}
				text[secret%60] = 1
			}})
			if !strings.Contains(got, c.want) || (got == "") != (c.want == "") || got != "" && !strings.HasPrefix(got, "secrets 0 and 2") {
				t.Errorf("got %q, want %q for the last secret", got, c.want)
			}
		})
	}
}

// The tracer takes jumps in the processor's place, so code that it follows must still be right.
func TestFollowedCodeComputesTheSame(t *testing.T) {
	work := func() string {
		numbers := []float64{3, math.NaN(), -1e300, 0, 0.1, math.Inf(1), -7}
		slices.Sort(numbers)
		return fmt.Sprint(numbers, math.Mod(1e6, 7), math.Pow(-2, 5), strconv.FormatInt(math.MinInt64, 7))
	}
	want := work()
	compare(t, Subject{Secrets: 2, Prepare: func(int) {}, Run: func() {
		if work() != want {
			os.Exit(1)
		}
	}})
}

// The encodings are those of GNU as.
func TestDecode(t *testing.T) {
	const none = noRegister
	for _, c := range []struct {
		assembly, code string
		want           operand
	}{
		{"mov (%rax,%rcx,8),%rdx", "488b14c8", operand{0, 1, 3}},
		{"mov 8(%r13,%r12,2),%al", "438a446508", operand{13, 12, 1}},
		{"mov 8(%rsp),%rax", "488b442408", operand{none, none, 0}},
		{"mov 8(%rip),%rax", "488b0508000000", operand{none, none, 0}},
		{"mov 8(,%rbx,4),%eax", "8b049d08000000", operand{none, 3, 2}},
		{"mov %rax,%rbx", "4889c3", operand{none, none, 0}},
		{"lea (%rax,%rcx),%rdx", "488d1408", operand{none, none, 0}},
		{"nopw (%rax,%rax)", "660f1f0400", operand{none, none, 0}},
		{"addsd (%r8,%rsi,8),%xmm1", "f2410f580cf0", operand{8, 6, 3}},
		{"pshufb (%rdx),%xmm1", "660f38000a", operand{2, none, 0}},
		{"roundsd $1,(%r9),%xmm1", "66410f3a0b0901", operand{9, none, 0}},
		{"jmp *(%rcx,%rax,8)", "ff24c1", operand{1, 0, 3}},
		{"vmovupd (%rbx),%ymm1", "c5fd100b", operand{3, none, 0}},
		{"vbroadcastsd (%r10,%r11,2),%ymm1", "c4827d190c5a", operand{10, 11, 1}},
		{"vmovdqu64 (%r14,%rdi),%zmm20", "62c1fe486f243e", operand{14, 7, 0}},
		{"vzeroupper", "c5f877", operand{none, none, 0}},
		{"bswap %rax", "480fc8", operand{none, none, 0}},
		{"rep stosq", "f348ab", operand{7, none, 0}},
	} {
		code, err := hex.DecodeString(c.code + "000000")
		if err != nil {
			t.Fatal(err)
		}
		if got := decode(code).operand; got != c.want {
			t.Errorf("%s: got %v, want %v", c.assembly, got, c.want)
		}
	}
}
