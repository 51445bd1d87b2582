package samples

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestTheLimitEndsTheReading(t *testing.T) {
	const many = 200_000
	for name, content := range map[string]string{
		"x.csv":   "a,b\n1.5,2\n" + strings.Repeat("3.5,4\n", many) + "\"damaged",
		"x.jsonl": "[1.5, 2]\n" + strings.Repeat("[3.5, 4]\n", many) + "damaged",
		"x.json":  "[[1.5, 2]" + strings.Repeat(", [3.5, 4]", many) + ", [null]]",
		"y.json":  `{"instances": [{"x": [1.5, 2]}` + strings.Repeat(`, {"x": [3.5, 4]}`, many) + `, {"x": null}]}`,
	} {
		path := writeTemp(t, name, content)
		if got, err := Read(path, tensors(2), 2); err != nil || fmt.Sprint(got) != "[[[1.5 2]] [[3.5 4]]]" {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		if _, err := Read(path, tensors(2), 0); err == nil {
			t.Errorf("%s: its end is not read without a limit", name)
		}
	}
}

func TestALimitedTableNeedsLittleMemory(t *testing.T) {
	row := strings.Repeat("0.123456789,", 99) + "1\n"
	path := writeTemp(t, "x.csv", strings.Repeat(row, 32<<20/len(row)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	rows, err := Read(path, tensors(100), 1)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || len(rows) != 1 || used > 24<<20 {
		t.Errorf("read %d samples with %d bytes: %v", len(rows), used, err)
	}
}

func TestTheLimitCutsNoSample(t *testing.T) {
	const size = 100_000
	for name, content := range map[string]string{
		"column.csv": strings.Repeat("1\n", size-1) + "2\n",
		"row.csv":    strings.Repeat("1,", size-1) + "2\n",
		"flat.json":  "[" + strings.Repeat("1,", size-1) + "2]",
	} {
		if got, err := Read(writeTemp(t, name, content), tensors(size), 1); err != nil || got[0][0][size-1] != 2 {
			t.Errorf("%s: %v", name, err)
		}
	}
}
