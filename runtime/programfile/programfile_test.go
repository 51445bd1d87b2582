package programfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/coding"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/programfile"
)

// The files in testdata/v1 never change: clients hold files like them, and policies name their IDs.
func TestVersion1FilesKeepTheirIDs(t *testing.T) {
	for name, id := range map[string]string{
		"fhe":            "9d77b312d64956a6a11ad0634272eaa6fda8e2ec578981c460a6af1eed1a3f54",
		"bootstrapping":  "7097c74cdff1cf9e342a9f7ada97a8855d89bd5d1c465ff7670769de23b701bc",
		"assisted":       "f4a00db16fa00452b4bcd391eb1b9751b2a5aba693793b7063c2e976a7aa5b6d",
		"assisted_table": "c02f45344b9c3f5daad2a669d3d59712f3ddf31dad90850e845c6447f21048ab",
		"circle":         "5544e12d878a4bca5f8cbb1c9b293712ff1b2f6731c6b74a52c33beb341c6bd8",
		"every_field":    "667773b912aa0071b0517dbd290bce7782ba3bcdb79844e884a2c5d533fa9371",
	} {
		for _, pin := range []programfile.Pin{{}, {SHA256: id}, {SHA256: strings.ToUpper(id)}, underPolicy(t, id)} {
			file, err := programfile.Parse(fixture(t, name), pin)
			must(t, err)
			if isAssisted := strings.HasPrefix(name, "assisted"); (file.Assisted() != nil) != isAssisted || (file.Program() == nil) != isAssisted {
				t.Fatalf("%s has the wrong mode", name)
			} else if file.ID() != id || isAssisted && file.Assisted().ID != id || !isAssisted && file.Program().Spec().ID != id {
				t.Errorf("%s has the ID %s", name, file.ID())
			}
		}
	}
}

func TestVersion1FilesKeepTheirMeaning(t *testing.T) {
	spec := parsed(t, fixture(t, "fhe")).Program().Spec()
	slots, err := spec.Pack([][]float64{{1}, {5, 1.5}})
	must(t, err)
	petrol, size := []float64{0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}, slices.Concat(slices.Repeat([]float64{0.5}, 8), slices.Repeat([]float64{-0.5}, 8))
	if !reflect.DeepEqual(slots, [][]float64{petrol, size}) || spec.Batch != 4 {
		t.Errorf("the slots are %v, and the batch %d", slots, spec.Batch)
	}
	risk, err := spec.Unpack([][]float64{{0, 0, math.Ln2 / 8, 0, 0, 0, 0, 0}})
	must(t, err)
	if !slices.EqualFunc(risk[0], []float64{0.25, 0.25, 0.5}, func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }) {
		t.Errorf("the risks are %v", risk)
	}
}

func TestVersion1sRarerFieldsKeepTheirMeaning(t *testing.T) {
	spec := parsed(t, fixture(t, "every_field")).Program().Spec()
	slots, err := spec.Pack([][]float64{{1, 0}, {1}, {0}})
	must(t, err)
	if x, standInAndGap := slots[0], slots[2][5:7]; !slices.Equal(x, []float64{0, 1}) || !slices.Equal(standInAndGap, []float64{2, 1}) {
		t.Errorf("the slots are %v", slots)
	}
	if _, err := spec.Pack([][]float64{{1, 0.5}, {1}, {0}}); !errors.Is(err, runtime.ErrOutOfRange) {
		t.Errorf("a value that is none of the choices gives %v", err)
	}
	// The slots hold the even elements and then the odd ones. Each half of the elements has its grid and scale, and shifts alternate.
	outputs, err := spec.Unpack([][]float64{{1.1, 2.1, 3.1, 0, 4.2, 5.2, 6.2, 0}, {0}, {7}})
	must(t, err)
	if !reflect.DeepEqual(outputs[4:], [][]float64{{12, 28, 14, 41, 22, 45}, {7}}) {
		t.Errorf("the outputs are %v", outputs[4:])
	}
}

func TestEveryChangedByteBreaksAPin(t *testing.T) {
	for _, name := range []string{"fhe", "assisted"} {
		text := fixture(t, name)
		for _, pin := range []programfile.Pin{{SHA256: hashOf(text)}, underPolicy(t, hashOf(text))} {
			for at := range text {
				text[at] ^= 1
				wantRefusal(t, text, pin, "not the pinned one")
				text[at] ^= 1
			}
		}
	}
}

func TestAReformattedFileKeepsItsIDButNotItsPin(t *testing.T) {
	original := fixture(t, "fhe")
	var indented bytes.Buffer
	must(t, json.Indent(&indented, original, "", "  "))
	id := hashOf(original)
	for _, text := range [][]byte{indented.Bytes(), append(slices.Clone(original), "\r\n"...)} {
		if got := parsed(t, text).ID(); got != id {
			t.Errorf("the ID is %s", got)
		}
		wantRefusal(t, text, programfile.Pin{SHA256: id}, "gained spaces or line ends")
		wantRefusal(t, text, underPolicy(t, id), "gained spaces or line ends")
	}
}

func TestAPolicyCannotVouchForAFileThatNamesItsID(t *testing.T) {
	id := strings.Repeat("ab", 32)
	text := replaced(t, fixture(t, "fhe"), `"spec"`, `"id":"`+id+`","spec"`)
	pin := underPolicy(t, id)
	wantRefusal(t, text, pin, "a policy cannot vouch")
	wantRefusal(t, text, underPolicy(t, hashOf(text)), "policy is for another program")

	pin.SHA256 = hashOf(text)
	file, err := programfile.Parse(text, pin)
	must(t, err)
	if file.ID() != id || file.Program().Spec().ID != id {
		t.Errorf("the ID is %s", file.ID())
	}
	pin.Policy = underPolicy(t, strings.Repeat("cd", 32)).Policy
	wantRefusal(t, text, pin, "policy is for another program")
}

func TestASpecCannotChooseItsIDOrMemory(t *testing.T) {
	text := replaced(t, fixture(t, "fhe"), `"Batch":4`, `"Batch":4,"ID":"aa","Memory":{"Threads":9}`)
	if spec := parsed(t, text).Program().Spec(); spec.ID != hashOf(text) || spec.Memory.Threads != 0 {
		t.Errorf("the spec has the ID %s and the plan %+v", spec.ID, spec.Memory)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"": "not JSON", "<html>": "not JSON", "{}{}": "not JSON", "[]": "not a program file", "null": "not a program file",
		`{"program":"aa"}`: "not a program file", `{"hecc_program":1,"mode":"fhe"}`: "damaged",
		`{"hecc_program":2,"novelty":1}`:                 "version 2, and this client reads version 1\n  hint: upgrade",
		`{"hecc_program":1,"mode":"assisted","spec":{}}`: "needs an input and an output",
	} {
		wantRefusal(t, []byte(text), programfile.Pin{}, want)
	}
	for _, name := range []string{"fhe", "assisted"} {
		for _, c := range []struct{ old, with, want string }{
			{`"spec"`, `"novelty":1,"spec"`, `needs a newer client: unknown field "novelty"`},
			{`"Text"`, `"Novelty":1,"Text"`, `needs a newer client: unknown field "Novelty"`},
			{`"spec"`, `"id":"AB","spec"`, "not 64 lower-case"},
			{`"mode":"`, `"mode":"un`, "neither fhe nor assisted"},
			{`"Shape":[1]`, `"Shape":"1"`, "damaged"},
			{`"Shape":[3],"Batched":true`, `"Shape":[3],"Classes":["a","b"]`, "do not fit its shape"},
			{`"Shape":[2]`, `"Shape":[2],"Columns":["a"]`, "do not fit its shape"},
			{`"Shape":[1]`, `"Shape":[-1]`, "empty or too large"},
			{`"diesel"`, `"steam"`, "out of order"},
		} {
			wantRefusal(t, replaced(t, fixture(t, name), c.old, c.with), programfile.Pin{}, c.want)
		}
	}
}

func TestReadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program.json")
	if _, err := programfile.Read(path, programfile.Pin{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	must(t, errors.Join(os.WriteFile(path, nil, 0o666), os.Truncate(path, 33<<20)))
	if _, err := programfile.Read(path, programfile.Pin{}); err == nil || !strings.HasPrefix(err.Error(), path+": the program file is larger than") {
		t.Errorf("a long file gives %v", err)
	}
}

func TestWeakParametersAreRefused(t *testing.T) {
	for want, change := range map[string]func(*runtime.Spec){
		"security allows 53 at log N 11": func(s *runtime.Spec) { s.Parameters.LogN = 11 },
		"log N is 10":                    func(s *runtime.Spec) { s.Parameters.LogN = 10 },
		"security allows 106 at log N 12": func(s *runtime.Spec) {
			s.Parameters.P, s.Parameters.Special[1] = append(s.Parameters.P, 65537), 2
		},
		"is not prime":                   func(s *runtime.Spec) { s.Parameters.Q[1] = 8193 },
		"appears twice":                  func(s *runtime.Spec) { s.Parameters.P[0] = s.Parameters.Q[0] },
		"no key of kind 4":               func(s *runtime.Spec) { s.Keys[0] = runtime.Key{Kind: runtime.ToSparse} },
		"to hide its noise":              func(s *runtime.Spec) { s.Results[0].Grid = 0x1p-29 },
		"result 0 is rounded too finely": func(s *runtime.Spec) { s.Results[0].Grids.Values = []float64{1, 0x1p-29} },
	} {
		wantRefusal(t, changed(t, servetest.Spec(), change), programfile.Pin{}, want)
	}
	for want, change := range map[string]func(*runtime.Spec){
		"sparse secret has 172 bits": func(s *runtime.Spec) { s.Parameters.Special[0] = 3 },
		"no key of kind 4":           func(s *runtime.Spec) { s.Keys[0] = runtime.Key{Kind: runtime.ToSparse, Level: 1} },
	} {
		wantRefusal(t, changed(t, parsed(t, fixture(t, "bootstrapping")).Program().Spec(), change), programfile.Pin{}, want)
	}
}

func TestAnInputHasNoRecipe(t *testing.T) {
	wantRefusal(t, changed(t, servetest.Spec(), func(s *runtime.Spec) {
		s.Inputs[0].Recipe = &coding.Recipe{Parts: []coding.Part{{Key: 7}}}
	}), programfile.Pin{}, "has a recipe, and is no code")
}

func TestSamplesThatAFileMishandlesAreRefused(t *testing.T) {
	for _, c := range []struct {
		want   string
		text   float64
		change func(*runtime.Spec)
	}{
		{"is an unknown text", math.NaN(), func(*runtime.Spec) {}},
		{"is an unknown text", 0, func(s *runtime.Spec) { s.Inputs[2].Clip = []float64{100, 200} }},
		{"no number that can be encrypted", 0, func(s *runtime.Spec) { s.Inputs[0].Scale.Values = []float64{1e-320} }},
		{"no number that can be encrypted", 0, func(s *runtime.Spec) { s.Inputs[0].Shift.Values = []float64{1e308} }},
	} {
		spec := parsed(t, changed(t, ornate(), c.change)).Program().Spec()
		if _, err := spec.Pack([][]float64{{1, 1}, {1}, {c.text}}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the error is %v, want %q", err, c.want)
		}
	}
}
