package s3

import (
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/source/s3/s3config"
)

// poll turns one listing, and what the last left in its cursor, into a reading. It does no I/O.
type poll struct {
	previous *backlog.Reading
	listing  listing
	count    objectCount

	incremental incrementalListing
	// afterSkip is what waits beyond the listing's skip.
	afterSkip amount
	// removals is nil unless the consumer drains.
	removals *removalWatch
	// lastListed is the last poll's time, and agedOut counts the objects that have grown too old since.
	lastListed time.Time
	agedOut    int64
}

// minLifecycleAge is the youngest that a lifecycle rule can expire an object.
const minLifecycleAge = 24 * time.Hour

func newPoll(c *consumer, previous *backlog.Reading) *poll {
	last := decodeMemory(previous.Cursor)
	p := &poll{previous: previous, listing: listing{skipTo: last.incremental.after}, count: objectCount{consumer: c}, incremental: last.incremental}
	p.lastListed = time.UnixMilli(last.listedAt)
	if c.Position == s3config.Drain {
		p.removals = watchRemovals(last.sketch, c.now)
	}
	return p
}

func (p *poll) add(o object) bool {
	state, takenThen := p.count.add(o), !p.count.tooOldAt(o, p.lastListed)
	if state == tooOld && takenThen && p.lastListed.UnixMilli() > 0 {
		p.agedOut++
	}
	switch {
	case p.listing.skipped && state == waiting:
		p.afterSkip = p.afterSkip.plus(amount{1, o.size})
	case !p.listing.skipped && p.removals != nil:
		p.removals.add(o, takenThen, state != tooOld)
	}
	return true
}

func (p *poll) reading(id string) backlog.Reading {
	r := p.count.reading(id, &p.listing)
	var next memory
	if p.removals != nil {
		r.Position, next.sketch = p.removals.finish(&p.listing)
	}
	// Not for a time position: what one pass counted may all be done before the next ends, and would show as a stall.
	if p.count.classifyByTime == nil {
		next.incremental = p.incremental.next(&p.listing, p.count.waiting, p.afterSkip)
	}
	if p.count.MaxAge > 0 {
		next.listedAt = p.count.now.UnixMilli()
	}
	r.LostToRetention = p.lost(&r)
	r.Estimate, r.Cursor = next.incremental.estimate(), next.encode()
	p.noteArrivals(&r)
	switch done, before := r.Done.OrZero(), p.previous.Done.OrZero(); {
	case !r.Done.Known() || !p.previous.Done.Known():
	case r.Position == p.previous.Position:
		// What was overwritten, or grew too old, while the consumer stood still has not been consumed.
		r.Done = backlog.Of(min(done, before))
	case done < before && !p.wentBack(&r):
		// A multipart upload has the time at which it began, so an older object can appear. That is no rewind.
		r.Done = backlog.Count{}
	}
	return r
}

// wentBack reports whether a position that has changed is now an earlier one. Keys and times both sort as text.
func (p *poll) wentBack(r *backlog.Reading) bool {
	before := p.previous.Position
	return p.removals == nil && before != atStart && (r.Position == atStart || r.Position < before)
}

// noteArrivals needs a whole listing, and a position: a consumer that drains can take an object between two polls, and leave no trace.
func (p *poll) noteArrivals(r *backlog.Reading) {
	switch moved := p.previous.Position != "" && r.Position != p.previous.Position; {
	case p.removals != nil || !p.listing.complete():
	case !p.count.lastWritten.IsZero():
		r.LastArrival = p.count.lastWritten
	case moved: // it has taken all that came
		r.LastArrival = p.count.now
	default:
		r.Quiet = true
	}
}

// lost counts the objects that have grown too old, or been deleted, since the consumer last kept up with that.
func (p *poll) lost(r *backlog.Reading) backlog.Count {
	before, unmoved, n := p.previous, r.Position == p.previous.Position, p.agedOut
	// Younger objects also go harmlessly: a producer renames its temporary files, or a consumer deletes before it stores its position.
	oldestExpired := !before.OldestWaiting.IsZero() && p.count.now.Sub(before.OldestWaiting) >= minLifecycleAge && !r.OldestWaiting.Equal(before.OldestWaiting)
	if unmoved && oldestExpired && r.Backlog.Precision == backlog.Exact {
		n = max(n, before.Backlog.FlowFiles.OrZero()-r.Backlog.FlowFiles.OrZero())
	}
	if unmoved || n > 0 {
		n += before.LostToRetention.OrZero()
	}
	if n == 0 {
		return backlog.Count{}
	}
	return backlog.Of(n)
}
