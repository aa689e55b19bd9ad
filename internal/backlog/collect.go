package backlog

import (
	"slices"
	"time"
)

// poller is the id of the member that stands for a poll which failed as a whole.
const poller = "(poller)"

const notMeasuredYet = "not measured yet"

// Collect lists a processor's members from its current measurements. A part that two nodes report
// counts once, and the last received wins; whole backlogs are taken as disjoint.
func Collect(rules *Rules, current []*Measurement, now time.Time) []*Member {
	c := collector{rules: rules, now: now, memberOf: map[string]int{}}
	var failed []*Measurement
	for _, m := range slices.Backward(current) {
		if rules.Failure(m, now) != nil {
			failed = append(failed, m)
			continue
		}
		c.members = slices.Grow(c.members, len(m.Parts))
		for i := range m.Parts {
			c.addPart(m, &m.Parts[i])
		}
	}
	for _, m := range failed {
		c.addFailed(m)
	}
	if rules.Queue != "" && len(current) == 0 {
		absent := Member{ID: Reporter{Queue: rules.Queue}.String(), Status: Unknown, Reason: notMeasuredYet, Cause: NotMeasured}
		c.members = append(c.members, absent)
	}
	for _, node := range rules.Nodes {
		if !slices.ContainsFunc(current, func(m *Measurement) bool { return m.Node == node }) {
			absent := Member{ID: node, Status: Unknown, Reason: "this node has not reported", Node: node, Cause: NotMeasured}
			c.members = append(c.members, absent)
		}
	}
	members := make([]*Member, len(c.members))
	for i := range members {
		members[i] = &c.members[i]
	}
	return members
}

type collector struct {
	rules    *Rules
	now      time.Time
	members  []Member
	memberOf map[string]int // part id to its place in members
}

func (c *collector) addPart(m *Measurement, p *Part) {
	member := Member{ID: p.ID, Status: Unknown, Node: m.Node, Part: p}
	if p.Error != "" {
		member.Reason, member.Since, member.Cause = p.Error, p.MissingSince, Failed
		member.Figures = c.rules.lastValue(p.figures(), p.ReadAt, c.now)
	} else {
		member.Status, member.Figures = p.status(c.rules), p.figures()
		member.Moved = p.Moved || p.Position == ""
	}
	if m.Node != "" && !m.Whole {
		if i, ok := c.memberOf[p.ID]; ok {
			// A node that has given a part up must not hide the node that has taken it on.
			if c.members[i].Reason != "" && member.Reason == "" {
				c.members[i] = member
			}
			return
		}
		c.memberOf[p.ID] = len(c.members)
	}
	c.members = append(c.members, member)
}

// addFailed adds a reporter that gave nothing, carrying those of its parts that no other has taken on.
func (c *collector) addFailed(m *Measurement) {
	failure := c.rules.Failure(m, c.now)
	member := Member{ID: m.String(), Status: Unknown, Reason: failure.Reason, Since: failure.Since, Node: m.Node, Cause: failure.Cause}
	for i := range m.Parts {
		p := &m.Parts[i]
		if _, taken := c.memberOf[p.ID]; taken && !m.Whole || p.Abandoned {
			continue
		}
		last := c.rules.lastValue(p.figures(), p.ReadAt, c.now)
		member.Estimate, member.ItemCount = member.Estimate.saturatingPlus(last.Estimate), member.ItemCount.saturatingPlus(last.ItemCount)
		if !m.Whole {
			c.memberOf[p.ID] = len(c.members)
		}
	}
	c.members = append(c.members, member)
}

// Unreadable stands for a stored measurement that cannot be read.
func Unreadable(err error) *Member {
	return &Member{ID: "(store)", Status: Unknown, Reason: truncateReason(err.Error()), Cause: Failed}
}

// Parts lists a processor's members, worst first. unreadable, if not nil, says that a measurement is left out.
func Parts(rules *Rules, measurements []*Measurement, unreadable error, now time.Time) []*Member {
	parts := UnsortedParts(rules, measurements, unreadable, now)
	slices.SortFunc(parts, CompareMembers)
	return parts
}

// UnsortedParts is Parts, in an order that depends only on its arguments. There is always at least one.
func UnsortedParts(rules *Rules, measurements []*Measurement, unreadable error, now time.Time) []*Member {
	parts := Collect(rules, rules.Current(measurements, now), now)
	if unreadable != nil {
		parts = append(parts, Unreadable(unreadable))
	}
	if len(parts) == 0 {
		return []*Member{{ID: poller, Status: Unknown, Reason: notMeasuredYet, Cause: NotMeasured}}
	}
	return parts
}
