package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/cli/table"
	"sourcebacklog/internal/local"
	"sourcebacklog/internal/report"
	"sourcebacklog/internal/source/all"
	"sourcebacklog/internal/wire"
)

type peekFlags struct {
	backlog.PeekOptions
	isolation string
	json      bool
	file      configFlag
	api       apiFlags
}

func (a *app) peekCommand() *cobra.Command {
	var f peekFlags
	cmd := &cobra.Command{
		Use:   "peek [TARGET] ID",
		Short: "Show the first messages that wait",
		Long: `Show the first messages that wait for a processor, without moving its position. By default they are
those that its consumer would receive. Binary data is shown as base64.
A part that could not be read is named as MISSING, and the exit code is then 1.
With --api, the API reads the source, and this machine need not reach it.

` + targetsHelp,
		Example:           "  backlog peek orders --count 3",
		ValidArgsFunction: f.file.completeIDs,
	}
	f.file.register(cmd)
	cmd.Flags().IntVarP(&f.Count, "count", "n", backlog.DefaultPeekCount, "the `NUMBER` of messages, up to 100")
	cmd.Flags().StringVar(&f.Part, "part", "", "read only this `PART`: a partition or shard, by its id or its number")
	cmd.Flags().BoolVar(&f.ShowServerMarker, "show-server-marker", false, "also show the server's own markers")
	cmd.Flags().BoolVar(&f.ShowTxnUncommitted, "show-txn-uncommitted", false, "also show messages of open transactions")
	cmd.Flags().BoolVar(&f.ShowTxnAborted, "show-txn-aborted", false, "also show messages of aborted transactions")
	cmd.Flags().StringVar(&f.isolation, "transaction-isolation-level", "", "a `LEVEL` in place of the consumer's own: READ_UNCOMMITTED shows both of those kinds, and READ_COMMITTED neither")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	f.api.register(cmd)
	cmd.Flags().Lookup("api").Usage = "peek through the API at this `URL`"
	registerTargetFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("api", "config")
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if err := f.validate(); err != nil {
			return err
		}
		peek := a.peekAtSource
		if f.api != (apiFlags{}) {
			peek = a.peekThroughAPI
		}
		messages, err := peek(ctx, cmd, f, args)
		switch {
		case err != nil:
			return err
		case f.json:
			err = writeJSON(a.Stdout, messages, "  ")
		default:
			err = table.WriteMessages(a.Stdout, messages, a.tableOptions())
		}
		if err == nil && messages.MissingCount > 0 {
			return &exitError{code: exitFailed}
		}
		return err
	})
	return cmd
}

// validate checks the options, and applies the isolation level to them.
func (f *peekFlags) validate() error {
	if f.isolation != "" && !f.SetIsolation(f.isolation) {
		return usageError("--transaction-isolation-level must be READ_COMMITTED or READ_UNCOMMITTED")
	}
	if f.Count < 1 || f.Count > backlog.MaxPeekCount {
		return usageError("--count must be from 1 to %d", backlog.MaxPeekCount)
	}
	return nil
}

func (a *app) peekThroughAPI(ctx context.Context, cmd *cobra.Command, f peekFlags, args []string) (wire.Messages, error) {
	if len(args) != 1 || len(givenTargetFlags(cmd)) > 0 {
		return wire.Messages{}, usageError("through an API, peek takes the id of one processor, and no target")
	}
	client, err := a.client(ctx, f.api)
	if err != nil {
		return wire.Messages{}, err
	}
	defer a.progress("Peeking").stop()
	var messages wire.Messages
	err = client.ByIDOrName(ctx, args[0], func(id string) (err error) {
		messages, err = client.Peek(ctx, id, f.PeekOptions)
		return err
	})
	return messages, err
}

func (a *app) peekAtSource(ctx context.Context, cmd *cobra.Command, f peekFlags, args []string) (wire.Messages, error) {
	s, ids, err := loadSetup(cmd, f.file, args)
	if err != nil {
		return wire.Messages{}, err
	}
	if len(ids) == 0 && len(args) > 0 { // a target may declare its one processor
		ids = s.declaredIDs()
	}
	if len(ids) != 1 {
		return wire.Messages{}, usageError("peek takes the id of one processor: `backlog check` lists them")
	}
	if p := s.Processor(ids[0]); p == nil || p.Source == "" {
		return wire.Messages{}, usageError("%s is not a processor with a source, so there is nothing to peek at", ids[0])
	}
	reporter := report.New(report.Deps{
		Config: s.Config, Open: all.Open, Secrets: s.secrets, Now: time.Now, Log: a.logger(quiet), Timeout: local.DefaultCheckTimeout,
	})
	defer reporter.Close()
	defer a.progress("Peeking").stop()
	messages, err := reporter.Peek(ctx, ids[0], f.PeekOptions)
	partial, err := backlog.SplitPeekError(err)
	return wire.NewMessages(messages).WithMissing(partial).Explained(f.PeekOptions, s.Processor(ids[0]).Traits.HasTransactions), err
}
