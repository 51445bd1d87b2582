package samples

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

var (
	outputs = []Tensor{
		{Name: "label", Integer: true, Names: []string{"=1+1", "a \"b\",\nc", "-1", "été"}},
		{Name: "12", Shape: []int{1}, Integer: true},
		{Name: "@p", Shape: []int{2, 1}},
	}
	results = [][][]float64{{{0}, {7}, {0.5, -2}}, {{1}, {-3}, {0x1p-20, 3}}, {{2}, {0}, {0, 1}}, {{3}, {1}, {4, 5}}}
)

func write(t *testing.T, name string, tensors []Tensor, rows [][][]float64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := (Results{Tensors: tensors, Rows: rows}).Write(path); err != nil {
		t.Fatal(err)
	}
	return path
}

// withoutPadding ignores the spaces with which NumPy leaves room for a header to grow.
func withoutPadding(npy string) string {
	header, data, _ := strings.Cut(npy[10:], "\n")
	return npy[:8] + strings.TrimRight(header, " ") + data
}

func TestWritesWhatNumPyWrites(t *testing.T) {
	rows := func(array string) [][][]float64 {
		return [][][]float64{{fixtureSample(array, 0)}, {fixtureSample(array, 1)}}
	}
	for fixture, path := range map[string]string{
		"real_f4.npy":   write(t, "y.npy", tensors(2, 3), rows("real")),
		"signed_i8.npy": write(t, "y.npy", []Tensor{{Shape: []int{2, 3}, Integer: true}}, rows("signed")),
		"labels.npy":    write(t, "y.npy", []Tensor{{Names: []string{"no", "été"}}}, [][][]float64{{{1}}, nil, {{0}}}),
	} {
		if got, want := contentOf(t, path), contentOf(t, "testdata/"+fixture); withoutPadding(got) != withoutPadding(want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestResultsReadBack(t *testing.T) {
	for _, name := range []string{"y.npz", "y.csv", "y.tsv", "y.JSON"} {
		got, err := Read(write(t, name, outputs, results), outputs, 0)
		if err != nil {
			t.Fatal(err)
		}
		got[1][2][0] = float64(float32(got[1][2][0])) // text holds the shortest digits of a float32
		if !reflect.DeepEqual(got, results) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestFlaggedSamplesAndText(t *testing.T) {
	rows := [][][]float64{results[0], nil}
	for name, want := range map[string]string{
		"y.csv":  "\"label\",\"12[0]\",\"'@p[0]\",\"'@p[1]\"\n\"'=1+1\",7,0.5,-2\n\"\",-1,NaN,NaN\n",
		"y.json": "[\n  {\"label\": \"=1+1\", \"12\": [7], \"@p\": [[0.5], [-2]]},\n  {\"label\": null, \"12\": null, \"@p\": null}\n]\n",
	} {
		if got := contentOf(t, write(t, name, outputs, rows)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}

	archive, err := zip.OpenReader(write(t, "y.npz", outputs, rows))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	for member, end := range map[string]string{"12.npy": strings.Repeat("\xff", 8), "@p.npy": "\xc0\x7f"} {
		if content, err := fs.ReadFile(archive, member); err != nil || !strings.HasSuffix(string(content), end) {
			t.Errorf("%s is %q, %v", member, content, err)
		}
	}
}

func TestPrint(t *testing.T) {
	var text strings.Builder
	shown := []Tensor{outputs[0], {Name: "\x1b[2J", Shape: []int{22}}}
	if err := (Results{Tensors: shown, Rows: [][][]float64{{{3}, append([]float64{1.0 / 3}, make([]float64, 21)...)}, nil}}).Print(&text); err != nil {
		t.Fatal(err)
	}
	want := `sample 1:  label = "été"  "\x1b[2J" = [0.333333` + strings.Repeat(" 0", 19) + " ... and 2 more]\nsample 2:  flagged as out of range\n"
	if text.String() != want {
		t.Errorf("got %q, want %q", &text, want)
	}
}

func TestBadOutputsLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	for name, message := range map[string]string{"y.npy": "holds one array", "y.xlsx": "which format", "no/y.npz": "y.npz"} {
		wantError(t, Results{Tensors: outputs}.CheckWritable(filepath.Join(dir, name)), message)
		wantError(t, Results{Tensors: outputs, Rows: results}.Write(filepath.Join(dir, name)), message)
	}
	path := filepath.Join(dir, "y.npz")
	wantError(t, Results{Tensors: outputs, Rows: [][][]float64{{{0}, {7}, {1}}}}.Write(path), `"@p" has 1 number, not 2`)
	wantError(t, Results{Tensors: outputs, Rows: [][][]float64{{{4}, {7}, {1, 2}}}}.Write(path), "no label number 4")
	if err := (Results{Tensors: outputs}).CheckWritable(path); err != nil {
		t.Error(err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
