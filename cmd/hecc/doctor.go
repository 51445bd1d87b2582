package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc/internal/doctor"
)

func newDoctor() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine offers, and what to do about the rest",
		Long: "Doctor checks the vector kernels, AES-NI, the Go toolchain, SGX and Gramine. hecc run needs none\n" +
			"of them, so the exit status is 0 whatever is missing.",
		Args: cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print one JSON object on standard output")
	command.RunE = func(*cobra.Command, []string) (err error) {
		findings := doctor.Here().Examine(command.Context())
		if *asJSON {
			encoder := json.NewEncoder(command.OutOrStdout())
			encoder.SetIndent("", "  ")
			err = encoder.Encode(map[string]any{"checks": findings})
		} else {
			err = doctor.Print(command.OutOrStdout(), findings)
		}
		if err != nil {
			return statusError{err, exitError}
		}
		return nil
	}
	return command
}
