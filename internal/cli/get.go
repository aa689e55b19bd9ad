package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sourcebacklog/internal/wire"
)

func (a *app) getCommand() *cobra.Command {
	var (
		api     apiFlags
		results resultFlags
		fresh   bool
		timeout = duration(5 * time.Minute)
	)
	cmd := &cobra.Command{
		Use:   "get [ID or NAME...]",
		Short: "Read summaries from an API",
		Long:  "Read the latest summaries from an API, and print them as check does.\n\n" + credentialsHelp + "\n\n" + exitCodesHelp,
		Example: `  backlog get --api https://abc123.execute-api.eu-west-1.amazonaws.com/v1
  backlog get orders --fresh --parts`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	results.register(cmd)
	cmd.Flags().BoolVar(&fresh, "fresh", false, "have each one measured now, and wait for it")
	cmd.Flags().Var(&timeout, "timeout", "the longest to wait for a round")
	api.register(cmd)
	cmd.RunE = action(func(ctx context.Context, ids []string) error {
		client, err := a.client(ctx, api)
		if err != nil {
			return err
		}
		return a.show(ctx, results, ids, func(ctx context.Context) (wire.Check, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Duration(timeout))
			defer cancel()
			defer a.progress("Waiting for the API").stop()
			query := results.query(ids)
			query.Fresh = fresh
			check, err := client.Read(ctx, query)
			if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = fmt.Errorf("the API had not finished after %s: --timeout allows longer", &timeout)
			}
			return check, err
		})
	})
	return cmd
}
