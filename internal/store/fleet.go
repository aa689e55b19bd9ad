package store

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// Fleet is every processor that is expected.
type Fleet struct {
	// Processors are the declared and the discovered, in order of id.
	Processors []*config.Processor
	// DiscoveryErrors says why, for each source whose last listing failed or that has had none.
	DiscoveryErrors map[string]*backlog.Failure
	// DiscoveryNotes says, by source, what was found and cannot be measured.
	DiscoveryNotes map[string][]string
}

// Fleet reads the rosters, and joins them to the configuration.
func (s *Store) Fleet(ctx context.Context, cfg *config.Config) (Fleet, error) {
	fleet := Fleet{Processors: slices.Clone(cfg.Processors), DiscoveryErrors: map[string]*backlog.Failure{}, DiscoveryNotes: map[string][]string{}}
	rosters := rosterCache{s, map[string]*Versioned[Roster]{}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
		if cfg.Sources[name].Discover == nil {
			continue
		}
		doc, err := rosters.get(ctx, cfg.Sources[name])
		if err != nil {
			return Fleet{}, err
		}
		others, err := rosters.describing(ctx, cfg, cfg.Sources[name])
		if err != nil {
			return Fleet{}, err
		}
		if failure := RosterError(doc); failure != nil {
			fleet.DiscoveryErrors[name] = failure
		}
		roster := cmp.Or(doc.Value, &Roster{})
		fleet.DiscoveryNotes[name] = roster.Notes
		for _, entry := range roster.Entries {
			if p := entry.describedBy(others).Processor(cfg, name); p != nil {
				fleet.Processors = append(fleet.Processors, p)
			}
		}
	}
	slices.SortFunc(fleet.Processors, func(a, b *config.Processor) int { return strings.Compare(a.ID, b.ID) })
	return fleet, nil
}

// Detailed returns processors that were looked up by id as Fleet has them: with the names and labels that
// listings gave them, and so with the rules that match on those. It reads only the rosters that can have details.
func (s *Store) Detailed(ctx context.Context, cfg *config.Config, processors ...*config.Processor) ([]*config.Processor, error) {
	processors = slices.Clone(processors)
	rosters := rosterCache{s, map[string]*Versioned[Roster]{}}
	for i, p := range processors {
		if !p.Discovered {
			continue
		}
		source, entry := cfg.Sources[p.Source], RosterEntry{Name: []byte(p.ListedAs)}
		others, err := rosters.describing(ctx, cfg, source)
		if err != nil {
			return nil, err
		}
		if source.Traits.ListsDetails {
			doc, err := rosters.get(ctx, source)
			if err != nil {
				return nil, err
			}
			entries := cmp.Or(doc.Value, &Roster{}).Entries
			if n, found := slices.BinarySearchFunc(entries, entry.Name, func(e RosterEntry, name []byte) int { return bytes.Compare(e.Name, name) }); found {
				entry = entries[n]
			}
		} else if others == nil {
			continue
		}
		processors[i] = entry.describedBy(others).Processor(cfg, p.Source)
	}
	return processors, nil
}

// describedBy returns the entry with the details that the first of these rosters to know it has.
func (e RosterEntry) describedBy(others []*Roster) RosterEntry {
	for _, other := range others {
		if details, found := other.Others[string(e.Name)]; found {
			e.Details = details
			break
		}
	}
	return e
}

// rosterCache reads each source's roster once.
type rosterCache struct {
	store *Store
	docs  map[string]*Versioned[Roster]
}

func (c rosterCache) get(ctx context.Context, source *config.Source) (_ *Versioned[Roster], err error) {
	if c.docs[source.Name] == nil {
		c.docs[source.Name], err = c.store.Roster(ctx, source)
	}
	return c.docs[source.Name], err
}

// describing returns the other sources' rosters that have details of this one's consumers.
func (c rosterCache) describing(ctx context.Context, cfg *config.Config, source *config.Source) (rosters []*Roster, _ error) {
	for _, describer := range cfg.Describers(source) {
		doc, err := c.get(ctx, describer)
		if err != nil {
			return nil, err
		}
		if doc.Value != nil {
			rosters = append(rosters, doc.Value)
		}
	}
	return rosters, nil
}
