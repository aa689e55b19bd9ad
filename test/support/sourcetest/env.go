// Package sourcetest holds the conformance suite that every source passes, and what tests need to open one.
package sourcetest

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/secret"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/catalog"
)

// SecretRef is a reference that Env resolves to SecretValue. A harness whose source has a
// password or a token should use it, so that the suite can see the value leak.
const SecretRef config.Secret = "env:SOURCETEST_SECRET"

// SecretValue must never show in a log, an error or a reading.
const SecretValue = "secret-5b1e9c07"

// Env returns what a source is given: the real clock, a fresh error count, and the test's own log.
// Any reference but SecretRef is resolved as in the product.
func Env(t testing.TB, cfg *config.Config) source.Env {
	return source.Env{
		Config:      cfg,
		Secrets:     secrets{secret.New("")},
		FetchErrors: new(atomic.Int64),
		BytesRead:   new(atomic.Int64),
		Now:         time.Now,
		Log:         slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
}

type secrets struct{ source.Secrets }

func (s secrets) Resolve(ctx context.Context, ref config.Secret) (string, error) {
	if ref == SecretRef {
		return SecretValue, nil
	}
	return s.Secrets.Resolve(ctx, ref)
}

// Config reads a configuration from YAML, with args filled in as by fmt.Sprintf. It must be valid.
func Config(t testing.TB, format string, args ...any) *config.Config {
	t.Helper()
	cfg, err := catalog.Parse("backlog.yaml", fmt.Appendf(nil, format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// WantError fails the test unless there is an error that holds each of the texts, and not the secret.
func WantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q: %v", text, err)
		}
	}
	if strings.Contains(err.Error(), SecretValue) {
		t.Errorf("the error holds the secret: %v", err)
	}
}

// Listed returns the names of the consumers that a source lists, in order.
func Listed(t *testing.T, s source.Source) ([]string, error) {
	listing, err := s.(source.Lister).List(t.Context(), nil)
	return slices.Sorted(maps.Keys(listing.Consumers)), err
}
