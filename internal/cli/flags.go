package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/cli/remote"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/secret"
	"sourcebacklog/internal/source/catalog"
	"sourcebacklog/internal/yamlconf"
)

// duration is a flag that is written as in the config.
type duration time.Duration

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which help takes for no default
	}
	return backlog.FormatDuration(time.Duration(*d))
}

func (d *duration) Set(text string) error {
	parsed, err := config.ParseDuration(text)
	if err == nil && parsed == 0 {
		err = errors.New("must be more than 0")
	}
	*d = duration(parsed)
	return err
}

// setCount reads a flag whose absence is unknown, not zero.
func setCount[N ~int64](count *backlog.Count, parse func(string) (N, error)) func(string) error {
	return func(text string) error {
		n, err := parse(text)
		*count = backlog.Of(int64(n))
		return err
	}
}

// setTime reads a flag for a time.
func setTime(at *time.Time) func(string) error {
	return func(text string) error {
		if at.UnmarshalText([]byte(text)) != nil {
			return errors.New("must be a time with its zone, such as 2030-01-31T09:00:00Z")
		}
		return nil
	}
}

const defaultConfig = "backlog.yaml"

// configFlag is --config.
type configFlag struct{ path string }

func (f *configFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "config", "c", defaultConfig, "the config `FILE`, in YAML or JSON")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml", "json") // fails only for an unknown flag
}

// setup is a config, and the means to resolve its secrets.
type setup struct {
	*config.Config
	secrets *secret.Resolver
}

func (f *configFlag) load() (setup, error) {
	cfg, err := catalog.Load(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.path == defaultConfig:
		return setup{}, usageError("there is no %s here: name a config with --config, or write one with `backlog init`", defaultConfig)
	case err != nil:
		return setup{}, &exitError{exitUsage, err}
	}
	return setup{cfg, secret.New(filepath.Dir(f.path))}, nil
}

// completeIDs offers the ids that the config declares.
func (f *configFlag) completeIDs(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	if s, err := f.load(); err == nil {
		offers = slices.DeleteFunc(s.declaredIDs(), func(id string) bool { return !strings.HasPrefix(id, typed) })
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

func (s setup) declaredIDs() []string {
	var ids []string
	for _, p := range s.Processors {
		ids = append(ids, p.ID)
	}
	for _, conn := range s.Connectors {
		ids = append(ids, conn.ID)
	}
	return ids
}

// resolveID returns the id of the component that name means: its id, or, where the config has one
// source, the name by which that source lists it.
func (s setup) resolveID(name string) (string, error) {
	if s.Processor(name) != nil || s.Connector(name) != nil {
		return name, nil
	}
	near := yamlconf.Nearest(name, s.declaredIDs())
	if near != "" {
		return "", usageError("no processor or connector has the id %q; did you mean %q?", name, near)
	}
	for source := range s.Sources {
		if p, _ := s.Discover(source, name, config.Details{}); p != nil && len(s.Sources) == 1 {
			return p.ID, nil
		}
	}
	return "", usageError("no processor or connector has the id %q", name)
}

func checkIDs(ids ...string) error {
	for _, id := range ids {
		if !remote.CanBeID(id) {
			return usageError("%q is not an id: use only A-Z a-z 0-9 . _ - ~", id)
		}
	}
	return nil
}

// secretFrom resolves the reference that a flag was given, or else reads an environment variable, which may be unset.
func secretFrom(ctx context.Context, flag, reference, variable string) (string, error) {
	if reference == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	ref, err := config.ParseSecret(reference)
	if err != nil {
		return "", usageError("--%s %w", flag, err)
	}
	return secret.New(".").Resolve(ctx, ref)
}

// oneArgument is cobra.ExactArgs(1), with an error that says what is wanted.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("expected %s, and got %d arguments", what, len(args))
		}
		return nil
	}
}
