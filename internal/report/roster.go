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

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/plan"
	"sourcebacklog/internal/store"
)

// discover lists a source's consumers if that is due, updates its roster, and returns the ids that are expected.
// A failed listing is recorded in the roster. The error is the store's.
func (r *Reporter) discover(ctx context.Context, cfg *config.Source) ([]string, error) {
	doc, err := r.Store.Roster(ctx, cfg)
	if err != nil {
		return nil, err
	}
	var found *listing
	if r.listingDue(cfg, doc.Value) {
		found = r.list(ctx, cfg, doc.Value)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	var retired []string
	var retireErr error
	err = store.UpdateOne(ctx, r.Store, doc, func() bool {
		prev := doc.Value
		var displaced []string
		doc.Value, displaced = r.nextRoster(cfg, cmp.Or(prev, &store.Roster{}), found)
		retired, retireErr = r.retire(ctx, cfg, doc.Value)
		retired = append(retired, displaced...)
		return !reflect.DeepEqual(prev, doc.Value)
	})
	if failure := store.RosterError(doc); failure != nil {
		r.Log.WarnContext(ctx, "discovery failed", "source", cfg.Name, "error", failure.Reason)
	}
	if err == nil && retired != nil {
		err = r.Store.Forget(ctx, retired)
		gone := plan.Sizes{}
		for _, id := range retired {
			gone[id] = 0
		}
		r.planner().RecordSizes(ctx, cfg.Name, gone)
	}
	var ids []string
	for _, p := range doc.Value.Processors(r.Config, cfg.Name) {
		ids = append(ids, p.ID)
	}
	return ids, errors.Join(err, retireErr)
}

// nextRoster takes a listing in, unless it is nil. Any listing adds what it has; only one that would have had a name counts against it.
// At the limit, a new consumer displaces the one that has been gone for longest. It returns the ids of those.
func (r *Reporter) nextRoster(cfg *config.Source, prev *store.Roster, found *listing) (_ *store.Roster, displaced []string) {
	if found == nil {
		next := *prev
		next.Entries = slices.DeleteFunc(slices.Clone(prev.Entries), func(e store.RosterEntry) bool {
			return e.MissedListings > 0 && r.Config.Discovered(cfg.Name, string(e.Name)) == nil
		})
		return &next, nil
	}
	next := &store.Roster{Identity: cfg.Spec.Identity(), Others: prev.Others, Notes: found.Notes}
	if cfg.Traits.ListInterval != nil {
		next.ListedAt, next.Selection = found.at, cfg.Traits.Selection()
	}
	if found.Others != nil {
		next.Others = found.Others
	}
	added := maps.Clone(found.Consumers)
	for _, entry := range prev.Entries {
		name := string(entry.Name)
		switch details, listed := found.Consumers[name]; {
		case r.Config.Discovered(cfg.Name, name) == nil:
			continue
		case listed:
			entry = store.RosterEntry{Name: entry.Name, Details: details}
		case !found.covers(name):
		case entry.MissedListings == 0:
			entry.MissedListings, entry.VanishedAt = 1, r.now()
		default:
			entry.MissedListings = min(entry.MissedListings+1, backlog.RetireAfter)
		}
		delete(added, name)
		next.Entries = append(next.Entries, entry)
	}

	var gone []int
	for i, entry := range next.Entries {
		if entry.MissedListings > 0 {
			gone = append(gone, i)
		}
	}
	slices.SortStableFunc(gone, func(a, b int) int { return next.Entries[a].VanishedAt.Compare(next.Entries[b].VanishedAt) })
	room := config.MaxProcessors - len(r.Config.Processors)
	var refused error
	for _, name := range slices.Sorted(maps.Keys(added)) {
		p, err := r.Config.Discover(cfg.Name, name)
		switch {
		case err != nil:
			refused = err
		case p == nil:
		case len(next.Entries) >= room && len(gone) > 0:
			displaced = append(displaced, next.Entries[gone[0]].Processor(r.Config, cfg.Name).ID)
			next.Entries[gone[0]], gone = store.RosterEntry{Name: []byte(name), Details: added[name]}, gone[1:]
		case len(next.Entries) >= room:
			refused = fmt.Errorf("there are more than %s processors, which is the limit: narrow discover", backlog.FormatCount(config.MaxProcessors))
		default:
			next.Entries = append(next.Entries, store.RosterEntry{Name: []byte(name), Details: added[name]})
		}
	}
	slices.SortFunc(next.Entries, func(a, b store.RosterEntry) int { return bytes.Compare(a.Name, b.Name) })

	if err := cmp.Or(found.err, refused); err != nil {
		next.Failure = &backlog.Failure{Cause: backlog.Failed, Reason: err.Error(), Since: r.now()}
		if prev.Failure != nil {
			next.Failure.Since = prev.Failure.Since
		}
	}
	return next, displaced
}

// retire removes the entries that repeated listings have lacked, and returns their ids.
// One that can still be measured stays, since some brokers list only the groups that are running. A Lister has
// left such a one out on purpose, as when it has lost a tag.
// One that vanished with data waiting stays until forgetAfter has passed.
func (r *Reporter) retire(ctx context.Context, cfg *config.Source, roster *store.Roster) (retired []string, err error) {
	var refs []store.Ref
	var gone []*config.Processor
	for _, entry := range roster.Entries {
		if entry.MissedListings >= backlog.RetireAfter {
			p := entry.Processor(r.Config, cfg.Name)
			refs, gone = append(refs, store.Ref{Component: p.ID}), append(gone, p)
		}
	}
	if refs == nil {
		return nil, nil
	}
	docs, err := r.Store.Measurements(ctx, refs...)
	if err != nil {
		return nil, err
	}
	i := -1
	roster.Entries = slices.DeleteFunc(roster.Entries, func(entry store.RosterEntry) bool {
		if entry.MissedListings < backlog.RetireAfter {
			return false
		}
		i++
		m := docs[i].Value
		switch {
		case m == nil:
		case m.Failure == nil:
			if !cfg.Traits.ListingIsProof {
				return false
			}
		case m.LeftWaiting() && min(r.now().Sub(entry.VanishedAt), r.now().Sub(m.Failure.Since)) < gone[i].ForgetAfter:
			return false
		}
		retired = append(retired, gone[i].ID)
		return true
	})
	return retired, nil
}
