package backlog

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

// ErrNoMember is Merge's failure when no member is usable.
var ErrNoMember = errors.New("no member gave a figure")

// Missing names a member that gave no figure.
type Missing struct {
	ID     string    `json:"id"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since,omitzero"`
}

// Member is a part, a node, a queue or a processor, about to be merged with its peers.
type Member struct {
	ID string
	// Status has no trend: it is UNKNOWN, STOPPED, STALLED, BLOCKED, CAUGHT_UP or BEHIND.
	Status Status
	Figures
	// Reason is why the member is absent, failed or stale. Such a member has only an Estimate, its last value.
	Reason string
	Since  time.Time
}

// Merge combines members under NiFi's cluster rules, whatever their order:
//
//  1. Counts are summed by dimension. Overflow is an error.
//  2. The sum is exact only if every member with numbers is, and all of those have the same dimensions.
//  3. LastCaughtUp is the earliest, and absent if any member lacks one.
//  4. A missing member adds nothing, forces AtLeast and clears LastCaughtUp. With no other it is an error.
//
// The fifth rule, that a part which two nodes report counts once, is Collect's.
func Merge(members []*Member) (Figures, error) {
	sum := Figures{Backlog: Backlog{Precision: Exact}}
	usable, allCaughtUp, allAged, mayBeOlder, allEmpty := false, true, true, false, true
	for _, m := range members {
		sum.ItemCount = sum.ItemCount.saturatingPlus(m.ItemCount)
		if m.Reason != "" {
			sum.Backlog.Precision, allCaughtUp, mayBeOlder, allEmpty = AtLeast, false, true, false
			sum.Estimate = sum.Estimate.saturatingPlus(m.Estimate)
			continue
		}
		if err := sum.add(&m.Figures); err != nil {
			return Figures{}, err
		}
		usable, allCaughtUp = true, allCaughtUp && !m.Backlog.LastCaughtUp.IsZero()
		allAged = allAged && (m.AgeSeconds.known || m.Backlog.Drained())
		allEmpty = allEmpty && (m.ProbablyEmpty || m.Backlog.Drained())
		sum.ProbablyEmpty = sum.ProbablyEmpty || m.ProbablyEmpty
	}
	if !usable {
		return Figures{}, ErrNoMember
	}
	if !allCaughtUp {
		sum.Backlog.LastCaughtUp = time.Time{}
	}
	sum.ProbablyEmpty = sum.ProbablyEmpty && allEmpty
	switch {
	case !allAged && sum.AgeSeconds.n == 0:
		sum.AgeSeconds, sum.AgePrecision = Count{}, "" // the zero is only that of the members where nothing waits
	case sum.AgeSeconds.known && (!allAged || mayBeOlder):
		sum.AgePrecision = AtLeast
	}
	return sum, nil
}

// PartRank is all that decides a member's place in a list.
type PartRank struct {
	status     int
	age, items int64
	id         string
}

func (m *Member) rank() PartRank {
	return PartRank{m.Status.Rank(), m.AgeSeconds.n, m.ItemCount.n, m.ID}
}

// Compare orders the worst first: by status, then age, then size.
func (a PartRank) Compare(b PartRank) int {
	if order := cmp.Or(cmp.Compare(a.status, b.status), cmp.Compare(b.age, a.age), cmp.Compare(b.items, a.items)); order != 0 {
		return order
	}
	return CompareIDs(a.id, b.id)
}

// CompareMembers orders the worst first.
func CompareMembers(a, b *Member) int { return a.rank().Compare(b.rank()) }

// CompareIDs orders ids with a trailing number by its value, so that t/2 comes before t/10.
func CompareIDs(a, b string) int {
	const digits = "0123456789"
	return cmp.Or(
		cmp.Compare(strings.TrimRight(a, digits), strings.TrimRight(b, digits)),
		cmp.Compare(len(a), len(b)),
		cmp.Compare(a, b),
	)
}

// earliest returns the earlier of two times, of which a zero one is absent.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
