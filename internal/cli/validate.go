package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/cli/escape"
	"sourcebacklog/internal/cli/table"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/cost"
	"sourcebacklog/internal/deploy"
)

// maxAssumed is the limit on processors, and on a processor's parts.
const maxAssumed = config.MaxProcessors

func (a *app) validateCommand() *cobra.Command {
	var (
		file    configFlag
		forAWS  bool
		assumed cost.Assumptions
	)
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check a config, and estimate its monthly cost on AWS",
		Long: `Check a config, say what would keep it from deploying to AWS, and estimate what it would cost there.
It reaches no source and reads no secret.`,
		Example: `  backlog validate --config backlog.yaml
  backlog validate --aws --discovered 500 --parts 12`,
		Args: cobra.NoArgs,
	}
	file.register(cmd)
	cmd.Flags().BoolVar(&forAWS, "aws", false, "exit 2 also for a valid config that cannot be deployed")
	cmd.Flags().IntVar(&assumed.Discovered, "discovered", cost.DefaultDiscovered, "assume that each source with discovery finds `N` processors")
	cmd.Flags().IntVar(&assumed.Parts, "parts", cost.DefaultParts, "assume `N` partitions or shards for each processor")
	cmd.Flags().IntVar(&assumed.Nodes, "nodes", cost.DefaultNodes, "assume `N` nodes for each pushed processor or queue that lists none")
	cmd.RunE = action(func(context.Context, []string) error {
		if min(assumed.Discovered, assumed.Parts, assumed.Nodes) < 1 || max(assumed.Discovered, assumed.Parts) > maxAssumed || assumed.Nodes > config.MaxNodes {
			return usageError("--discovered and --parts must be from 1 to %d, and --nodes from 1 to %d", maxAssumed, config.MaxNodes)
		}
		s, err := file.load()
		if err != nil {
			return err
		}
		mistakes := s.Lint()
		if mistakes.DeadAlarms != nil {
			return usageError("%s has alarms that can never fire:\n%s", file.path, strings.Join(mistakes.DeadAlarms, "\n"))
		}
		fmt.Fprintf(a.Stdout, "%s is valid: %s.\n", escape.Text(file.path), contents(s.Config))
		bullets(a.Stdout, "Warnings:", mistakes.Warnings)
		if deployable := a.printPlan(s.Config); !deployable && forAWS {
			return &exitError{code: exitUsage}
		}
		return a.printCost(s.Config, assumed)
	})
	return cmd
}

func (a *app) printPlan(cfg *config.Config) (deployable bool) {
	plan, err := deploy.NewPlan(cfg)
	if err != nil {
		bullets(a.Stdout, "It suits check and serve, but cannot be deployed to AWS:", strings.Split(err.Error(), "\n"))
		return false
	}
	bullets(a.Stdout, "On AWS:", plan.Notes)
	return true
}

// printCost prices the nearest interval that AWS can schedule, rounding up.
func (a *app) printCost(cfg *config.Config, assumed cost.Assumptions) error {
	interval := (cfg.Interval + time.Minute - 1).Truncate(time.Minute)
	fmt.Fprintf(a.Stdout, "\nEstimated cost on AWS, polled every %s:\n", backlog.FormatDuration(interval))
	bill := cost.Estimate(cfg.WithInterval(interval), assumed)
	if err := table.WriteBill(a.Stdout, bill, a.tableOptions()); err != nil {
		return err
	}
	_, err := fmt.Fprintf(a.Stdout, "\nIt assumes --discovered %d --parts %d --nodes %d. Prices are those of us-east-1, with no free tier.\n"+
		"It leaves out API queries, SNS, other data transfer and VPC endpoints.\n",
		assumed.Discovered, assumed.Parts, assumed.Nodes)
	for _, line := range bill.Assumed {
		fmt.Fprintln(a.Stdout, line)
	}
	return err
}

func contents(cfg *config.Config) string {
	return fmt.Sprintf("%s, %s and %s, polled every %s", plural(len(cfg.Sources), "source"),
		plural(len(cfg.Processors), "declared processor"), plural(len(cfg.Connectors), "connector"), backlog.FormatDuration(cfg.Interval))
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return backlog.FormatCount(int64(n)) + " " + noun
}

func bullets(w io.Writer, heading string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(w, "\n%s\n", heading)
	}
	for _, item := range items {
		fmt.Fprintf(w, "- %s\n", escape.Text(item))
	}
}
