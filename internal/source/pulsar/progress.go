package pulsar

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"sourcebacklog/internal/backlog"
)

// madeProgress reports whether a consumer acknowledged something. A cursor is also moved by expiry, by eviction
// under a backlog quota, by an operator's skip, and by the broker skipping markers.
func (p *part) madeProgress() bool {
	acked := p.sub.LastAckedTimestamp > p.lastMem.lastAck
	delivered := p.sub.MsgOutCounter != p.lastMem.delivered && p.sub.MsgOutCounter > 0
	switch {
	case p.pending == nil:
		return acked || delivered && len(p.sub.Consumers) == 0
	case !p.moved():
		// It is working through a batch, unless the same messages keep coming back to it.
		return acked && !delivered
	case acked:
		return true
	}
	// lastAckedTimestamp is lost when a consumer disconnects.
	attachment, _, host := p.consumer()
	replaced := attachment != p.prev.Consumer || checksum(host) != cmp.Or(p.lastMem.address, checksum(p.prev.Host))
	left := replaced && p.prev.Consumer == backlog.Attached || delivered && (replaced || attachment == backlog.Detached)
	return left && p.expiredSince() == 0
}

// rewound reports whether the cursor was reset to an earlier place.
func (p *part) rewound() bool { return p.mem.mark.before(p.lastMem.mark) && p.entries > 0 }

// position is the cursor as the consumer last left it: "12:40", or "12:40+7" with seven later entries acknowledged.
func (p *part) position() string {
	if p.lastMem.known && !p.progressed && !p.rewound() && p.prev.Position != "" {
		return p.prev.Position
	}
	text := "unknown"
	if p.pending != nil {
		text = p.pending.mark.String()
		if p.pending.acked > 0 {
			text += fmt.Sprintf("+%d", p.pending.acked)
		}
	}
	if cursor, _, _ := strings.Cut(p.prev.Position, " "); cursor == text {
		text += " at " + p.now.UTC().Format(time.TimeOnly+".000") // progress that the cursor does not show
	}
	return text
}

// doneAndEnd gives the reading's Done and End. Done follows only the consumer's own progress. It is unknown
// while there are delayed messages, which hold the mark-delete position back although the consumer keeps up.
func (p *part) doneAndEnd() (done, end backlog.Count) {
	if p.pending == nil {
		return done, end
	}
	end = p.pending.last.next().scalar()
	if p.head.blocked {
		end = p.head.stoppedAt.scalar()
	}
	switch {
	case p.sub.MsgDelayed > 0 || p.head.delayed > 0:
	case p.lastMem.known && !p.progressed && !p.rewound() && p.prev.Done.Known():
		done = p.prev.Done
		if first := p.pending.at(0).scalar(); first.OrZero() < done.OrZero() {
			done = first
		}
	case p.lost().Known():
	default:
		done = p.pending.at(0).scalar()
	}
	return done, end
}

// consumer names the active consumer, or else the first by name.
func (p *part) consumer() (attachment backlog.Attachment, member, host string) {
	consumers := p.sub.Consumers
	if len(consumers) == 0 {
		return backlog.Detached, "", ""
	}
	shown := slices.MinFunc(consumers, func(a, b consumerStats) int { return strings.Compare(a.Name, b.Name) })
	if i := slices.IndexFunc(consumers, func(c consumerStats) bool { return c.Name == p.sub.ActiveConsumerName }); i >= 0 {
		shown = consumers[i]
	}
	return backlog.Attached, shown.Name, strings.TrimPrefix(shown.Address, "/")
}

// isSharedOut reports whether several consumers take the partition's messages, so that none can be named as its holder.
func (p *part) isSharedOut() bool { return len(p.sub.Consumers) > 1 && !p.sub.singleActive() }

func checksum(address string) int64 { return int64(crc32.ChecksumIEEE([]byte(address))) }
