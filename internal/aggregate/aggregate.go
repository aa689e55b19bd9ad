// Package aggregate is the step that merges measurements into summaries, keeps history,
// and publishes metrics and the messages that package alert asks for.
package aggregate

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/resolve"
	"sourcebacklog/internal/store"
)

// maxAttempts bounds how often a summary is made again because another writer got in between.
const maxAttempts = 8

// concurrentDecodes bounds the processors whose parts are in memory. One at the limit of parts takes about 30 MB.
const concurrentDecodes = 2

// Metrics receives figures.
type Metrics interface {
	Publish(ctx context.Context, data []Datum) error
}

// Muter sees that the actions of each declared component's own alarms are off if it is muted, and otherwise on.
type Muter interface {
	SetMuted(ctx context.Context, muted map[*config.Component]bool) error
}

// Deps are what the step needs. Metrics, Notifier, OpenReceiver and Muter may each be nil.
type Deps struct {
	Config  *config.Config
	Store   *store.Store
	Metrics Metrics
	// Notifier is alert.DefaultReceiver's, and OpenReceiver gives that of each under Config.Notify.
	Notifier     notify.Notifier
	OpenReceiver func(*config.Receiver) notify.Notifier
	// InBackground lets a sweep end before its deliveries, so that a slow receiver does not hold up the next. See Wait.
	InBackground bool
	Muter        Muter
	Now          func() time.Time
	Log          *slog.Logger
	// Stack is the stack's name on AWS. URL is where the page is, unless the config says.
	Stack, URL string
	// StartedAt is alert.Input's.
	StartedAt time.Time
}

// Aggregator runs the step. Its calls may race, in one process or many, but one Aggregator makes one sweep at a time.
type Aggregator struct {
	Deps
	decoding, recording *semaphore.Weighted

	receivers []*config.Receiver
	// notifiers is by receiver's key.
	notifiers  map[string]notify.Notifier
	memory     memory
	deliveries sync.WaitGroup
}

// New returns an Aggregator.
func New(deps Deps) *Aggregator {
	a := &Aggregator{
		Deps: deps, decoding: semaphore.NewWeighted(concurrentDecodes), recording: semaphore.NewWeighted(1), notifiers: map[string]notify.Notifier{},
	}
	if r := alert.DefaultReceiver(); deps.Notifier != nil {
		a.receivers, a.notifiers[r.Key] = append(a.receivers, r), deps.Notifier
	}
	if deps.OpenReceiver != nil {
		for _, r := range deps.Config.Notify {
			a.receivers, a.notifiers[r.Key] = append(a.receivers, r), deps.OpenReceiver(r)
		}
	}
	return a
}

// entry is a component being summarized. It is a processor or a connector.
type entry struct {
	*config.Component
	processor *config.Processor
	connector *config.Connector
	// hinted says that an event named it, so that it may have been retired since.
	hinted, retired bool

	doc *store.Versioned[backlog.Summary]
	// summary is the outcome, unless err is set. newPoint says that it has a point that the stored one lacked.
	summary  *backlog.Summary
	newPoint bool
	err      error
}

func processorEntry(p *config.Processor) *entry { return &entry{Component: &p.Component, processor: p} }
func connectorEntry(c *config.Connector) *entry { return &entry{Component: &c.Component, connector: c} }

// Refresh brings up to date the summaries of these components, and of the connectors above them. The ids are
// only hints: they may repeat, or name nothing. It returns those that should be tried again, and why.
func (a *Aggregator) Refresh(ctx context.Context, ids []string) (failed []string, err error) {
	var processors, connectors []*entry
	dependsOn := map[string][]*entry{}
	above := map[string]*entry{}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	resolver := resolve.New(a.Config, a.Store)
	for _, id := range ids {
		p, err := resolver.Processor(ctx, id)
		if err != nil {
			return ids, err
		}
		parents := a.Config.Parents(id)
		if p != nil && p.Reports {
			e := processorEntry(p)
			e.hinted = true
			processors, dependsOn[id] = append(processors, e), []*entry{e}
		} else if conn := a.Config.Connector(id); conn != nil && conn.Reports {
			parents = []*config.Connector{conn}
		}
		for _, conn := range parents {
			if above[conn.ID] == nil {
				above[conn.ID] = connectorEntry(conn)
				connectors = append(connectors, above[conn.ID])
			}
			dependsOn[id] = append(dependsOn[id], above[conn.ID])
		}
	}
	a.refresh(ctx, processors)
	a.refresh(ctx, connectors)

	for _, id := range ids {
		entries := dependsOn[id]
		if i := slices.IndexFunc(entries, func(e *entry) bool { return e.err != nil }); i >= 0 {
			failed, err = append(failed, id), entries[i].err
		}
	}
	var data []Datum
	for _, e := range slices.Concat(processors, connectors) {
		if e.err == nil && e.newPoint {
			data = appendComponent(data, e.Component, e.summary, a.now())
		}
	}
	if publishErr := a.putMetrics(ctx, data); publishErr != nil {
		a.Log.WarnContext(ctx, "left metrics to the next sweep", "error", publishErr)
	}
	return failed, err
}

// refresh reads, summarizes and writes each entry, and does so again where another writer came first.
// A summary is read before its inputs, so one that is written was made from inputs no older than the last's.
func (a *Aggregator) refresh(ctx context.Context, entries []*entry) {
	for attempt := 0; attempt < maxAttempts && len(entries) > 0; attempt++ {
		ids := make([]string, len(entries))
		for i, e := range entries {
			ids[i] = e.ID
		}
		docs, err := a.Store.Summaries(ctx, ids...)
		parallel.For(len(entries), a.Store.Concurrency(), func(i int) {
			e := entries[i]
			if e.err = err; err == nil {
				e.doc = docs[i]
				e.err = a.read(ctx, e)
			}
		})
		entries = a.writeSummaries(ctx, entries)
	}
	// These lost every attempt to other writers, who by then had read all the inputs that this call was to merge.
	for _, e := range entries {
		e.err, e.newPoint = nil, false
	}
}

// read summarizes an entry from what is stored now.
func (a *Aggregator) read(ctx context.Context, e *entry) error {
	packed, err := a.Store.PackedInputs(ctx, e.ID)
	if err != nil {
		return err
	}
	if e.processor != nil {
		return a.summarizeProcessor(ctx, e, packed)
	}
	inputs, err := packed.Open(ctx)
	if err != nil {
		return err
	}
	members := a.Config.Members(e.connector)
	ids := make([]string, len(members))
	for i, p := range members {
		ids[i] = p.ID
	}
	docs, err := a.Store.Summaries(ctx, ids...)
	if err != nil {
		return err
	}
	now := a.now()
	delegates := make([]backlog.Delegate, len(members))
	for i, p := range members {
		delegates[i] = backlog.Delegate{ID: p.ID, Source: p.Source, Summary: store.SummaryAsOf(docs[i], &p.Component, now)}
	}
	var queues []backlog.View
	for _, q := range e.connector.QueueProcessors() {
		queues = append(queues, backlog.ViewProcessor(q.Rules, inputs.Measurements, now))
	}
	e.summarize(backlog.ViewConnector(e.Rules, delegates, queues, e.connector.IncludeQueues, now), inputs, now)
	return nil
}

// summarizeProcessor holds a processor's parts only while it runs, and only a few calls run at once.
func (a *Aggregator) summarizeProcessor(ctx context.Context, e *entry, packed store.Packed) error {
	if err := a.decoding.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.decoding.Release(1)
	inputs, err := packed.Open(ctx)
	if err != nil {
		return err
	}
	now := a.now()
	view := backlog.ViewProcessor(e.Rules, inputs.Measurements, now)
	defer view.Release()
	e.summarize(view, inputs, now)
	return nil
}

func (e *entry) summarize(view backlog.View, inputs store.Inputs, now time.Time) {
	view.MutedUntil = inputs.MutedUntil
	if inputs.Err != nil {
		view.AddUnreadable(inputs.Err)
	}
	e.summary = backlog.Summarize(e.Rules, e.doc.Value, view, now)
	e.retired = e.hinted && e.Discovered && e.doc.Value == nil && view.MeasuredAt.IsZero()
}

// writeSummaries writes the summaries that changed. It returns the entries that met a conflict.
func (a *Aggregator) writeSummaries(ctx context.Context, entries []*entry) (conflicts []*entry) {
	now := a.now()
	var changed []*entry
	var docs []*store.Versioned[backlog.Summary]
	history := map[store.Series]backlog.Point{}
	for _, e := range entries {
		if e.err != nil {
			continue
		}
		prev := e.doc.Value
		if e.retired || e.summary.Equal(prev) {
			continue
		}
		e.newPoint = e.summary.LastPoint().At.After(prev.AsOf(e.Rules, now).LastPoint().At)
		if step, ended := e.summary.EndedStep(e.Rules); ended && e.newPoint {
			history[store.Series{ID: e.ID, Key: e.summary.HistoryOf(e.Rules)}] = step
		}
		e.doc.Value, e.doc.Expires = e.summary, now.Add(store.Retention)
		changed, docs = append(changed, e), append(docs, e.doc)
	}
	// History goes first: once the summary has the point, nothing will offer it again.
	// But a gap in a chart is no reason to hold back a figure.
	if err := a.Store.AddHistory(ctx, history); err != nil {
		a.Log.WarnContext(ctx, "history will lack some points", "error", err)
	}
	for i, err := range store.Save(ctx, a.Store, docs...) {
		changed[i].err = err
		if errors.Is(err, store.ErrConflict) {
			conflicts = append(conflicts, changed[i])
		}
	}
	return conflicts
}

func (a *Aggregator) now() time.Time { return a.Now().UTC().Truncate(time.Millisecond) }
