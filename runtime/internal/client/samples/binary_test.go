package samples

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

// fixtureSample returns a sample of one of the arrays of testdata/make.py.
func fixtureSample(array string, sample int) []float64 {
	values := make([]float64, 6)
	for i := range values {
		n := float64(6*sample + i)
		values[i] = map[string]float64{"unsigned": n, "signed": n - 5, "real": (n - 5) / 4}[array]
	}
	return values
}

func TestReadsWhatNumPyAndONNXWrite(t *testing.T) {
	paths, err := filepath.Glob("testdata/*_*")
	if err != nil || len(paths) < 30 {
		t.Fatalf("found %d fixtures: %v", len(paths), err)
	}
	for _, path := range paths {
		array, _, _ := strings.Cut(filepath.Base(path), "_")
		if array == "named" {
			continue
		}
		want := [][][]float64{{fixtureSample(array, 0)}, {fixtureSample(array, 1)}}
		for limit, count := range []int{2, 1, 2, 2} {
			got, err := Read(path, tensors(2, 3), limit)
			if err != nil || !reflect.DeepEqual(got, want[:count]) {
				t.Errorf("%s, limit %d: got %v, %v", path, limit, got, err)
			}
		}
	}
}

func TestReadsArchivesByName(t *testing.T) {
	named := []Tensor{{Name: "x", Shape: []int{2, 3}}, {Name: "/a/b:0", Shape: []int{2, 3}, Integer: true}}
	for _, path := range []string{"testdata/named.npz", "testdata/named_deflated.npz"} {
		got, err := Read(path, named, 0)
		if err != nil || len(got) != 2 || !reflect.DeepEqual(got[1], [][]float64{fixtureSample("real", 1), fixtureSample("signed", 1)}) {
			t.Errorf("%s: got %v, %v", path, got, err)
		}
	}
	_, err := Read("testdata/named.npz", []Tensor{{Name: "y", Shape: []int{2, 3}}}, 0)
	wantError(t, err, `no array is named "y"`, `"spare"`)
}

func TestReadsBooleansAndLabels(t *testing.T) {
	got, err := Read("testdata/bool.npy", tensors(), 0)
	if err != nil || fmt.Sprint(got) != "[[[1]] [[0]] [[1]]]" {
		t.Errorf("booleans: got %v, %v", got, err)
	}
	got, err = Read("testdata/labels.npy", []Tensor{{Name: "y", Names: []string{"no", "été", ""}}}, 0)
	if err != nil || fmt.Sprint(got) != "[[[1]] [[2]] [[0]]]" {
		t.Errorf("labels: got %v, %v", got, err)
	}
	got, err = Read(writeTemp(t, "labels.pb", "\x08\x02\x10\x08\x32\x03yes\x32\x02no"), []Tensor{{Name: "y", Names: []string{"no", "yes"}}}, 0)
	if err != nil || fmt.Sprint(got) != "[[[1]] [[0]]]" {
		t.Errorf("labels in a tensor: got %v, %v", got, err)
	}
}

func TestReadsAFolderOfTensors(t *testing.T) {
	dir := t.TempDir()
	// Field 8 is the name, and the last of a repeated field counts.
	for name, content := range map[string]string{
		"input_0.pb": contentOf(t, "testdata/signed_int64.pb") + "\x42\x01y",
		"input_1.pb": contentOf(t, "testdata/real_float.pb"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Read(dir, []Tensor{{Name: "x", Shape: []int{2, 3}}, {Name: "y", Shape: []int{2, 3}}}, 1)
	if err != nil || !reflect.DeepEqual(got, [][][]float64{{fixtureSample("real", 0), fixtureSample("signed", 0)}}) {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = Read(t.TempDir(), tensors(2), 0)
	wantError(t, err, "this is a folder")
}

func TestHalfPrecision(t *testing.T) {
	for bits, want := range map[uint64]float64{1: 0x1p-24, 0x03ff: 0x1p-14 - 0x1p-24, 0x7bff: 65504, 0xc000: -2, 0xfc00: math.Inf(-1)} {
		if got := fromHalf(bits); got != want {
			t.Errorf("%#x is %v, want %v", bits, got, want)
		}
	}
}

func TestCountSamples(t *testing.T) {
	for _, c := range []struct {
		file, sample []int
		want         int // 0 if refused
	}{
		{[]int{5, 3, 4, 4}, []int{3, 4, 4}, 5},
		{[]int{3, 4, 4}, []int{3, 4, 4}, 1},
		{[]int{5, 1, 3, 4, 4}, []int{3, 4, 4}, 5},
		{[]int{5, 48}, []int{3, 4, 4}, 5},
		{[]int{48}, []int{3, 4, 4}, 1},
		{[]int{3, 3}, []int{3}, 3},
		{[]int{7}, []int{1}, 7},
		{[]int{7, 1}, nil, 7},
		{nil, []int{1}, 1},
		{[]int{5, 4, 4, 3}, []int{3, 4, 4}, 0},
		{[]int{5, 2, 3, 4, 4}, []int{3, 4, 4}, 0},
		{[]int{96}, []int{3, 4, 4}, 0},
		{nil, []int{3}, 0},
	} {
		got, err := countSamples(c.file, tensors(c.sample...)[0])
		if got != c.want || (err == nil) != (c.want > 0) {
			t.Errorf("%v for %v: got %d, %v; want %d", c.file, c.sample, got, err, c.want)
		}
	}
}

func npyFile(descr, shape string, values ...float64) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", descr, shape)
	file := append(binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header))), header...)
	for _, value := range values {
		file = binary.LittleEndian.AppendUint64(file, math.Float64bits(value))
	}
	return string(file)
}

func TestRefusesBadBinaryFiles(t *testing.T) {
	array, archive, proto := contentOf(t, "testdata/real_f8.npy"), contentOf(t, "testdata/real_unnamed.npz"), contentOf(t, "testdata/real_float_raw.pb")
	flipped := []byte(archive)
	flipped[strings.Index(archive, npyMagic)+len(array)-8] ^= 1
	pair := []Tensor{{Name: "a", Shape: []int{6}}, {Name: "b", Shape: []int{6}}}
	for _, c := range []struct {
		name, content string
		want          []Tensor
		message       string
	}{
		{"empty.npy", "", tensors(2), "is empty"},
		{"short.npy", array[:len(array)-1], tensors(2, 3), "cut short"},
		{"twice.npy", array + array, tensors(2, 3), "more data follows"},
		{"transposed.npy", array, tensors(3, 2), `shape [2, 2, 3], but "x" needs [samples, 3, 2]`},
		{"one.npy", array, pair, ".npz"},
		{"fraction.npy", array, []Tensor{{Name: "x", Shape: []int{2, 3}, Integer: true}}, "whole number"},
		{"nan.npy", npyFile("<f8", "1, 2", 1, math.NaN()), tensors(2), `sample 1: "x"[1] is NaN`},
		{"none.npy", npyFile("<f8", "0, 2"), tensors(2), "no samples"},
		{"complex.npy", npyFile("<c16", "1,", 1, 2), tensors(1), "complex"},
		{"long.npy", npyFile("<f16", "1,", 1, 2), tensors(1), "long doubles"},
		{"objects.npy", contentOf(t, "testdata/objects.npy"), tensors(2), "pickled"},
		{"records.npy", contentOf(t, "testdata/records.npy"), tensors(2), "records"},
		{"labels.npy", contentOf(t, "testdata/labels.npy"), tensors(3), "holds text"},
		{"overflow.npy", npyFile("<f8", "9223372036854775807, 2"), tensors(2), "impossible"},
		{"header.npy", npyMagic + "\x02\x00\xff\xff\xff\xff", tensors(2), "damaged"},
		{"version.npy", npyMagic + "\x04\x00", tensors(2), "version 4"},
		{"pointer.npy", "version https://git-lfs.github.com/spec/v1\n", tensors(2), "Git LFS"},
		{"text.npy", "1,2\n", tensors(2), "does not begin as a .npy"},
		{"short.npz", archive[:len(archive)-30], tensors(2, 3), "damaged"},
		{"flipped.npz", string(flipped), tensors(2, 3), "checksum"},
		{"short.pb", proto[:len(proto)-1], tensors(2, 3), "damaged"},
		{"odd.pb", "\x08\x02\x10\x01\x4a\x07seven b", tensors(2), "damaged"},
		{"bare.pb", "\x08\x02\x10\x01", tensors(2), "holds 0 numbers"},
		{"model.pb", "\x08\x08\x12\x07pytorch", tensors(2), "not an ONNX tensor"},
		{"binary.dat", "\x80\x04\x95\x00\x00\x00\x00", tensors(2), "format is not one"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Read(writeTemp(t, c.name, c.content), c.want, 1)
			wantError(t, err, c.name, c.message)
		})
	}
}

func TestClaimedLengthAllocatesNothing(t *testing.T) {
	path := writeTemp(t, "claim.npy", npyFile("<f8", "100000000, 2", 1, 2))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(path, tensors(2), 0)
	runtime.ReadMemStats(&after)
	wantError(t, err, "cut short")
	if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"real_f2.npy", "real_fortran.npy", "labels.npy", "named_deflated.npz", "real_float.pb", "signed_int8_raw.pb"} {
		f.Add(contentOf(f, "testdata/"+name), uint8(0))
	}
	for kind, text := range []string{"a;b;c\n1,5;2;3\n4;5;6\n", `{"x": [1, 2.5]}`, `{"columns": ["größe", "age", "body mass"], "data": [[1, 2, 3]]}`, "\"x\",y[0],y[1]\nno,1,2\n"} {
		f.Add(text, uint8(kind))
	}
	models := [][]Tensor{tensors(2, 3), tensors(), remembered, {{Name: "x", Names: []string{"no", "été"}}, {Name: "y", Shape: []int{2}, Integer: true}}}
	path := filepath.Join(f.TempDir(), "samples")
	f.Fuzz(func(t *testing.T, content string, kind uint8) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		want := models[int(kind)%len(models)]
		rows, err := Read(path, want, int(kind)/len(models))
		if err != nil {
			return
		}
		if len(rows) == 0 {
			t.Fatal("no samples and no error")
		}
		for _, row := range rows {
			for i, values := range row {
				if len(values) != want[i].size() || math.IsNaN(values[0]) {
					t.Fatalf("read %v for the shape %v", values, want[i].Shape)
				}
			}
		}
	})
}
