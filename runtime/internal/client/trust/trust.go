// Package trust declares the flags with which a user says why to trust a server.
package trust

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/hecc/hecc/runtime/attest"
	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// Flags choose a policy and a source of collateral.
type Flags struct {
	Policy, folder, pccs, pccsCA string
	simulated                    bool
}

// Declare adds the flags.
func (f *Flags) Declare(flags *flag.FlagSet) {
	flags.StringVar(&f.Policy, "policy", "", "accept only the enclave that the policy in `FILE` names")
	flags.BoolVar(&f.simulated, "simulated-enclave", false, "accept only a simulated enclave, which proves nothing: for development")
	flags.StringVar(&f.folder, "collateral", "", "take Intel's collateral from `DIR` instead of from the server")
	flags.StringVar(&f.pccs, "pccs", "", "take Intel's collateral from the caching service at `URL`")
	flags.StringVar(&f.pccsCA, "pccs-ca", "", "with --pccs, trust the certificates in `FILE`, such as the service's own")
}

// CA names the file of --pccs-ca, which no output may replace.
func (f *Flags) CA() cli.Path { return cli.Path{Flag: "pccs-ca", Name: f.pccsCA} }

// Given says whether the user asked for an enclave.
func (f *Flags) Given() bool { return f.Policy != "" || f.simulated }

// Verifier returns one for the program with some ID. It has no policy unless the user asked for an enclave.
func (f *Flags) Verifier(program string, warnings io.Writer) (v attest.Verifier, err error) {
	switch {
	case f.Policy != "" && f.simulated:
		return v, cli.UsageError("give --policy or --simulated-enclave, not both")
	case f.folder != "" && f.pccs != "":
		return v, cli.UsageError("give --collateral or --pccs, not both")
	case f.Policy == "" && f.folder+f.pccs != "":
		return v, cli.UsageError("--collateral and --pccs need --policy")
	case f.pccsCA != "" && f.pccs == "":
		return v, cli.UsageError("--pccs-ca needs --pccs")
	case f.pccsCA != "":
		v.Collateral = attest.PCCSWithCA(f.pccs, f.pccsCA)
	case f.folder != "":
		v.Collateral = attest.Folder(f.folder)
	case f.pccs != "":
		v.Collateral = attest.PCCS(f.pccs, nil)
	}
	if f.simulated {
		fmt.Fprintln(warnings, "warning: anyone can be a simulated enclave, and it protects nothing")
		v.Policy = attest.SimulatedPolicy(program)
	} else if f.Policy != "" {
		v.Policy, err = attest.ReadPolicy(f.Policy)
	}
	return v, err
}

// CheckPolicy refuses a policy that is not for the program with some ID.
func CheckPolicy(policy *attest.Policy, program string) error {
	if strings.EqualFold(policy.Program(), program) {
		return nil
	}
	return hint.Add(fmt.Errorf("the policy is for another program (%.12s, and this is %.12s)", policy.Program(), program),
		"use the policy that was written with this client's server")
}
