package backlog

import (
	"cmp"
	"fmt"
	"time"
)

// Group is who consumes for a processor, where the source says: the members of a Kafka group.
type Group struct {
	Members int
	// Unassigned counts the members that hold no part.
	Unassigned int
	// State, Protocol, ProtocolType and Coordinator are in the source's own words.
	State        string
	Protocol     string
	ProtocolType string
	Coordinator  int
	Assignments  []Assignment
	// Fingerprint changes when a member joins, leaves or restarts.
	Fingerprint int64
	// Rebalancing says that the parts are being shared out again.
	Rebalancing bool
	// NeverJoins marks a consumer that only commits, as Flink does. Having no members says nothing of it.
	NeverJoins bool
}

// Assignment says how many members hold how many parts of a topic.
type Assignment struct {
	Topic   string
	Members int
	Parts   int
}

// Holder is the member that holds a part. The zero Holder is nobody, or nobody known.
type Holder struct {
	Member, Host string
	// Twin tells apart members that have the same name and host.
	Twin int64
}

func (p *Part) holder() Holder { return Holder{p.Member, p.Host, p.Twin} }

// MemberName is that of the member which holds the part, with a number if it has the name and host of another.
func (p *Part) MemberName() string { return p.holder().name() }

func (h Holder) name() string {
	if h.Twin > 0 {
		return fmt.Sprintf("%s (%d)", h.Member, h.Twin+1)
	}
	return h.Member
}

// String gives "consumer-1 on 10.0.0.7".
func (h Holder) String() string {
	name := h.name()
	if name != "" && h.Host != "" {
		return name + " on " + h.Host
	}
	return cmp.Or(name, h.Host)
}

// Churn is a run of polls at which a group's members had changed, or were rebalancing. More may have happened between them.
type Churn struct {
	Changes     int
	Since, Last time.Time
}

// followGroup notes a change of members. The last change is kept while the group is empty, to say since when.
func (f *Flow) followGroup(rules *Rules, before, now *Group, at time.Time) {
	if now == nil {
		return
	}
	if now.Members > 0 {
		f.Members = now.Members
	}
	if !f.Churn.isUnderWay(rules, at) {
		f.Churn = Churn{Last: f.Churn.Last}
		if now.Members > 0 {
			f.Churn.Last = time.Time{}
		}
	}
	if now.Rebalancing || before != nil && before.Fingerprint != now.Fingerprint {
		f.Churn = Churn{Changes: f.Churn.Changes + 1, Since: cmp.Or(f.Churn.Since, at), Last: at}
	}
}

// isUnderWay allows for a supervisor that waits some minutes between restarts.
func (c Churn) isUnderWay(rules *Rules, at time.Time) bool {
	return c.Changes > 0 && at.Sub(c.Last) <= max(3*rules.Interval, rules.StallAfter*2/3)
}

// minChurn is more changes than one restart makes.
const minChurn = 4

// Describe words a churn that is more than a restart, and is otherwise empty.
func (c Churn) Describe() string {
	if c.Changes < minChurn {
		return ""
	}
	return fmt.Sprintf("its members have changed or rebalanced at least %d times since %s", c.Changes, formatSecond(c.Since))
}
