package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/store"
)

// maxNotes bounds the notes that a roster keeps.
const maxNotes = 200

// listing is the outcome of asking a source for its consumers.
type listing struct {
	source.Listing
	source *config.Source
	at     time.Time
	err    error
}

// covers reports whether the listing would have had that name, if there were such a consumer.
func (l *listing) covers(name string) bool {
	return l.err == nil || l.Complete != nil && l.Complete(name)
}

// listingDue is always true, unless the source has a ListInterval. Such a source is listed again at once after a change of config,
// and at growing intervals after a failure or a disappearance, until it is back at its own.
func (r *Reporter) listingDue(cfg *config.Source, last *store.Roster) bool {
	if cfg.Traits.ListInterval == nil || last == nil || last.Selection != cfg.Traits.Selection() || backlog.IsFutureDated(last.ListedAt, r.now()) {
		return true
	}
	wait := cfg.Traits.ListInterval(r.Config.Interval)
	if last.Failure != nil {
		wait = min(wait, last.ListedAt.Sub(last.Failure.Since))
	}
	for _, entry := range last.Entries {
		if entry.MissedListings > 0 && entry.MissedListings < backlog.RetireAfter {
			wait = min(wait, last.ListedAt.Sub(entry.VanishedAt))
		}
	}
	return r.now().Sub(last.ListedAt) >= wait-r.Config.Interval/2 // polls are not evenly spaced
}

// list asks the source for its consumers. The last roster may be nil.
func (r *Reporter) list(ctx context.Context, cfg *config.Source, last *store.Roster) *listing {
	ctx, cancel := r.withDeadline(ctx, r.Timeout/3)
	defer cancel()
	last = cmp.Or(last, &store.Roster{})
	before := make(map[string]config.Details, len(last.Entries))
	for _, entry := range last.Entries {
		before[string(entry.Name)] = entry.Details
	}
	found := &listing{source: cfg, at: r.now()}
	found.err = use(ctx, r.clients[cfg.Name], func(s source.Lister) (err error) {
		found.Listing, err = s.List(ctx, before)
		return err
	})
	if more := len(found.Notes) - maxNotes; more > 0 {
		found.Notes = append(found.Notes[:maxNotes], "and "+backlog.FormatCount(int64(more))+" more")
	}
	for _, note := range found.Notes {
		if !slices.Contains(last.Notes, note) {
			r.Log.WarnContext(ctx, "discovery left something out", "source", cfg.Name, "note", note)
		}
	}
	return found
}
