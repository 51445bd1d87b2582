package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hecc/hecc/compiler"
)

func shared(t *testing.T, path ...string) string {
	folder := os.Getenv("HECC_SHARED")
	if folder == "" {
		t.Skip("HECC_SHARED does not name the folder of trained models")
	}
	return filepath.Join(folder, filepath.Join(path...))
}

func TestItServesTrainedModels(t *testing.T) {
	for _, model := range []string{"lola", "gbt_cancer"} {
		t.Run(model+"/fhe", func(t *testing.T) {
			c := compile(t, shared(t, "models", model), compiler.Options{}, "server")
			c.run("hecc-client keygen --secret secret --keys keys")
			c.answers("hecc-client infer --secret secret --keys keys --not-attested --server "+c.launch("bin/server serve --state state"), c.inputs()...)
		})
	}
	for _, model := range []string{"lola", "forest_wine"} {
		t.Run(model+"/assisted", func(t *testing.T) {
			compile(t, shared(t, "models", model), compiler.Options{Mode: compiler.Assisted}, "host", "server").callEnclave()
		})
	}
}

func TestItsKeysAndRequestsOutliveARetraining(t *testing.T) {
	before := compile(t, shared(t, "cases", "retrained", "before"), compiler.Options{}, "client")
	after := compile(t, shared(t, "cases", "retrained", "after"), compiler.Options{Like: before.dir}, "server")
	// The data's owner keeps the old folder, and must get the new model's answers.
	owner := before
	owner.source = after.source
	owner.run("bin/client keygen --secret secret --keys keys")
	server := after.launch("bin/server serve --state state")
	for _, client := range []string{"hecc-client", "bin/client"} {
		owner.answers(client+" infer --secret secret --keys keys --not-attested --server "+server, owner.inputs()...)
	}
}
