package queue

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
)

// checkFormat holds a record of version 1 to its bytes, and refuses it after each change of a text.
func checkFormat[R record](t *testing.T, name string, changes ...[2]string) {
	file, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.TrimSpace(string(file))
	r, err := decode[R]([]byte(text))
	if again, _ := json.Marshal(r); err != nil || string(again) != text {
		t.Errorf("%s gives %v, and is written again as %s", name, err, again)
	}
	if strings.Contains(text, `"pieces"`) {
		changes = append(changes, [2]string{`"bytes":`, `"bytes":-`}, [2]string{`"bytes":`, `"bytes":9999999`},
			[2]string{`"pieces":["`, `"pieces":["*`}, [2]string{`"sha256":"`, `"sha256":"0`})
	}
	for _, change := range append(changes, [2]string{`":1,`, `":2,`}, [2]string{`"hecc_`, `"`}) {
		if _, err := decode[R]([]byte(strings.Replace(text, change[0], change[1], 1))); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s with %s in place of %s gives %v", name, change[1], change[0], err)
		}
	}
}

func TestStoredFormats(t *testing.T) {
	checkFormat[order](t, "order", [2]string{`"keys":"`, `"keys":"../`}, [2]string{`.bbb`, `.>.b`})
	checkFormat[jobRecord](t, "done", [2]string{`"done"`, `"gone"`}, [2]string{`"done"`, `"failed"`},
		[2]string{`"receipt_bytes":2`, `"receipt_bytes":7`}, [2]string{`"tries":`, `"tries":-`})
	checkFormat[jobRecord](t, "failed", [2]string{`"failed"`, `"done"`})
	checkFormat[keysRecord](t, "keys")
	checkFormat[keysRecord](t, "upload")
	checkFormat[jobRecord](t, "fetched")
	checkFormat[placeRecord](t, "place", [2]string{`.bbb`, `.>.b`})
	checkFormat[usageRecord](t, "quota")
}
