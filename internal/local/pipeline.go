// Package local runs the three steps in one process, on a bbolt file. It supplies only the triggers:
// timers for the schedule and the queue, and a direct call for the table's stream.
package local

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sourcebacklog/internal/aggregate"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/all"
	"sourcebacklog/internal/store"
	"sourcebacklog/internal/store/bolt"
)

const (
	fileName      = "backlog.db"
	maxSweepEvery = time.Minute
	purgeEvery    = time.Hour
)

// Options are what a Pipeline needs.
type Options struct {
	Config *config.Config
	// Dir holds the data file. It is made if need be.
	Dir     string
	Secrets source.Secrets
	Log     *slog.Logger
	// URL is where the page is served, for links in messages where the config has no url.
	URL string
}

// Pipeline polls, aggregates, and serves the API.
type Pipeline struct {
	table     *bolt.Table
	store     *store.Store
	log       *slog.Logger
	sources   source.Open
	receivers func(source.Secrets) aggregate.Receivers
	url       string
	startedAt time.Time
	// news is signalled when a poll or a push has changed what fires.
	news chan struct{}

	freshCtx  context.Context
	stopFresh context.CancelFunc
	// closing counts the replaced generations that still have work under way.
	closing sync.WaitGroup

	mu      sync.Mutex
	current *generation
	// sweptAt is when a sweep last succeeded, or else startedAt.
	sweptAt time.Time
}

// Open opens the data file. Nothing is polled until Run is called.
func Open(opts Options) (*Pipeline, error) {
	return open(opts, all.Open, func(secrets source.Secrets) aggregate.Receivers { return notify.Env{Secrets: secrets} })
}

func open(opts Options, sources source.Open, receivers func(source.Secrets) aggregate.Receivers) (*Pipeline, error) {
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	table, err := bolt.Open(filepath.Join(opts.Dir, fileName))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	p := &Pipeline{
		table: table, store: store.New(table, time.Now, opts.Log), log: opts.Log, sources: sources, receivers: receivers,
		url: opts.URL, startedAt: now, sweptAt: now, news: make(chan struct{}, 1),
	}
	p.freshCtx, p.stopFresh = context.WithCancel(context.Background())
	p.current = p.newGeneration(opts.Config, opts.Secrets)
	return p, nil
}

// Reload switches to another configuration. Requests and a sweep that are under way finish under the old one.
func (p *Pipeline) Reload(cfg *config.Config, secrets source.Secrets) {
	next := p.newGeneration(cfg, secrets)
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.current.replaced)
	p.closing.Go(p.current.close)
	p.current = next
}

// use calls do with the current generation, which stays open until do returns.
func (p *Pipeline) use(do func(*generation)) {
	p.mu.Lock()
	g := p.current
	g.users.Add(1)
	p.mu.Unlock()
	defer g.users.Done()
	do(g)
}

// Handler is the HTTP API, with the health routes.
func (p *Pipeline) Handler() http.Handler {
	return p.withHealth(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.use(func(g *generation) { g.handler.ServeHTTP(w, r) })
	}))
}

// Run polls and sweeps until ctx ends.
func (p *Pipeline) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	wg.Go(func() {
		for ctx.Err() == nil {
			p.use(func(g *generation) { g.poll(ctx) })
		}
	})
	wg.Go(func() { every(ctx, purgeEvery, func() { logFailure(ctx, p.log, "purge", p.table.Purge(time.Now())) }) })
	p.sweep(ctx)
	wg.Wait()
	return nil
}

// sweep runs one sweep or announcement at a time, whatever is reloaded.
func (p *Pipeline) sweep(ctx context.Context) {
	var due *time.Timer
	p.use(func(g *generation) { due = time.NewTimer(g.sweepEvery() / 2) }) // between polls, so that each sees the last one whole
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.news:
			p.use(func(g *generation) { logFailure(ctx, p.log, "announcement", g.aggregator.Announce(ctx)) })
		case <-due.C:
			p.use(func(g *generation) {
				due.Reset(g.sweepEvery())
				p.noteSweep(ctx, g.aggregator.Sweep(ctx))
			})
		}
	}
}

func (p *Pipeline) noteSweep(ctx context.Context, err error) {
	logFailure(ctx, p.log, "sweep", err)
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.sweptAt = time.Now()
	}
}

// every calls do at once and then each period, never twice at a time, until ctx ends.
func every(ctx context.Context, period time.Duration, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func logFailure(ctx context.Context, log *slog.Logger, what string, err error) {
	if err != nil && ctx.Err() == nil {
		log.Error("the "+what+" failed", "error", err)
	}
}

// Close ends fresh measurements and closes the file. Call it after Run has returned and the handler is no longer served.
func (p *Pipeline) Close() error {
	p.stopFresh()
	p.current.close()
	p.closing.Wait()
	return p.table.Close()
}
