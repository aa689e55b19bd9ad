package backlog

import (
	"cmp"
	"time"
)

// age is how long data had waited when the part was read. Producers set timestamps, so it runs from no
// earlier than lastCaughtUp (a backfill is not days old) and no later than the poll that first saw the data.
func (p *Part) age() (seconds Count, _ Precision) {
	switch {
	case p.Backlog.Drained() && !p.Waiting():
		return Of(0), Exact
	case p.probablyEmpty():
		return Of(0), Estimated
	case !p.Waiting():
		return Count{}, ""
	}
	from, precision := p.OldestWaiting, cmp.Or(p.AgePrecision, Exact)
	if seen := p.firstSeen(); !seen.IsZero() && (from.IsZero() || seen.Before(from)) {
		switch {
		case p.Approximate: // the consumer may have made progress that the statistic does not show yet
			precision = Estimated
		case from.IsZero() || IsFutureDated(from, seen):
			precision = AtLeast
		case precision == Exact: // the record was written during that poll, or its producer's clock is a little fast
			precision = Estimated
		}
		from = seen
	}
	if p.Backlog.LastCaughtUp.After(from) {
		from, precision = p.Backlog.LastCaughtUp, Estimated
	}
	if from.IsZero() {
		return Count{}, ""
	}
	return Of(max(0, p.ReadAt.UnixMilli()-from.UnixMilli()) / 1000), precision
}

// firstSeen is the earliest poll before this one that saw data which still waits, or the zero time.
func (p *Part) firstSeen() time.Time {
	seen := p.StuckSince
	if len(p.PastEnds) > 0 && p.Done.known {
		seen = earliest(seen, p.PastEnds[0].At)
	}
	if !seen.Before(p.ReadAt) {
		return time.Time{}
	}
	return seen
}

// retentionAge is how old the source takes the oldest waiting data to be. It deletes by the record's own timestamp,
// however lately the consumer came to wait for it. A consumer that keeps pace is spared that, or every backfill would alarm.
func (p *Part) retentionAge() Count {
	age, _ := p.age()
	keepsPace := p.Moved && !p.Backlogged && p.stuckFor() <= p.cycle()
	if keepsPace || p.OldestWaiting.IsZero() {
		return age
	}
	return age.Max(Of(max(0, int64(p.ReadAt.Sub(p.OldestWaiting).Seconds()))))
}

// retentionUsed is how near the oldest waiting data is to being deleted, by time or by size, in thousandths.
func (p *Part) retentionUsed() Count {
	used, age := p.SizeLimitPerMille, p.retentionAge()
	if age.known && p.RetentionSeconds.n > 0 {
		used = used.Max(Of(age.n * 1000 / p.RetentionSeconds.n))
	}
	if used.n > 1000 {
		return Of(1000) // a source deletes in steps, so data can outstay its limit
	}
	return used
}
