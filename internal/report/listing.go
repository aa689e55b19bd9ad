package report

import (
	"cmp"
	"context"
	"errors"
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
	at  time.Time
	err error
}

// covers reports whether the listing would have had that name, if there were such a consumer.
func (l *listing) covers(name string) bool {
	return l.err == nil || l.Complete != nil && l.Complete(name)
}

// listingDue is always true but for a Lister. That is listed again at once after a change of config,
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
	found, last := &listing{at: r.now()}, cmp.Or(last, &store.Roster{})
	found.err = use(ctx, r.clients[cfg.Name], func(s source.Source) (err error) {
		switch s := s.(type) {
		case source.Lister:
			before := map[string]config.Details{}
			for _, entry := range last.Entries {
				before[string(entry.Name)] = entry.Details
			}
			found.Listing, err = s.List(ctx, before)
		case source.Discoverer:
			var names []string
			names, err = s.Discover(ctx)
			found.Consumers = make(map[string]config.Details, len(names))
			for _, name := range names {
				found.Consumers[name] = config.Details{}
			}
		default:
			err = errors.New("this type of source cannot list its consumers")
		}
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

// addDetails gives each job's processor what the listing said of it.
func (r *Reporter) addDetails(ctx context.Context, jobs []*job) error {
	processors := make([]*config.Processor, len(jobs))
	for i, j := range jobs {
		processors[i] = j.processor
	}
	processors, err := r.Store.Detailed(ctx, r.Config, processors...)
	for i, p := range processors {
		jobs[i].processor = p
	}
	return err
}
