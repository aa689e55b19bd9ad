package cli

import (
	"context"
	"fmt"
	"regexp"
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
		Use:   "mute [ID]",
		Short: "Silence alarms and messages for a while",
		Long: `Mute one processor or connector, or make a silence for all that match, now or later. They are still measured.
A silence records its author and its reason, and covers only what its author may mute.

` + credentialsHelp,
		Example: `  backlog mute orders --for 2h
  backlog mute orders --off
  backlog mute --match 'name=payments-.*' --label env=prod --for 2h --reason 'broker upgrade'
  backlog mute --list
  backlog mute --silence k3v7q2m5xa --off`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.Var(&f.length, "for", "how long, such as 2h")
	flags.Func("until", "until this `TIME`, such as 2030-01-31T09:00:00Z", setTime(&f.silence.Until))
	flags.Func("match", "silence what fits `KEY=PATTERN`: a regular expression for the whole id, name, source, type or topic", f.silence.Match.Add)
	flags.Func("label", "silence what has this label, as `NAME=VALUE`", f.silence.Match.Labels.Add)
	flags.StringVar(&f.silence.Reason, "reason", "", "the `TEXT` to record; with an id, it makes a silence for that id")
	flags.BoolVar(&f.off, "off", false, "end the mute, or the silence")
	flags.StringVar(&f.silenceID, "silence", "", "the `ID` of the silence to end")
	flags.BoolVar(&f.list, "list", false, "list the silences, or those that cover an id")
	flags.BoolVar(&f.asJSON, "json", false, "print silences as JSON")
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
		return usageError("--match, --label and --reason make a silence. To end one, find it with --list, and give --silence ID --off")
	case f.silenceID != "" && (!f.off || len(args) > 0):
		return usageError("--silence goes with --off, and with no other id")
	case f.silenceID != "":
		return checkIDs(f.silenceID)
	case len(args) > 0 && f.silence.Match.ID.IsSet():
		return usageError("give an id or --match id=PATTERN, not both")
	case len(args) == 0 && !matches && !f.list:
		return usageError("give the id of a processor or a connector, or --match or --label")
	}
	return checkIDs(args...)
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
	switch id := append(args, "")[0]; {
	case f.list:
		return a.listSilences(ctx, client, id, f.asJSON)
	case f.silenceID != "":
		if err := client.EndSilence(ctx, f.silenceID); err != nil {
			return err
		}
		return a.say("Silence %s has ended.", f.silenceID)
	case f.off:
		return a.unmute(ctx, client, id)
	case f.silence.Match.IsEmpty() && f.silence.Reason == "":
		muted, err := client.Mute(ctx, id, f.silence.Until)
		if err != nil {
			return err
		}
		return a.say("%s is muted until %s.%s", id, backlog.FormatInstant(f.silence.Until), sentence(muted.Note))
	case id != "":
		if f.silence.Match.ID, err = config.NewPattern(regexp.QuoteMeta(id)); err != nil {
			return usageError("the id is too long")
		}
	}
	return a.silence(ctx, client, f)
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
	return a.say("Silenced %s until %s. To end it: backlog mute --silence %s --off", plural(s.ComponentCount, "component"), backlog.FormatInstant(s.Until), s.ID)
}

func (a *app) unmute(ctx context.Context, client *remote.Client, id string) error {
	if err := client.Unmute(ctx, id); err != nil {
		return err
	}
	list, _ := client.Silences(ctx, id) // an earlier release has no silences
	for _, s := range list.Silences {
		if !s.Match.Topic.IsSet() {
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
		return a.say("There are no silences. `backlog get` shows each component's own mute.")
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
