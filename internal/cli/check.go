package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/local"
	"sourcebacklog/internal/source/catalog"
	"sourcebacklog/internal/wire"
)

func (a *app) checkCommand() *cobra.Command {
	var (
		file    configFlag
		results resultFlags
		timeout = duration(local.DefaultCheckTimeout)
	)
	cmd := &cobra.Command{
		Use:               "check [TARGET] [ID...]",
		Short:             "Measure once, and print the worst first",
		Long:              "Measure the components of a config, or only those named, and print the worst first.\n\n" + targetsHelp + "\n\n" + exitCodesHelp,
		Example:           "  backlog check " + catalog.DefaultTarget + "\n  backlog check --config backlog.yaml --json orders",
		ValidArgsFunction: file.completeIDs,
	}
	file.register(cmd)
	results.register(cmd)
	cmd.Flags().Var(&timeout, "timeout", "the longest that a source may take over a batch of processors")
	registerTargetFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		s, ids, err := loadSetup(cmd, file, args)
		if err != nil {
			return err
		}
		once := func(ctx context.Context) (wire.Check, error) {
			progress := a.progress("Measuring")
			defer progress.stop()
			return local.Check(ctx, local.CheckOptions{
				Config: s.Config, IDs: ids, Parts: results.parts, Topics: results.topics, Members: results.members, Secrets: s.secrets,
				Log: a.logger(quiet), Timeout: time.Duration(timeout), Progress: progress.set,
			})
		}
		if !results.watch {
			return a.show(ctx, results, ids, once)
		}
		if time.Duration(results.interval) < config.MinInterval {
			return usageError("--interval must be at least %s", config.MinInterval)
		}
		w := &watcher{setup: s, ids: ids, flags: results, log: a.logger(quiet), first: once}
		defer w.close()
		return a.show(ctx, results, ids, w.round)
	})
	return cmd
}
