package store

import (
	"context"
	"fmt"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// Retention is how long history is kept, and how long a measurement or a summary outlives its last write.
const Retention = 7 * 24 * time.Hour

// Measurements returns a doc for each ref, in order.
func (s *Store) Measurements(ctx context.Context, refs ...Ref) ([]*Versioned[backlog.Measurement], error) {
	keys := make([]Key, len(refs))
	for i, ref := range refs {
		keys[i] = ref.key()
	}
	docs, err := load[backlog.Measurement](ctx, s, keys...)
	return docs, wrap("reading measurements", err)
}

// DeleteMeasurement removes one reporter's measurement.
func (s *Store) DeleteMeasurement(ctx context.Context, ref Ref) error {
	return wrap("deleting a measurement", s.table.Delete(ctx, []Key{ref.key()}))
}

// Forget removes the polled measurements and the summaries of processors that are retired.
func (s *Store) Forget(ctx context.Context, ids []string) error {
	var keys []Key
	for _, id := range ids {
		keys = append(keys, Ref{Component: id}.key(), summaryKey(id))
	}
	return wrap("deleting retired processors", s.table.Delete(ctx, keys))
}

// Summaries returns a doc for each id, in order.
func (s *Store) Summaries(ctx context.Context, ids ...string) ([]*Versioned[backlog.Summary], error) {
	keys := make([]Key, len(ids))
	for i, id := range ids {
		keys[i] = summaryKey(id)
	}
	docs, err := load[backlog.Summary](ctx, s, keys...)
	return docs, wrap("reading summaries", err)
}

// SummaryAsOf returns a stored summary as a reader must take it now. One that is unreadable is a failure that names it.
func SummaryAsOf(doc *Versioned[backlog.Summary], c *config.Component, now time.Time) *backlog.Summary {
	s := doc.Value.AsOf(c.Rules, now)
	if doc.Err != nil {
		s.Failure = &backlog.Failure{Cause: backlog.Failed, Reason: doc.Err.Error()}
	}
	return s
}

// Inputs reads all that is stored for one component's summary to be made from.
func (s *Store) Inputs(ctx context.Context, id string) (backlog.Inputs, error) {
	packed, err := s.PackedInputs(ctx, id)
	if err != nil {
		return backlog.Inputs{}, err
	}
	return packed.Open(ctx)
}

// Bucket is a share of the components, read together because that costs far less than reading each.
type Bucket struct {
	store *Store
	n     int
	// IDs are the components, of those given to ByBucket, that it holds.
	IDs []string
}

// ByBucket sorts components into their buckets, and returns those that hold any.
func (s *Store) ByBucket(ids []string) []Bucket {
	var spread [Buckets][]string
	for _, id := range ids {
		spread[bucketOf(id)] = append(spread[bucketOf(id)], id)
	}
	var buckets []Bucket
	for n, ids := range spread {
		if ids != nil {
			buckets = append(buckets, Bucket{s, n, ids})
		}
	}
	return buckets
}

// Summaries returns a doc for each of b.IDs, in order.
func (b Bucket) Summaries(ctx context.Context) ([]*Versioned[backlog.Summary], error) {
	items, err := b.store.table.Query(ctx, summariesPK(b.n), lowest, highest)
	if err != nil {
		return nil, wrap("reading summaries", err)
	}
	keys := make([]Key, len(b.IDs))
	for i, id := range b.IDs {
		keys[i] = summaryKey(id)
	}
	docs, err := match[backlog.Summary](ctx, b.store, keys, items)
	return docs, wrap("reading summaries", err)
}

func wrap(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
