package sourcetest

import (
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
)

// Expiring is a Subject that can lose data.
type Expiring interface {
	// Expire has all that waits removed unread, as the system's retention does.
	Expire(t *testing.T)
}

// lossIsNoRecovery takes the readings through to a status, as the pipeline does.
func lossIsNoRecovery(p *poller) {
	rules := &backlog.Rules{Interval: time.Minute, StallAfter: 10 * time.Minute}
	var measurement *backlog.Measurement
	var summary *backlog.Summary
	now := time.Now()
	pollAfter := func(wait time.Duration) {
		now = now.Add(wait)
		measurement = backlog.Advance(rules, measurement, backlog.Measurement{StartedAt: now}, p.pollUntilExact(), nil)
		summary = backlog.SummarizeProcessor(rules, summary, backlog.Inputs{Measurements: []*backlog.Measurement{measurement}}, now)
	}
	p.produce(5)
	p.consume(1)
	pollAfter(0)
	need[Expiring](p).Expire(p.t)
	lost := p.waiting
	p.waiting = 0
	for _, wait := range []time.Duration{rules.Interval, rules.StallAfter} {
		pollAfter(wait)
		if !summary.Status.Critical() || !summary.Backlog.LastCaughtUp.IsZero() {
			p.t.Errorf("losing all that waited reads as %s, last caught up at %s: %+v", summary.Status, summary.Backlog.LastCaughtUp, p.previous)
		}
		if total := summary.LostTotal.OrZero(); total < 1 || total > lost {
			p.t.Errorf("%d messages were lost, and the total is %s", lost, summary.LostTotal)
		}
	}
}
