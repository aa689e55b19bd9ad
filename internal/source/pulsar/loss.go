package pulsar

import "sourcebacklog/internal/backlog"

// expiredSince counts the entries that their time to live has removed since the last poll.
func (p *part) expiredSince() int64 {
	if p.sub.TotalMsgExpired < p.lastMem.expired {
		return max(0, p.sub.TotalMsgExpired) // the topic was reloaded
	}
	return p.sub.TotalMsgExpired - p.lastMem.expired
}

// unread reports whether the subscription had no consumer at this poll or the last.
func (p *part) unread() bool { return len(p.sub.Consumers) == 0 && p.prev.Consumer == backlog.Detached }

// removedSince counts the entries that have gone since the last poll with no consumer to take them. The broker keeps no count of those.
func (p *part) removedSince() int64 {
	last := p.lastMem
	switch {
	case p.pending == nil || last.entries == 0 || !last.mark.before(p.mem.mark) || p.progressed,
		p.mem.added < last.added || p.mem.delivered != last.delivered, // a reload may hide a consumer that came and went
		p.sub.IsReplicated || p.sub.Replicated,                        // another cluster's consumer moves it
		!p.unread() && p.dispatcherMaySkip():
		return 0
	}
	// The statistics are read first, so their count leaves out an acknowledgement that came between the two reads.
	return max(0, last.entries+p.mem.added-last.added-max(p.entries, p.sub.MsgBacklog.OrZero()))
}

// evictedSince is what was removed under a backlog quota. Where the policies are hidden, it is told only of a subscription that nobody reads.
func (p *part) evictedSince() int64 {
	if p.retention.evicts || !p.retention.known && p.unread() {
		return p.removedSince()
	}
	return 0
}

// skipped is what was removed where no policy could have done it, and so by an operator.
func (p *part) skipped() backlog.Count {
	// The broker counts an expiry only after it has moved the cursor.
	ttl, limited := p.prev.RetentionSeconds.Get()
	mayHaveExpired := p.expiredSince() > 0 || limited && p.now.Sub(p.prev.OldestWaiting).Seconds() >= float64(ttl)
	if n := p.removedSince(); n > 0 && p.retention.known && !p.retention.evicts && !mayHaveExpired {
		return backlog.Of(n)
	}
	return backlog.Count{}
}

// dispatcherMaySkip reports whether the broker may itself acknowledge entries: markers, aborted messages, and what a filter rejects.
func (p *part) dispatcherMaySkip() bool {
	return p.lastMem.seen&(transactions|markerSeen) != 0 || p.lastMem.scan.markers > 0 ||
		p.stats.CommittedTxnCount+p.stats.AbortedTxnCount+p.sub.FilterRejectedMsgCount > 0
}

// lost counts the entries that have expired or been evicted since the consumer last did anything.
func (p *part) lost() backlog.Count {
	n := max(p.expiredSince(), p.evictedSince())
	switch returned := len(p.sub.Consumers) > 0 && p.prev.Consumer == backlog.Detached; {
	case !p.lastMem.known && (p.sub.MsgOutCounter > 0 || len(p.sub.Consumers) > 0):
		n = 0 // it may all have been long ago
	case !p.progressed && !returned:
		n += p.prev.LostToRetention.OrZero()
	}
	if n == 0 {
		return backlog.Count{}
	}
	return backlog.Of(n)
}
