package aggregate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/resolve"
	"sourcebacklog/internal/store"
)

// concurrentBuckets bounds a sweep's memory, as it holds the packed measurements of this many buckets at once.
const concurrentBuckets = 2

// Sweep summarizes every expected component, whether or not a measurement came, and then publishes the outcome.
// It does all that it can. A delivery that fails is no error of the sweep's: it is logged, counted and tried again.
func (a *Aggregator) Sweep(ctx context.Context) error {
	in := alert.Input{
		Config: a.Config, Receivers: a.receivers, Deployment: cmp.Or(a.Stack, a.Config.Deployment()), URL: cmp.Or(a.Config.URL, a.URL), StartedAt: a.StartedAt,
	}
	log, err := a.Store.NotificationLog(ctx) // before the summaries, to show whether another sweep overtakes this one
	if err == nil {
		a.memory.stored(log.Value, recollection{})
		err = a.summarizeAll(ctx, &in)
	}
	in.Now = a.now()
	var result alert.Result
	if err == nil {
		result, err = a.evaluate(ctx, log, in)
	}
	stored := err == nil
	if stored {
		a.deliver(ctx, result, true)
	} else if in.StoreErr = cmp.Or(in.StoreErr, err); !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, store.ErrConflict) {
		a.deliver(ctx, a.memory.evaluateStore(in), false)
	}
	if result.Log != nil {
		err = a.publish(ctx, in, result)
	}
	if !a.InBackground {
		a.Wait()
	}
	if stored {
		err = errors.Join(err, a.record(ctx))
	}
	return err
}

// summarizeAll summarizes every component into in. One that the store fails for is marked, and does not stop the rest.
func (a *Aggregator) summarizeAll(ctx context.Context, in *alert.Input) error {
	fleet, err := resolve.New(a.Config, a.Store).Fleet(ctx)
	if err != nil {
		return err
	}
	entries := a.sweepProcessors(ctx, fleet)
	var connectors []*entry
	for _, conn := range a.Config.Connectors {
		if conn.Reports {
			connectors = append(connectors, connectorEntry(conn))
		}
	}
	a.refresh(ctx, connectors)
	entries = append(entries, connectors...)

	in.DiscoveryErrors, in.Components = fleet.DiscoveryErrors, make([]*alert.Component, len(entries))
	for i, e := range entries {
		c := &alert.Component{Component: e.Component, Summary: e.summary, StoreFailed: e.err != nil}
		if e.processor != nil {
			c.Source, c.Peekable = e.processor.Source, e.processor.CanPeek()
		}
		if c.StoreFailed {
			in.StoreErr = fmt.Errorf("summarizing %s: %w", e.ID, e.err)
			c.Summary = &backlog.Summary{Status: backlog.Unknown, Failure: &backlog.Failure{Cause: backlog.Stale, Reason: in.StoreErr.Error()}}
		}
		in.Components[i] = c
	}
	in.Silences, err = a.Store.Silences(ctx)
	return cmp.Or(err, ctx.Err())
}

func (a *Aggregator) sweepProcessors(ctx context.Context, fleet resolve.Fleet) []*entry {
	var entries []*entry
	var ids []string
	byID := map[string]*entry{}
	for _, p := range fleet.Processors {
		if p.Reports {
			byID[p.ID] = processorEntry(p)
			entries, ids = append(entries, byID[p.ID]), append(ids, p.ID)
		}
	}
	parallel.Each(a.Store.ByBucket(ids), min(concurrentBuckets, a.Store.Concurrency()), func(bucket store.Bucket) { a.sweepBucket(ctx, bucket, byID) })
	return entries
}

func (a *Aggregator) sweepBucket(ctx context.Context, bucket store.Bucket, byID map[string]*entry) {
	var inputs map[string]store.Packed
	docs, err := bucket.Summaries(ctx)
	if err == nil {
		inputs, err = bucket.PackedInputs(ctx)
	}
	entries := make([]*entry, len(bucket.IDs))
	for i, id := range bucket.IDs {
		e := byID[id]
		entries[i], e.err = e, err
		if err == nil {
			e.doc = docs[i]
			e.err = a.summarizeProcessor(ctx, e, inputs[id])
			delete(inputs, id)
		}
	}
	a.refresh(ctx, a.writeSummaries(ctx, entries))
	for _, e := range entries {
		e.doc = nil
		if e.summary != nil {
			e.summary.Recent = nil // most of a summary's size, and of no further use here
		}
	}
}
