package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/cli/escape"
	"sourcebacklog/internal/cli/remote"
	"sourcebacklog/internal/cli/table"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/wire"
)

type muteFlags struct {
	api               apiFlags
	length            duration
	silence           wire.NewSilence
	silenceID         string
	off, list, asJSON bool
}

func (a *app) muteCommand() *cobra.Command {
	var f muteFlags
	cmd := &cobra.Command{
		Use:   "mute [ID or NAME]",
		Short: "Silence alarms and messages for a while",
		Long: `Mute one processor or connector, or make a silence for all that match, now or later. They are still measured.
Both record their author and reason. A silence covers only what its author may mute.

` + credentialsHelp,
		Example: `  backlog mute orders --for 2h --reason 'replaying'
  backlog mute orders --off
  backlog mute --match 'name=payments-.*' --label env=prod --for 2h --reason 'broker upgrade'
  backlog mute --match severity=warning --for 8h
  backlog mute --list
  backlog mute --silence k3v7q2m5xa --off`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.Var(&f.length, "for", "how long, such as 2h")
	flags.Func("until", "until this `TIME`, such as 2030-01-31T09:00:00Z", setTime(&f.silence.Until))
	flags.Func("match", "silence what fits `KEY=PATTERN`: a regular expression for the whole id, name, source, type, topic or severity",
		f.silence.Match.Add)
	flags.Func("label", "silence what has this label, as `NAME=VALUE`", f.silence.Match.Labels.Add)
	flags.StringVar(&f.silence.Reason, "reason", "", "the `TEXT` to record, for whoever finds it")
	flags.BoolVar(&f.off, "off", false, "end the mute, or the silence")
	flags.StringVar(&f.silenceID, "silence", "", "the `ID` of the silence to end")
	flags.BoolVar(&f.list, "list", false, "list the mutes and silences, or those that cover one component")
	flags.BoolVar(&f.asJSON, "json", false, "print what is made or listed as JSON")
	cmd.MarkFlagsOneRequired("for", "until", "off", "list")
	cmd.MarkFlagsMutuallyExclusive("for", "until", "off", "list")
	f.api.register(cmd)
	cmd.RunE = action(func(ctx context.Context, args []string) error { return a.mute(ctx, f, args) })
	return cmd
}

func (f *muteFlags) check(args []string) error {
	matches := !f.silence.Match.IsEmpty()
	switch {
	case (f.off || f.list) && (matches || f.silence.Reason != ""):
		return usageError("--match, --label and --reason go with --for or --until. To end a silence, find it with --list, and give --silence ID --off")
	case f.silenceID != "" && (!f.off || len(args) > 0):
		return usageError("--silence goes with --off, and with no other id")
	case f.silenceID != "":
		return checkIDs(f.silenceID)
	case len(args) > 0 && f.silence.Match.ID.IsSet():
		return usageError("give an id or --match id=PATTERN, not both")
	case len(args) == 0 && !matches && !f.list:
		return usageError("give the id or the name of a processor or a connector, or --match or --label")
	case len(args) > 0 && args[0] == "":
		return usageError("the id is empty")
	}
	return nil
}

func (a *app) mute(ctx context.Context, f muteFlags, args []string) error {
	if err := f.check(args); err != nil {
		return err
	}
	client, err := a.client(ctx, f.api)
	if err != nil {
		return err
	}
	if f.length > 0 {
		f.silence.Until = time.Now().Add(time.Duration(f.length)).Truncate(time.Second)
	}
	var id string
	if len(args) > 0 {
		if id, err = client.IDOf(ctx, args[0]); err != nil {
			return err
		}
	}
	switch {
	case f.list:
		return a.listSilences(ctx, client, id, f.asJSON)
	case f.silenceID != "":
		if err := client.EndSilence(ctx, f.silenceID); err != nil {
			return err
		}
		return a.say("Silence %s has ended.", f.silenceID)
	case f.off:
		return a.unmute(ctx, client, id)
	case f.silence.Match.IsEmpty():
		return a.muteOne(ctx, client, id, f)
	case id != "":
		if f.silence.Match.ID, err = config.NewPattern(regexp.QuoteMeta(id)); err != nil {
			return usageError("the id is too long")
		}
	}
	return a.silence(ctx, client, f)
}

func (a *app) muteOne(ctx context.Context, client *remote.Client, id string, f muteFlags) error {
	muted, err := client.Mute(ctx, id, wire.Mute{Until: f.silence.Until, Reason: f.silence.Reason})
	if err != nil {
		return err
	}
	if !f.asJSON {
		return a.say("%s is muted until %s.%s", id, backlog.FormatInstant(muted.Until), sentence(muted.Note))
	}
	// The list gives it in the shape of any other silence, with its id.
	list, err := client.Silences(ctx, id)
	if err != nil {
		return fmt.Errorf("%s is muted, but reading the mute back failed: %w", id, err)
	}
	if i := slices.IndexFunc(list.Silences, func(s wire.Silence) bool { return s.Component == id }); i >= 0 {
		return writeJSON(a.Stdout, list.Silences[i], "  ")
	}
	return writeJSON(a.Stdout, muted, "  ")
}

func (a *app) silence(ctx context.Context, client *remote.Client, f muteFlags) error {
	s, err := client.Silence(ctx, f.silence)
	if err != nil {
		return err
	}
	if s.ComponentCount == 0 {
		a.note("Warning: nothing that you may mute matches now. A pattern is a regular expression, in which .* matches anything.")
	}
	if f.asJSON {
		return writeJSON(a.Stdout, s, "  ")
	}
	covered := plural(s.ComponentCount, "component")
	if !coversAllFindings(&s.Match) {
		covered = "the matching findings of " + covered
	}
	return a.say("Silenced %s until %s. To end it: backlog mute --silence %s --off", covered, backlog.FormatInstant(s.Until), s.ID)
}

func coversAllFindings(m *config.Match) bool {
	return !m.Topic.IsSet() && m.Severity.Selects(string(backlog.Critical)) && m.Severity.Selects(string(backlog.Warning))
}

func (a *app) unmute(ctx context.Context, client *remote.Client, id string) error {
	if err := client.Unmute(ctx, id); err != nil {
		return err
	}
	list, _ := client.Silences(ctx, id) // an earlier release has no silences
	for _, s := range list.Silences {
		if !s.Match.Topic.IsSet() && s.Match.Severity.Selects(string(backlog.Critical)) {
			return a.say("%s has no mute of its own now, but a silence covers it until %s. To end that: backlog mute --silence %s --off", id, backlog.FormatInstant(s.Until), s.ID)
		}
	}
	return a.say("%s is no longer muted.", id)
}

func (a *app) listSilences(ctx context.Context, client *remote.Client, id string, asJSON bool) error {
	switch list, err := client.Silences(ctx, id); {
	case err != nil:
		return err
	case asJSON:
		return writeJSON(a.Stdout, list, "  ")
	case len(list.Silences) == 0:
		return a.say("There are no mutes or silences.")
	default:
		return table.WriteSilences(a.Stdout, list.Silences, a.tableOptions())
	}
}

// say prints one line of results.
func (a *app) say(format string, args ...any) error {
	_, err := fmt.Fprintln(a.Stdout, escape.Text(fmt.Sprintf(format, args...)))
	return err
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return " " + text
}
