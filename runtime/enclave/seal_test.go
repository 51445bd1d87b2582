package enclave_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/hecc/hecc/runtime/enclave"
	"github.com/hecc/hecc/runtime/internal/sgx/sgxtest"
)

var update = flag.Bool("update", false, "write the fixtures of the current format version again")

var secret = []byte("the key to the weights")

func TestASecretOpensOnlyWhereItWasSealed(t *testing.T) {
	start := func(p *sgxtest.Platform, program string) *enclave.Enclave {
		p.Install(t)
		return must(enclave.Open(program))
	}
	p := sgxtest.New(sgxtest.Config{})
	e := start(p, program)
	sealed := must(e.Seal("weights", secret))
	if bytes.Contains(sealed, secret) || bytes.HasSuffix(must(e.Seal("weights", secret)), sealed[len(sealed)-16:]) {
		t.Error("the sealed form shows the secret, or repeats")
	}
	if got := must(start(p, program).Unseal("weights", sealed)); !bytes.Equal(got, secret) {
		t.Errorf("after a restart the secret is %q", got)
	}
	refuses := func(name string, e *enclave.Enclave, label string, sealed []byte) {
		if got, err := e.Unseal(label, sealed); got != nil || !errors.Is(err, enclave.ErrCannotUnseal) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	refuses("another label", e, "token", sealed)
	refuses("another program", start(p, "ab"), "weights", sealed)
	refuses("another machine", start(sgxtest.New(sgxtest.Config{}), program), "weights", sealed)
	simulated := must(enclave.OpenSimulated(program))
	refuses("a simulation", simulated, "weights", sealed)
	refuses("from a simulation", e, "weights", must(simulated.Seal("weights", secret)))
	p.Config.MREnclave[0]++
	refuses("another build", start(p, program), "weights", sealed)
	for at := range sealed {
		refuses("cut short", e, "weights", sealed[:at])
		changed := bytes.Clone(sealed)
		changed[at]++
		refuses("altered", e, "weights", changed)
	}
}

func TestAVersion1SecretStillOpens(t *testing.T) {
	device := sgxtest.New(sgxtest.Config{}).Install(t)
	must(0, os.WriteFile(filepath.Join(device, "keys", "_sgx_mrenclave"), []byte("0123456789abcdef"), 0o600))
	e, path := must(enclave.Open(program)), filepath.Join("testdata", "v1", "secret.sealed")
	if *update {
		must(0, os.WriteFile(path, must(e.Seal("weights", secret)), 0o644))
	}
	if got, err := e.Unseal("weights", must(os.ReadFile(path))); !bytes.Equal(got, secret) {
		t.Errorf("got %q, %v", got, err)
	}
}
