package runtime

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/program"
	"github.com/hecc/hecc/runtime/internal/common/wire"
)

func secretFrom(t *testing.T, p *Program, seed [32]byte) *SecretKey {
	t.Helper()
	header := []byte{byte(p.spec.Parameters.LogN), 0, 0, 0, program.UniformTernary, 0, 0, 0}
	sk, err := p.ReadSecretKey(bytes.NewReader(frame(t, wire.Secret, append(header, seed[:]...))))
	must(t, err)
	return sk
}

func TestPrintingHidesTheSecret(t *testing.T) {
	sk := secretFrom(t, tiny(t).program(t), [32]byte(bytes.Repeat([]byte{0xab}, 32)))
	type holder struct {
		pointer *SecretKey
		value   SecretKey
	}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d", "%p"} {
		for _, arg := range []any{sk, *sk, []*SecretKey{sk}, holder{sk, *sk}, &holder{sk, *sk}} {
			text := fmt.Sprintf(verb, arg)
			for _, shown := range []string{"171 171", "ababab", "0xab, 0xab", "=171) %!s(uint8=171", `\xab\xab`, "\xab\xab"} {
				if strings.Contains(text, shown) || len(text) > 1000 {
					t.Errorf("%s of %T shows the secret: %.200s", verb, arg, text)
				}
			}
		}
	}
}

func TestSaveIsPrivateAndAsksBeforeOverwriting(t *testing.T) {
	p, path := tiny(t).program(t), filepath.Join(t.TempDir(), "secret")
	first, second := secretFrom(t, p, [32]byte{1}), secretFrom(t, p, [32]byte{2})
	wantSaved := func(sk *SecretKey) {
		t.Helper()
		info, err := os.Stat(path)
		must(t, err)
		if got, _ := os.ReadFile(path); !bytes.Equal(got, secretFile(t, sk)) || info.Mode() != 0o600 {
			t.Errorf("the file has mode %v, or does not hold %v", info.Mode(), sk)
		}
	}
	must(t, first.Save(path, false))
	if err := second.Save(path, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("saving over a key gave %v", err)
	}
	wantSaved(first)
	must(t, os.Chmod(path, 0o644))
	must(t, second.Save(path, true))
	wantSaved(second)
}

func TestSecretServesOtherPrimesOfItsRing(t *testing.T) {
	m := tiny(t)
	m.spec.Parameters.Q = []uint64{188417, 65537}
	s := m.start(t)
	var err error
	s.secret, err = tiny(t).program(t).NewSecretKey()
	must(t, err)
	var keys bytes.Buffer
	must(t, s.WriteKeys(t.Context(), &keys, s.secret))
	s.keys, err = s.ReadKeys(t.Context(), &keys)
	must(t, err)
	s.wantAnswer(t, s.respond(t, s.request(t, tinySample)), tinySample, tinyTolerance)
}
