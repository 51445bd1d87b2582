package main

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hecc/hecc/cmd/hecc-cluster/internal/local"
)

func newLocal() *cobra.Command {
	var config local.Config
	var memory sizeFlag
	command := &cobra.Command{
		Use:   "local DIR",
		Short: "Start NATS, a gateway and two workers on this machine",
		Long: "Local builds the server in DIR, a folder that hecc compile wrote. It then runs NATS, a gateway,\n" +
			"and workers that each have a server, all on loopback, until it is interrupted. It needs Go.",
		Example: "  hecc-cluster local encrypted",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("local takes one folder that hecc compile wrote")
			}
			config.Dir = args[0]
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Listen, "listen", defaultListen, "have the gateway listen on `HOST:PORT`")
	flags.StringVar(&config.State, "state", "", "keep the queue, the keys and the token in `DIR` (default state/cluster in the compiled folder)")
	flags.StringSliceVar(&config.Origins, "allow-origin", nil, originsUsage)
	flags.StringVar(&config.Clients, "clients", "", clientsUsage)
	flags.IntVar(&config.Workers, "workers", 2, "start `N` workers, which share the cores")
	flags.Var(&memory, "memory", "keep each server within `SIZE` of memory (default the --memory of the compile)")
	command.RunE = action(func() error {
		if config.Workers < 1 || config.Workers > 256 {
			return errors.New("--workers must be from 1 to 256")
		}
		_, err := hostOf("listen", config.Listen)
		return err
	}, func(ctx context.Context) error {
		if config.Memory = memory.bytes; config.State == "" {
			config.State = filepath.Join(config.Dir, "state", "cluster")
		}
		return local.Run(ctx, config, command.OutOrStdout(), command.ErrOrStderr())
	})
	return command
}
