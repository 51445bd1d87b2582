package published_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/internal/published"
	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/programfile"
)

func TestAClientReadsTheSpecThatWasCompiled(t *testing.T) {
	for _, model := range []string{"logreg_cancer", "mlp_diabetes"} {
		for _, mode := range []compiler.Mode{compiler.FHE, compiler.Assisted} {
			t.Run(fmt.Sprint(model, "/", mode), func(t *testing.T) {
				p, err := compiler.Compile(t.Context(), filepath.Join("..", "..", "testmodels", model, "model.onnx"), compiler.Options{Mode: mode})
				dir := t.TempDir()
				if err == nil {
					err = p.Write(t.Context(), dir)
				}
				if err != nil {
					t.Fatal(err)
				}
				id, want := specOf(p)
				file, err := programfile.Read(filepath.Join(dir, published.FileName), programfile.Pin{SHA256: id})
				if err != nil {
					t.Fatal(err)
				}
				var got any = file.Assisted()
				if mode == compiler.FHE {
					got = file.Program().Spec()
				}
				if !reflect.DeepEqual(got, want) {
					t.Errorf("the client reads\n%+v\nand the compiler made\n%+v", got, want)
				}
			})
		}
	}
}

func specOf(p *compiler.Program) (id string, spec any) {
	if split := p.Assisted(); split != nil {
		return split.Plan.Spec.ID, &split.Plan.Spec
	}
	fhe := p.CompactIR().Spec
	fhe.Memory = runtime.MemoryPlan{}
	return fhe.ID, fhe
}

// A program's ID is the hash of its file, so the same spec must always be spelled the same.
func TestVersion1FilesAreWrittenAsTheyWere(t *testing.T) {
	for _, name := range []string{"fhe", "bootstrapping", "assisted"} {
		want, err := os.ReadFile(filepath.Join("..", "..", "runtime", "programfile", "testdata", "v1", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		file, err := programfile.Parse(want, programfile.Pin{})
		if err != nil {
			t.Fatal(err)
		}
		write := func(name published.Name) ([]byte, string, error) {
			if file.Program() == nil {
				return published.Assisted(*file.Assisted(), name)
			}
			spec := file.Program().Spec()
			spec.Memory.Threads = 3
			return published.FHE(spec, name)
		}
		_, origin, _ := bytes.Cut(want, []byte(`"origin":"`))
		got, id, err := write(published.Name{Origin: string(origin[:64])})
		if err != nil || !bytes.Equal(got, want) || id != fmt.Sprintf("%x", sha256.Sum256(want)) {
			t.Errorf("%s: got %v, the ID %s and\n%s", name, err, id, got)
		}

		older := strings.Repeat("ab", 32)
		got, id, _ = write(published.Name{ID: older})
		if named, err := programfile.Parse(got, programfile.Pin{}); err != nil || named.ID() != older || id != older {
			t.Errorf("%s under an older ID: got %v and the ID %s", name, err, id)
		}
	}
}
