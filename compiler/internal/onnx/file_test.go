package onnx

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hecc/hecc/internal/onnxpb"
	"github.com/hecc/hecc/testmodels"
)

const lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	must(t, os.WriteFile(path, data, 0o644))
	return path
}

// dense is a model that gives 11 for the input 1, 2.
func dense() *builder {
	m := testmodels.New(1)
	return m.Output("y", m.Input("x", 1, 2).Then("MatMul", m.Floats([]float64{3, 4}, 2, 1).As("w")).Then("Relu"))
}

func wantDense(t *testing.T, path string) {
	t.Helper()
	p, err := Read(t.Context(), path, Options{})
	must(t, err)
	got, err := p.Run([][]float64{{1, 2}})
	must(t, err)
	if !slices.Equal(got[0], []float64{11}) {
		t.Errorf("got %v, want 11", got)
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	graph := protowire.AppendBytes([]byte("\x08\x09\x3a"), bytes.Repeat([]byte("\x0a\x00"), maxRecords))
	for want, data := range map[string]string{
		"is empty":          "",
		"Git LFS pointer":   lfsPointer,
		"zip archive":       "PK\x03\x04archive/data.pkl",
		"Python pickle":     "\x80\x02\x8a\x0a",
		"safetensors":       "\x40\x01\x00\x00\x00\x00\x00\x00{\"w\":",
		"web page":          "<!DOCTYPE html>",
		"not an ONNX model": "hello, world\n",
		"is corrupt":        "\x08\x09\x3a\x02\x0a\x7f",
		"holds no graph":    "\x08\x09",
		"1048576 records":   string(graph),
	} {
		t.Run(want, func(t *testing.T) { wantRefusal(t, writeFile(t, []byte(data)), Options{}, want) })
	}
	wantRefusal(t, t.TempDir(), Options{}, "is a folder")
	if _, err := Read(t.Context(), filepath.Join(t.TempDir(), "absent"), Options{}); !os.IsNotExist(err) {
		t.Errorf("got %v for a file that does not exist", err)
	}
}

func TestEveryTruncationIsNamed(t *testing.T) {
	data, err := os.ReadFile(save(t, dense()))
	must(t, err)
	for length := 1; length < len(data); length++ {
		wantRefusal(t, writeFile(t, data[:length]), Options{}, "truncated")
	}
}

func symlink(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Skip("cannot make links:", err)
	}
}

func TestExternalData(t *testing.T) {
	external := func(t *testing.T) (model, data string) {
		model = save(t, dense().ExternalData("w.bin"))
		return model, filepath.Join(filepath.Dir(model), "w.bin")
	}
	t.Run("in a subfolder", func(t *testing.T) { wantDense(t, save(t, dense().ExternalData("data/w.bin"))) })
	t.Run("by a relative path", func(t *testing.T) {
		model, _ := external(t)
		t.Chdir(filepath.Dir(model))
		wantDense(t, "model.onnx")
	})
	t.Run("in a download cache", func(t *testing.T) {
		model, data := external(t)
		snapshot := t.TempDir()
		must(t, os.Rename(data, data+".blob"))
		symlink(t, model, filepath.Join(snapshot, "model.onnx"))
		symlink(t, data+".blob", filepath.Join(snapshot, "w.bin"))
		wantDense(t, filepath.Join(snapshot, "model.onnx"))
	})
	t.Run("beside a link's target", func(t *testing.T) {
		model, _ := external(t)
		link := filepath.Join(t.TempDir(), "latest.onnx")
		symlink(t, model, link)
		wantDense(t, link)
	})
	for want, spoil := range map[string]func(t *testing.T, data string){
		"is missing":           func(t *testing.T, data string) { must(t, os.Remove(data)) },
		"is too short":         func(t *testing.T, data string) { must(t, os.Truncate(data, 7)) },
		"is a Git LFS pointer": func(t *testing.T, data string) { must(t, os.WriteFile(data, []byte(lfsPointer), 0o644)) },
		"is not a regular file": func(t *testing.T, data string) {
			must(t, os.Remove(data))
			must(t, os.Mkdir(data, 0o755))
		},
		"is a link that leads outside": func(t *testing.T, data string) {
			elsewhere := filepath.Join(t.TempDir(), "w.bin")
			must(t, os.Rename(data, elsewhere))
			symlink(t, elsewhere, data)
		},
	} {
		t.Run(want, func(t *testing.T) {
			model, data := external(t)
			spoil(t, data)
			wantRefusal(t, model, Options{}, `weight "w": its external data "w.bin" `+want)
		})
	}
	_, elsewhere := external(t)
	for _, c := range []struct{ key, value, want string }{
		{"location", elsewhere, "outside the model's folder"},
		{"location", "../w.bin", "outside the model's folder"},
		{"location", "data/../../w.bin", "outside the model's folder"},
		{"offset", "-1", "invalid offset"},
		{"offset", "9223372036854775807", "too short"},
		{"length", "99999999999", "needs 8 bytes"},
	} {
		t.Run("wrong "+c.key, func(t *testing.T) {
			wantRefusal(t, edited(t, dense().ExternalData("w.bin"), func(m *onnxpb.ModelProto) {
				w := m.Graph.Initializer[0]
				w.ExternalData = append(w.ExternalData, &onnxpb.StringStringEntryProto{Key: &c.key, Value: &c.value})
			}), Options{}, c.want)
		})
	}
}
