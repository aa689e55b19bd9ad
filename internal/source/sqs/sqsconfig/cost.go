package sqsconfig

import (
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/awsapi/accountconfig"
)

// RedriveCheckEvery is how often a queue with messages is asked whether it is a dead-letter queue.
const RedriveCheckEvery = 15 * time.Minute

// busyShare is the fraction of discovered queues that is assumed to hold messages.
const busyShare = 0.1

// PollCost is the most that a declared queue costs: as if messages always waited, and its metrics were read on every poll.
func (q *Queue) PollCost() config.PollCost {
	switch {
	case q.SizeOnly:
		return accountconfig.OnePart(1, 0)
	case q.OfConnector || q.DeadLetter:
		return accountconfig.OnePart(1, 1)
	}
	return accountconfig.OnePart(1, 2)
}

// fleetCost says what discovery is assumed to find.
func (d *Discover) fleetCost(_ int, rules *backlog.Rules) config.FleetCost {
	return config.FleetCost{Words: "a tenth of the queues hold messages", Kinds: []config.KindCost{{Share: 1, PollCost: AverageCost(&d.Discover, rules)}}}
}

// AverageCost is that of a discovered queue. An empty one needs no metric.
func AverageCost(d *accountconfig.Discover, rules *backlog.Rules) config.PollCost {
	redriveChecks := min(1, float64(rules.Interval)/float64(RedriveCheckEvery))
	return accountconfig.OnePart(1+d.Listings(rules)+busyShare*redriveChecks, busyShare*2*accountconfig.HealthyReads(rules))
}
