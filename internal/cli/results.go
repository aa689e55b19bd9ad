package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/cli/escape"
	"sourcebacklog/internal/cli/remote"
	"sourcebacklog/internal/cli/table"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/wire"
)

const exitCodesHelp = `Exit codes:
  0  all was measured
  1  something failed or is missing; the rest is printed
  2  bad usage or config
  3  all was measured, and a finding is critical or an alarm threshold is passed`

// resultFlags are those of the commands that print summaries.
type resultFlags struct {
	json, parts, topics, members, watch bool
	interval                            duration
	labels                              config.Labels
}

func (f *resultFlags) register(cmd *cobra.Command) {
	f.interval = duration(5 * time.Second)
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON; with --watch, a line for each round")
	cmd.Flags().BoolVar(&f.parts, "parts", false, "also show each partition, shard or prefix")
	cmd.Flags().BoolVar(&f.topics, "topics", false, "also show a subtotal for each topic")
	cmd.Flags().BoolVar(&f.members, "members", false, "also show a subtotal for each consumer that holds parts")
	cmd.Flags().Func("label", "show only what has this label, as `NAME=VALUE`; repeat it to need several", f.labels.Add)
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", false, "repeat until interrupted")
	cmd.Flags().Var(&f.interval, "interval", "time between the rounds of --watch")
}

// query asks an API for what the flags want of those components.
func (f *resultFlags) query(ids []string) remote.Query {
	return remote.Query{IDs: ids, Labels: f.labels, Parts: f.parts, Topics: f.topics, Members: f.members}
}

// round gets the summaries once.
type round func(ctx context.Context) (wire.Check, error)

// having leaves out of each round what lacks any of the labels.
func (next round) having(labels config.Labels) round {
	return func(ctx context.Context) (wire.Check, error) {
		check, err := next(ctx)
		lacks := func(c wire.Checked) bool { return !c.Labels.Has(labels) }
		check.Processors, check.Connectors = slices.DeleteFunc(check.Processors, lacks), slices.DeleteFunc(check.Connectors, lacks)
		return check, err
	}
}

// show prints one round and ends with its verdict, or with --watch prints rounds until ctx ends.
func (a *app) show(ctx context.Context, f resultFlags, asked []string, next round) error {
	next = next.having(f.labels)
	if f.watch {
		return a.watch(ctx, f, next)
	}
	check, err := next(ctx)
	if err != nil {
		return err
	}
	if f.json {
		err = writeJSON(a.Stdout, check, "  ")
	} else {
		opts := a.tableOptions()
		opts.Routing = len(asked) > 0 || len(f.labels) > 0
		err = table.Write(a.Stdout, check, opts)
	}
	if err != nil {
		return err
	}
	if len(f.labels) > 0 && len(check.Processors)+len(check.Connectors) == 0 {
		return fmt.Errorf("nothing has the labels %s", f.labels)
	}
	return verdict(check, asked)
}

// verdict is nil only where something was measured, nothing is missing, no threshold is passed, and no finding is critical.
// A threshold counts while it is pending, since a single check cannot wait for its `for`.
func verdict(check wire.Check, asked []string) error {
	failed, alarm, measured := len(check.Sources) > 0, false, false
	for _, c := range slices.Concat(check.Processors, check.Connectors) {
		if !c.SupportsBacklogReporting {
			failed = failed || slices.Contains(asked, c.ID)
			continue
		}
		measured = true
		failed = failed || c.Error != "" || c.Status == backlog.Unknown || c.MissingCount > 0 || len(c.Missing) > 0
		alarm = alarm || len(c.Breaches) > 0 || slices.ContainsFunc(c.Findings, wire.Finding.IsCritical)
	}
	switch {
	case failed:
		return &exitError{code: exitFailed}
	case !measured:
		return &exitError{exitFailed, errors.New("nothing was measured: no consumer was declared or found")}
	case alarm:
		return &exitError{code: exitAlarm}
	}
	return nil
}

// watch gives up only if the first round fails. A later failure is shown in place of the figures.
func (a *app) watch(ctx context.Context, f resultFlags, next round) error {
	for first := true; first || source.Sleep(ctx, time.Duration(f.interval)) == nil; first = false {
		check, failure := next(ctx)
		if ctx.Err() == nil { // an interrupted round is no failure
			if failure != nil && first {
				return failure
			}
			if err := a.showRound(f, check, failure); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *app) showRound(f resultFlags, check wire.Check, failure error) error {
	switch {
	case f.json && failure != nil:
		return writeJSON(a.Stdout, map[string]string{"error": failure.Error()}, "")
	case f.json:
		return writeJSON(a.Stdout, check, "")
	}
	var frame strings.Builder
	fmt.Fprintf(&frame, "%s, every %s\n", time.Now().Format("15:04:05 MST"), &f.interval)
	if failure != nil {
		fmt.Fprintln(&frame, "FAILED: "+escape.Text(failure.Error()))
	} else if err := table.Write(&frame, check, a.tableOptions()); err != nil {
		return err
	}
	text := frame.String() + "\n"
	if fd, _ := terminal(a.Stdout); takesANSI(a.Stdout) {
		_, height, _ := term.GetSize(fd) // unknown is 0
		text = "\x1b[H\x1b[2J" + fitHeight(frame.String(), height)
	}
	_, err := fmt.Fprint(a.Stdout, text)
	return err
}

// fitHeight cuts a frame to the screen, since the worst rows are at the top and must not scroll away.
func fitHeight(frame string, height int) string {
	lines := slices.Collect(strings.Lines(frame))
	if height < 4 || len(lines) < height {
		return frame
	}
	return strings.Join(lines[:height-2], "") + fmt.Sprintf("... and %d more lines\n", len(lines)-height+2)
}
