package store

import (
	"context"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// Roster says which of a source's discovered consumers are expected.
type Roster struct {
	// Identity is that of the source which was listed.
	Identity string `json:"identity"`
	// Failure is why the last listing failed, or may be incomplete.
	Failure *backlog.Failure `json:"failure,omitempty"`
	// Entries are in order of name.
	Entries []RosterEntry `json:"entries"`

	// ListedAt and Selection are set only for a source that is not listed on every poll. See config.Traits.ListInterval.
	ListedAt  time.Time `json:"listedAt,omitzero"`
	Selection string    `json:"selection,omitempty"`
	// Others and Notes are those of the source.Listing.
	Others map[string]config.Details `json:"others,omitempty"`
	Notes  []string                  `json:"notes,omitempty"`
}

// RosterEntry is one consumer. Its name is kept as bytes, since it need not be UTF-8.
type RosterEntry struct {
	Name    []byte         `json:"name"`
	Details config.Details `json:"details,omitzero"`
	// MissedListings counts the complete listings in a row that have lacked it, up to backlog.RetireAfter.
	MissedListings int       `json:"unlisted,omitempty"`
	VanishedAt     time.Time `json:"vanishedAt,omitzero"`
}

// Roster reads a source's. One that was made for another system reads as absent.
func (s *Store) Roster(ctx context.Context, source *config.Source) (*Versioned[Roster], error) {
	doc, err := loadOne[Roster](ctx, s, Key{"r#" + source.Name, "roster"})
	if err != nil {
		return nil, wrap("reading the roster of "+source.Name, err)
	}
	if doc.Value != nil && doc.Value.Identity != source.Spec.Identity() && doc.Value.Identity != source.FormerIdentity() {
		doc.Value = nil
	}
	return doc, nil
}
