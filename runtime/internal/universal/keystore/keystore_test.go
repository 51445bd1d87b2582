package keystore_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/serving/servetest"
	"github.com/hecc/hecc/runtime/internal/universal/keystore"
)

var must = servetest.Must

// keyless is the fixture's program. The files of keys have fixtures of their own.
func keyless() *runtime.Program {
	spec := servetest.Spec()
	spec.Keys = nil
	return servetest.Model(spec).Program
}

// The fixture never changes: browsers hold values like it.
func fixture(t *testing.T) []byte {
	value, err := os.ReadFile("testdata/v1/value")
	must(t, err)
	return value
}

func TestAVersion1ValueKeepsItsKeys(t *testing.T) {
	value := fixture(t)
	secret, keys, err := keystore.Read(keyless(), value)
	must(t, err)
	if secret.Credential() != "dc7513a7a7f755eb4f13d34ef349ab510dac5b7f915db41e29c139592398c376" || !bytes.Equal(keys, value[80:]) {
		t.Errorf("the credential is %s, and the keys have %d of %d bytes", secret.Credential(), len(keys), len(value))
	}
}

// The wanted name is from sha256sum. Under another, every browser would make and upload its keys again.
func TestNamesNeverChange(t *testing.T) {
	const want = "3466348cb69ea80f3551c5025c5f815c826881fd35323a76eab90614dce40fe6"
	if got := keystore.Name([]byte("{}"), "https://example.com:8443"); got != want {
		t.Errorf("the name is %s", got)
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	p := servetest.Model(servetest.Spec()).Program
	secret, err := p.NewSecretKey()
	must(t, err)
	var value bytes.Buffer
	keysAt, err := keystore.Write(t.Context(), &value, p, secret)
	must(t, err)
	got, keys, err := keystore.Read(p, value.Bytes())
	must(t, err)
	if got.Credential() != secret.Credential() || !bytes.Equal(keys, value.Bytes()[keysAt:]) || !bytes.HasPrefix(keys, []byte("HECCEKEY")) {
		t.Error("the keys are not those that were written")
	}
}

func TestEveryCutOrChangedValueIsRefused(t *testing.T) {
	p, value := keyless(), fixture(t)
	for at := range value {
		changed := slices.Clone(value)
		changed[at] ^= 1
		for _, damaged := range [][]byte{changed, value[:at]} {
			if _, _, err := keystore.Read(p, damaged); err == nil {
				t.Fatalf("damage at byte %d passes", at)
			}
		}
	}
	if _, _, err := keystore.Read(p, value[80:]); err == nil || !strings.Contains(err.Error(), "evaluation keys") {
		t.Errorf("a value without its secret key gives %v", err)
	}
}
