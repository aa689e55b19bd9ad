package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify"
)

func (a *app) notifyCommand() *cobra.Command {
	var (
		file configFlag
		test bool
	)
	cmd := &cobra.Command{
		Use:   "notify [NAME...]",
		Short: "List a config's receivers, or send them a sample",
		Long: `List the config's receivers, or those that are named. With --test, send each a sample alert and then its end,
from this machine and with your own credentials. That may page whoever is on call.`,
		Example: `  backlog notify
  backlog notify --test payments-slack`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	file.register(cmd)
	cmd.Flags().BoolVar(&test, "test", false, "send a sample")
	cmd.RunE = action(func(ctx context.Context, names []string) error {
		s, err := file.load()
		if err != nil {
			return err
		}
		receivers, err := receiversNamed(s.Config, names)
		if err != nil {
			return usageError("%s %w", file.path, err)
		}
		if test {
			return a.sendSamples(ctx, s, receivers)
		}
		for _, r := range receivers {
			told := "everything"
			if !r.Match.IsEmpty() {
				told = r.Match.String()
			}
			if err := a.say("%s (%s) is told of %s", r.Name, r.Type, told); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

// receiversNamed returns them all if no name is given.
func receiversNamed(cfg *config.Config, names []string) ([]*config.Receiver, error) {
	receivers := slices.Clone(cfg.LocalReceivers())
	if len(receivers) == 0 {
		return nil, fmt.Errorf("has no receiver: add one under `notify`, such as %s", `{type: slack, url: "env:SLACK_WEBHOOK"}`)
	}
	var known []string
	for _, r := range receivers {
		known = append(known, r.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("has no receiver named %q, only %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(receivers, func(r *config.Receiver) bool { return len(names) > 0 && !slices.Contains(names, r.Name) }), nil
}

func (a *app) sendSamples(ctx context.Context, s setup, receivers []*config.Receiver) (err error) {
	failures := make([]error, len(receivers))
	var wg sync.WaitGroup
	for i, r := range receivers {
		wg.Go(func() {
			trouble, recovery := alert.Sample(r, s.Deployment(), s.URL, time.Now())
			failures[i] = notify.Send(ctx, notify.Env{Secrets: s.secrets}.Open(r), []alert.Message{trouble, recovery}, time.Now).Err
		})
	}
	wg.Wait()
	for i, r := range receivers {
		outcome := "sent"
		if failures[i] != nil {
			outcome, err = "FAILED: "+failures[i].Error(), &exitError{code: exitFailed}
		}
		if sayErr := a.say("%s: %s", r.Name, outcome); sayErr != nil {
			return sayErr
		}
	}
	return err
}
