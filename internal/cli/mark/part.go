package mark

import (
	"cmp"
	"errors"
	"fmt"

	"sourcebacklog/internal/backlog"
)

// partMark is where one part ended.
type partMark struct {
	id, epoch string
	// end is unknown until a poll gives one. A later end only asks for more.
	end    backlog.Count
	passed bool
	// done is the consumer's position at the last poll.
	done backlog.Count
}

// checkCanFollow fails for a part on which no later poll could prove anything.
func checkCanFollow(p *backlog.Part) error {
	switch {
	case p.Approximate, p.Position == "" && p.Basis == backlog.Reported:
		return fmt.Errorf("its source gives only a statistic for %s, which cannot show that given data has been consumed", p.ID)
	case !p.Done.Known() && !p.Waiting() && !p.Backlog.Drained(): // a first position may be a start at the end
		return fmt.Errorf("it has no commit to go by on %s: %s", p.ID, cmp.Or(p.Note, "where it will start is not known"))
	}
	return nil
}

func lacksCommit(p *backlog.Part) bool { return p.InRecords && !p.Done.Known() }

// logEnd includes what an open transaction holds back, since that has been written too.
func logEnd(p *backlog.Part) backlog.Count {
	held := p.HeldByTransaction.OrZero()
	switch {
	case held == 0:
		return p.End
	case p.InRecords && p.End.Known():
		return backlog.Of(p.End.OrZero() + held)
	}
	return backlog.Count{}
}

// advance takes in the part's latest reading, which is nil if it is no longer listed.
func (m *partMark) advance(p *backlog.Part) error {
	switch {
	case p == nil && m.passed: // as a shard that is finished
		return nil
	case p == nil:
		return errors.New("has gone, and was not seen to be read")
	case p.Error != "":
		return nil
	case p.Epoch != m.epoch:
		return errors.New("was deleted and created again")
	case p.Abandoned && !m.passed:
		return errors.New("is no longer read")
	case p.Abandoned:
		return nil
	case p.InRecords && p.End.Known() && logEnd(p).OrZero() < m.end.OrZero():
		return errors.New("ends earlier than it did: it was truncated, or created again")
	}
	isFirst := !m.end.Known()
	rewound := p.Done.Known() && p.Done.OrZero() < m.done.OrZero()
	m.end, m.done = m.end.Or(logEnd(p)), p.Done.Or(m.done)
	m.passed = m.passed && !rewound || m.isPassedBy(p, isFirst)
	return nil
}

func (m *partMark) isPassedBy(p *backlog.Part, isFirst bool) bool {
	if p.Done.Known() && m.end.Known() && p.Done.OrZero() >= m.end.OrZero() {
		return true
	}
	// A position can rest short of the end for good, before a transaction's marker. Then nothing waits.
	if !p.Backlog.Drained() || lacksCommit(p) && !isFirst {
		return false
	}
	if p.InRecords {
		return p.End.OrZero() >= m.end.OrZero()
	}
	return p.HeldByTransaction.OrZero() == 0
}

// describe names a part, with whatever may explain why it has not been passed.
func describe(p *backlog.Part) string {
	switch {
	case p.HeldByTransaction.OrZero() > 0 && !p.Waiting():
		return p.ID + " (held by an open transaction)"
	case p.Note != "" && !p.Waiting():
		return p.ID + " (" + p.Note + ")"
	case lacksCommit(p):
		return p.ID + " (no commit)"
	case p.Consumer == backlog.Detached:
		return p.ID + " (no consumer is attached)"
	}
	return p.ID
}
