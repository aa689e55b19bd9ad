// Package report is the step that reaches sources: it plans tasks, measures, and peeks.
package report

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/plan"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/store"
)

// writeReserve is the most that is kept back from a context's deadline for storing what was measured.
const writeReserve = 10 * time.Second

// Deps are what the step needs.
type Deps struct {
	Config  *config.Config
	Store   *store.Store
	Open    source.Open
	Secrets source.Secrets
	Now     func() time.Time
	Log     *slog.Logger
	// Timeout bounds a task's time at its source. By default it is four fifths of the interval, within 15s and 4m.
	Timeout time.Duration
	// ManyInstances says that other processes reach the same sources, so that those which are source.Paced are read in turns.
	ManyInstances bool
}

// Reporter runs the step. It is safe for concurrent use, and keeps its clients open between polls.
type Reporter struct {
	Deps
	clients map[string]*client
}

// New returns a Reporter. It reaches nothing until it is used.
func New(deps Deps) *Reporter {
	if deps.Timeout == 0 {
		deps.Timeout = min(max(deps.Config.Interval*4/5, 15*time.Second), 4*time.Minute)
	}
	r := &Reporter{Deps: deps, clients: map[string]*client{}}
	for name, cfg := range deps.Config.Sources {
		c := &client{}
		env := source.Env{Config: deps.Config, Secrets: deps.Secrets, FetchErrors: &c.fetchErrors, BytesRead: &c.bytesRead, Now: deps.Now, Log: deps.Log.With("source", name)}
		c.open = func(ctx context.Context) (source.Source, error) { return deps.Open(ctx, cfg, env) }
		r.clients[name] = c
	}
	return r
}

// Close closes the clients, each once its last call has ended.
func (r *Reporter) Close() {
	for _, c := range r.clients {
		c.close()
	}
}

// withDeadline gives a source up to timeout, and less if there would be no time left to store its answer.
func (r *Reporter) withDeadline(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		timeout = min(timeout, left-min(writeReserve, left/5))
	}
	return context.WithTimeout(ctx, timeout)
}

func (r *Reporter) planner() plan.Planner {
	return plan.Planner{Config: r.Config, Store: r.Store, Now: r.Now, Log: r.Log}
}

// withLease calls read, once no other instance is reading a source that is paced. ctx has a deadline, and half of the time may
// go on waiting. Whatever is no poll then gets a third of the timeout at most, so that a poll's wait is always long enough.
func (r *Reporter) withLease(ctx context.Context, name string, client any, poll bool, read func(context.Context)) error {
	paced, ok := client.(source.Paced)
	if !ok || !r.ManyInstances {
		read(ctx)
		return nil
	}
	deadline, _ := ctx.Deadline()
	turn := plan.Turn{Source: name, Poll: poll, Wait: time.Until(deadline) / 2, Hold: time.Until(deadline), Cooldown: paced.Cooldown()}
	if !poll {
		turn.Hold = min(turn.Hold, r.Timeout/3)
	}
	end, err := r.planner().TakeTurn(ctx, turn)
	if err != nil {
		return err
	}
	defer end()
	ctx, cancel := context.WithTimeout(ctx, turn.Hold)
	defer cancel()
	read(ctx)
	return nil
}

// now is to the millisecond, as the store keeps it.
func (r *Reporter) now() time.Time { return r.Now().UTC().Truncate(time.Millisecond) }

// storeTotals moves a client's counts into the store, and returns the source's total of fetch errors.
func (r *Reporter) storeTotals(ctx context.Context, name string) backlog.Count {
	c := r.clients[name]
	added := store.SourceTotals{FetchErrors: c.fetchErrors.Swap(0), BytesRead: c.bytesRead.Swap(0)}
	totals, err := r.Store.AddSourceTotals(ctx, name, added)
	if err != nil {
		c.fetchErrors.Add(added.FetchErrors) // for the next task to store
		c.bytesRead.Add(added.BytesRead)
		r.Log.WarnContext(ctx, "cannot store the count of fetch errors", "source", name, "error", err)
		return backlog.Count{}
	}
	return backlog.Of(totals.FetchErrors)
}

func failureOf(err error) *backlog.Failure {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, source.ErrNotFound):
		return &backlog.Failure{Cause: backlog.NotFound, Reason: err.Error()}
	}
	return &backlog.Failure{Cause: backlog.Failed, Reason: err.Error()}
}
