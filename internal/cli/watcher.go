package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"sourcebacklog/internal/access"
	"sourcebacklog/internal/cli/remote"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/local"
	"sourcebacklog/internal/wire"
)

// watcher gives the rounds of check --watch. The first is a plain check. The rest read a pipeline
// that runs on a temporary file, since trends and stalls show only against earlier polls.
type watcher struct {
	setup
	ids   []string
	flags resultFlags
	log   *slog.Logger
	first round

	client *remote.Client
	stop   func()
}

func (w *watcher) round(ctx context.Context) (wire.Check, error) {
	if w.client != nil {
		return w.client.Read(ctx, w.flags.query(w.ids))
	}
	check, err := w.first(ctx)
	if err != nil {
		return check, err
	}
	return check, w.start(ctx)
}

func (w *watcher) start(ctx context.Context) error {
	cfg := restrictTo(w.Config, w.ids).WithInterval(time.Duration(w.flags.interval))
	cfg.Webhook, cfg.Notify, cfg.Access = nil, nil, nil // watching must page nobody
	token := access.Bootstrap(cfg)
	dir, err := os.MkdirTemp("", "backlog-watch-")
	if err != nil {
		return fmt.Errorf("making a temporary folder: %w", err)
	}
	pipeline, err := local.Open(local.Options{Config: cfg, Dir: dir, Secrets: w.secrets, Log: w.log})
	if err != nil {
		os.RemoveAll(dir)
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = pipeline.Run(ctx) }) // were it to stop, its figures would go stale, and say so
	w.client = remote.New(&url.URL{Scheme: "http", Host: "localhost"}, remote.Bearer(inProcess{pipeline.Handler()}, token))
	w.stop = func() {
		cancel()
		running.Wait()
		pipeline.Close()
		os.RemoveAll(dir)
	}
	return nil
}

func (w *watcher) close() {
	if w.stop != nil {
		w.stop()
	}
}

// restrictTo returns a config that polls only what ids need, or cfg itself if there are none.
// It has still to be prepared.
func restrictTo(cfg *config.Config, ids []string) *config.Config {
	if len(ids) == 0 {
		return cfg
	}
	narrow := *cfg
	narrow.Sources, narrow.Processors, narrow.Connectors = map[string]*config.Source{}, nil, nil
	for name, s := range cfg.Sources {
		narrow.Sources[name] = new(*s)
		narrow.Sources[name].Discover = nil
	}
	needed := slices.Clone(ids)
	for _, conn := range cfg.Connectors {
		if slices.Contains(ids, conn.ID) {
			narrow.Connectors, needed = append(narrow.Connectors, conn), append(needed, conn.Processors...)
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(needed))) {
		if p := cfg.Processor(id); p != nil {
			declared := *p
			declared.Discovered = false
			narrow.Processors = append(narrow.Processors, &declared)
		}
	}
	return &narrow
}

// inProcess calls a handler without a socket.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	t.handler.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}
