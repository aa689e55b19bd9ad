package backlog

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxRemarks bounds a summary's notes and its list of abandoned parts. The parts themselves have them all.
const maxRemarks = 10

// View is a component's inputs, made ready for Summarize.
type View struct {
	Members []*Member
	// Cause is what to call it if no member is usable.
	Cause    Cause
	SourceID string
	Timing
	Activity
	Remarks
	// Inherited are the missing parts of a connector's processors, and InheritedCount their number.
	Inherited      []Missing
	InheritedCount int
	Queues
	MutedUntil time.Time

	polled bool
	// idle says that nothing shows the consumer to be attached, or to have moved.
	idle bool
	// partialTotals says that Consumed and Produced lack a member's share.
	partialTotals bool
	worstHolder   string
	groupSize     Count
	// topics are the subtotals, where a topic can have an alarm.
	topics []Topic
	// collected holds a processor's Members.
	collected *[]Collected
}

// released has the memory of released views. A processor's members are most of what summarizing it allocates.
var released = sync.Pool{New: func() any { return new([]Collected) }}

// Release lets a later view reuse the memory of one that ViewProcessor made, which must not be used again. It is optional.
func (v *View) Release() {
	clear(*v.collected)
	released.Put(v.collected)
	*v = View{}
}

// Timing says when a component was measured.
type Timing struct {
	// MeasuredAt is the latest attempt or push.
	MeasuredAt time.Time `json:"at,omitzero"`
	// PolledAt is the time since which every polled member has been attempted.
	PolledAt time.Time `json:"polled,omitzero"`
	// PollMillis is how long a processor's last poll took.
	PollMillis int64 `json:"took,omitempty"`
	// StaleAt is when the last of the members goes stale.
	StaleAt time.Time `json:"stale,omitzero"`
}

// Remarks are a summary's free-text lists.
type Remarks struct {
	Abandoned []string `json:"abandoned,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

func addRemark(list []string, text string) []string {
	if text == "" || len(list) >= maxRemarks || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// ViewProcessor makes a view of a processor's measurements.
func ViewProcessor(rules *Rules, measurements []*Measurement, now time.Time) View {
	current := rules.Current(measurements, now)
	v := View{Cause: NotMeasured, polled: !rules.Pushed, collected: released.Get().(*[]Collected)}
	for _, m := range current {
		if IsFutureDated(m.StartedAt, now) {
			continue
		}
		v.MeasuredAt, v.StaleAt = m.StartedAt, latest(v.StaleAt, m.StaleAt(rules.Interval))
		if !rules.Pushed {
			v.PolledAt, v.SourceID, v.PollMillis = m.StartedAt, m.SourceID, m.Took.Milliseconds()
		}
		if m.Group != nil {
			v.groupSize = Of(int64(m.Group.Members))
		}
		fresh := !now.After(m.StaleAt(rules.Interval))
		v.add(m.Activity, fresh)
		if fresh && m.Failure == nil && len(m.Parts) == 0 {
			v.Cause = Failed
		}
	}
	collected := collectInto(*v.collected, rules, current, now)
	*v.collected = collected
	v.Members = make([]*Member, 0, len(collected))
	var leftOut Count
	for i := range collected {
		c := &collected[i]
		if c.abandoned() {
			v.Abandoned = addRemark(v.Abandoned, c.ID)
			leftOut = leftOut.saturatingPlus(c.Part.OffsetLag)
			v.setCause(Failed) // in case it has no other part
			continue
		}
		if c.Reason != "" {
			v.setCause(c.Cause)
		} else {
			v.Notes = addRemark(v.Notes, c.Part.Note)
		}
		v.Members = append(v.Members, &c.Member)
	}
	if leftOut.n > 0 {
		v.Notes = addRemark(v.Notes, "an offset lag of "+FormatCount(leftOut.n)+" is left out, on parts that no member reads")
	}
	if rules.TopicAlarm != nil {
		v.topics = Topics(rules, collected) // before the members lose any bytes
	}
	if !rules.Pushed {
		keepRecordsExact(v.Members)
	}
	v.idle = !rules.Pushed && v.Consumed.n == 0 && !slices.ContainsFunc(collected, v.showsConsumer)
	v.worstHolder = worstHolder(v.Members, collected)
	return v
}

// showsConsumer reports whether a part has a consumer or, where the source cannot tell, whether one has made progress.
func (v *View) showsConsumer(c Collected) bool {
	return c.Part != nil && c.Reason == "" && !c.abandoned() && (c.Part.Consumer == Attached || c.Part.Consumer == "" && v.Progressed)
}

// worstHolder names the consumer, or the node, that holds the worst of the members.
func worstHolder(members []*Member, collected []Collected) string {
	_, worst := worstOf(members)
	for i := range collected {
		switch c := &collected[i]; {
		case c.ID != worst || c.Part == nil:
		case c.Part.Member != "" && c.Part.Host != "":
			return c.Part.Member + " on " + c.Part.Host
		default:
			return cmp.Or(c.Part.Member, c.Part.Host, c.Node)
		}
	}
	return ""
}

// AddUnreadable records that the view lacks a measurement which is stored, but cannot be read.
func (v *View) AddUnreadable(err error) {
	v.Members = append(v.Members, new(Unreadable(err).Member))
	v.partialTotals = true
	v.setCause(Failed)
}

// setCause keeps the most specific cause: a failed attempt, then staleness.
func (v *View) setCause(cause Cause) {
	if v.Cause == NotMeasured || cause.Attempted() {
		v.Cause = cause
	}
}

// keepRecordsExact moves bytes to the estimate where a source counted them on only some parts, since unequal
// dimensions would cost the records their precision. Where a waiting part has not even an estimate, bytes go altogether.
func keepRecordsExact(members []*Member) {
	counted, estimated := true, true
	for _, m := range members {
		if m.Reason == "" {
			if !m.Backlog.Items().known {
				return
			}
			counted = counted && m.Backlog.Bytes.known
			estimated = estimated && (m.Estimate.Bytes.known || m.Status == CaughtUp)
		}
	}
	for _, m := range members {
		if !counted {
			m.Backlog.Bytes = Count{}
		}
		if !estimated {
			m.Estimate.Bytes = Count{}
		}
	}
}

// add sums the activity of reporters. A rate is a thing of the moment, so only a fresh one counts.
func (a *Activity) add(other Activity, fresh bool) {
	a.Consumed, a.Produced = a.Consumed.saturatingPlus(other.Consumed), a.Produced.saturatingPlus(other.Produced)
	a.Progressed = a.Progressed || other.Progressed || other.Consumed.n > 0
	a.LastRewind, a.LastRetentionLoss = latest(a.LastRewind, other.LastRewind), latest(a.LastRetentionLoss, other.LastRetentionLoss)
	a.LostTotal = a.LostTotal.saturatingPlus(other.LostTotal)
	a.FetchErrorTotal = a.FetchErrorTotal.saturatingPlus(other.FetchErrorTotal)
	if fresh && other.FetchErrorRate != nil {
		a.FetchErrorRate = new(*cmp.Or(a.FetchErrorRate, new(0.0)) + *other.FetchErrorRate)
	}
}

// failure explains why no member is usable.
func (v *View) failure() *Failure {
	f := &Failure{Cause: v.Cause}
	var reasons []string
	for _, m := range v.Members {
		f.Since = earliest(f.Since, m.Since)
		if len(reasons) < 3 && !slices.ContainsFunc(reasons, func(r string) bool { return strings.HasSuffix(r, m.Reason) }) {
			if m.ID == poller {
				reasons = append(reasons, m.Reason)
			} else {
				reasons = append(reasons, m.ID+": "+m.Reason)
			}
		}
	}
	switch {
	case len(reasons) > 0:
		f.Reason = strings.Join(reasons, "; ")
	case v.Cause == NotMeasured:
		f.Reason = notMeasuredYet
	default:
		f.Reason = "there is no partition, shard or prefix to measure"
	}
	return f
}
