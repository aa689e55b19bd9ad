package report

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/plan"
	"sourcebacklog/internal/store"
)

// discover lists a source's consumers if that is due, updates its roster, and returns the ids that are expected.
// A failed listing is recorded in the roster. The error is the store's.
func (r *Reporter) discover(ctx context.Context, cfg *config.Source) (ids []string, err error) {
	doc, err := r.Store.Roster(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if r.listingDue(cfg, doc.Value) {
		found := r.list(ctx, cfg, doc.Value)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		err = r.updateRoster(ctx, doc, found)
	}
	roster := cmp.Or(doc.Value, &store.Roster{})
	if roster.Failure != nil {
		r.Log.WarnContext(ctx, "discovery failed", "source", cfg.Name, "error", roster.Failure.Reason)
	}
	for _, entry := range roster.Entries {
		if p := r.selected(cfg, entry); p != nil {
			ids = append(ids, p.ID)
		}
	}
	return ids, err
}

// selected returns an entry's processor, or nil if the config no longer selects it.
func (r *Reporter) selected(cfg *config.Source, entry store.RosterEntry) *config.Processor {
	p, _ := r.Config.Discover(cfg.Name, string(entry.Name), entry.Details)
	return p
}

// updateRoster takes a listing in, and forgets what is stored of the consumers that it retires.
func (r *Reporter) updateRoster(ctx context.Context, doc *store.Versioned[store.Roster], found *listing) error {
	var retired []string
	var readErr error
	err := store.UpdateOne(ctx, r.Store, doc, func() bool {
		prev := doc.Value
		doc.Value, retired, readErr = r.nextRoster(ctx, cmp.Or(prev, &store.Roster{}), found)
		return !reflect.DeepEqual(prev, doc.Value)
	})
	if err == nil && retired != nil {
		err = r.Store.Forget(ctx, retired)
		emptied := plan.Sizes{}
		for _, id := range retired {
			emptied[id] = 0
		}
		r.planner().RecordSizes(ctx, found.source.Name, emptied)
	}
	return errors.Join(err, readErr)
}

// nextRoster returns the roster that follows from a listing, and the ids that have left it.
// After an error, which is the store's, the roster is still good, but nothing has left it.
func (r *Reporter) nextRoster(ctx context.Context, prev *store.Roster, found *listing) (_ *store.Roster, retired []string, err error) {
	entries := r.carryOver(prev.Entries, found)
	newcomers, refused := r.newcomers(entries, found)
	gone, err := r.provenGone(ctx, entries, found)

	limit := config.MaxProcessors - len(r.Config.Processors)
	excess := len(entries) + len(newcomers) - limit
	leaving := map[string]bool{}
	for _, g := range toRetire(gone, min(excess, len(newcomers))) {
		leaving[g.name] = true
		retired = append(retired, g.id)
	}
	entries = slices.DeleteFunc(entries, func(e store.RosterEntry) bool { return leaving[string(e.Name)] })
	if room := max(0, limit-len(entries)); len(newcomers) > room {
		newcomers = newcomers[:room]
		refused = fmt.Errorf("there are more than %s processors, which is the limit: narrow discover", backlog.FormatCount(config.MaxProcessors))
	}
	entries = append(entries, newcomers...)
	slices.SortFunc(entries, func(a, b store.RosterEntry) int { return bytes.Compare(a.Name, b.Name) })

	next := &store.Roster{Identity: found.source.Spec.Identity(), Entries: entries, Others: found.Others, Notes: found.Notes}
	if found.Others == nil {
		next.Others = prev.Others
	}
	if traits := found.source.Traits; traits.ListInterval != nil {
		next.ListedAt, next.Selection = found.at, traits.Selection()
	}
	if failure := cmp.Or(found.err, refused); failure != nil {
		next.Failure = &backlog.Failure{Cause: backlog.Failed, Reason: failure.Error(), Since: r.now()}
		if prev.Failure != nil {
			next.Failure.Since = prev.Failure.Since
		}
	}
	return next, retired, err
}

// carryOver returns the entries that the config still selects. Only a listing that would have had a name counts against it.
func (r *Reporter) carryOver(prev []store.RosterEntry, found *listing) (entries []store.RosterEntry) {
	for _, entry := range prev {
		if r.selected(found.source, entry) == nil {
			continue
		}
		if details, listed := found.Consumers[string(entry.Name)]; listed {
			entry = store.RosterEntry{Name: entry.Name, Details: details}
		} else if found.covers(string(entry.Name)) {
			if entry.MissedListings == 0 {
				entry.VanishedAt = r.now()
			}
			entry.MissedListings = min(entry.MissedListings+1, backlog.RetireAfter)
		}
		entries = append(entries, entry)
	}
	return entries
}

// newcomers returns, in order of name, the listed consumers that the config selects and the entries lack.
// It also says why, if one of them can have no id.
func (r *Reporter) newcomers(entries []store.RosterEntry, found *listing) (added []store.RosterEntry, refused error) {
	unknown := maps.Clone(found.Consumers)
	for _, entry := range entries {
		delete(unknown, string(entry.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		p, err := r.Config.Discover(found.source.Name, name, unknown[name])
		if err != nil {
			refused = err
		} else if p != nil {
			added = append(added, store.RosterEntry{Name: []byte(name), Details: unknown[name]})
		}
	}
	return added, refused
}

// goneConsumer is one that its source has said is gone.
type goneConsumer struct {
	name, id   string
	vanishedAt time.Time
	// lingers says that it left data waiting, and that its forgetAfter has not passed.
	lingers bool
}

// provenGone returns the entries that repeated complete listings have lacked, this one among them.
// Where a listing is no proof, their last measurement must also have found no such consumer.
func (r *Reporter) provenGone(ctx context.Context, entries []store.RosterEntry, found *listing) (gone []goneConsumer, _ error) {
	var unlisted []store.RosterEntry
	var processors []*config.Processor
	var refs []store.Ref
	for _, entry := range entries {
		if entry.MissedListings >= backlog.RetireAfter && found.covers(string(entry.Name)) {
			p := r.selected(found.source, entry)
			unlisted, processors, refs = append(unlisted, entry), append(processors, p), append(refs, store.Ref{Component: p.ID})
		}
	}
	if refs == nil {
		return nil, nil
	}
	docs, err := r.Store.Measurements(ctx, refs...)
	if err != nil {
		return nil, err
	}
	for i, entry := range unlisted {
		m, p := docs[i].Value, processors[i]
		failed := m != nil && m.Failure != nil
		notFound := failed && m.Failure.Cause == backlog.NotFound
		unreadable := docs[i].Err != nil // it may have left data, and the next poll replaces the item
		if unreadable || !notFound && !found.source.Traits.ListingIsProof {
			continue
		}
		g := goneConsumer{name: string(entry.Name), id: p.ID, vanishedAt: entry.VanishedAt}
		if failed && m.LeftWaiting(p.Rules) {
			goneFor := min(r.now().Sub(entry.VanishedAt), r.now().Sub(m.Failure.Since))
			g.lingers = goneFor < p.ForgetAfter
		}
		gone = append(gone, g)
	}
	return gone, nil
}

// toRetire returns those that do not linger. If that frees fewer places than are wanted, it adds those that have lingered longest.
func toRetire(gone []goneConsumer, placesWanted int) (retired []goneConsumer) {
	var lingering []goneConsumer
	for _, g := range gone {
		if g.lingers {
			lingering = append(lingering, g)
		} else {
			retired = append(retired, g)
		}
	}
	slices.SortStableFunc(lingering, func(a, b goneConsumer) int { return a.vanishedAt.Compare(b.vanishedAt) })
	lacking := max(0, placesWanted-len(retired))
	return append(retired, lingering[:min(lacking, len(lingering))]...)
}
