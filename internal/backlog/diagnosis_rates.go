package backlog

import (
	"fmt"
	"slices"
)

// How far a rate must be from another to be called different.
const (
	hotAbove    = 2.5 // a part's input, against its topic's median
	surgeAbove  = 1.4 // input, against the usual
	slowedBelow = 0.9 // output, against the usual or against another member's
)

// mostLag is the share of the backlog that some parts must have for it to be theirs.
const mostLag = 0.7

// load is what some parts have waiting, and their rates.
type load struct {
	waiting, in, out float64
	parts, behind    int
}

func (l *load) add(m *Member) {
	l.in, l.parts = l.in+m.Part.In.OrZero(), l.parts+1
	if m.pace <= backlogged {
		l.out += m.Part.Out.OrZero()
	}
	if m.pace != current {
		l.waiting, l.behind = l.waiting+float64(m.ItemCount.n), l.behind+1
	}
}

func loadOf(members []*Member) (l load) {
	for _, m := range members {
		l.add(m)
	}
	return l
}

// byHolder gives each member's load. A part that nobody is known to hold is left out.
func (d *doctor) byHolder() map[string]*load {
	loads := map[string]*load{}
	for _, m := range d.members {
		if holder := m.holder(); holder != "" {
			if loads[holder] == nil {
				loads[holder] = &load{}
			}
			loads[holder].add(m)
		}
	}
	return loads
}

func (d *doctor) byTopic() map[string][]*Member {
	topics := map[string][]*Member{}
	for _, m := range d.members {
		topics[d.rules.topicOf(m)] = append(topics[d.rules.topicOf(m)], m)
	}
	return topics
}

func (d *doctor) describeRates() string {
	return FormatRate(d.in) + " a second arrive, and " + FormatRate(d.out) + " are consumed"
}

func (d *doctor) hotPartition() Diagnosis {
	typical := map[string]float64{}
	for topic, parts := range d.byTopic() {
		if len(parts) == 1 { // it has no peers in its own topic
			parts = d.members
		}
		rates := make([]Rate, len(parts))
		for i, m := range parts {
			rates[i] = m.Part.In
		}
		slices.Sort(rates)
		typical[topic] = rates[(len(rates)-1)/2].OrZero()
	}
	loads := d.byHolder()
	hot := d.where(func(m *Member) bool {
		in := m.Part.In.OrZero()
		isMoreThanChance := in*d.rules.Interval.Seconds() >= 10
		return m.pace != current && isMoreThanChance && in > hotAbove*typical[d.rules.topicOf(m)] && d.swampsAMember(m, loads)
	})
	if len(hot) == 0 {
		return Diagnosis{}
	}
	// A member that is flat out on a hot part also falls behind on its others.
	withHolders := d.where(func(m *Member) bool {
		return slices.ContainsFunc(hot, func(h *Member) bool { return h == m || m.holder() != "" && h.holder() == m.holder() })
	})
	all, own := loadOf(d.members), loadOf(hot)
	if own.waiting < all.waiting/2 || loadOf(withHolders).waiting < mostLag*all.waiting {
		return Diagnosis{}
	}
	text := fmt.Sprintf("%s %s %.0f%% of the backlog. %s receives %s a second, and a typical part %s",
		describeParts(hot), pick(len(hot), "has", "have"), 100*own.waiting/all.waiting,
		hot[0].ID, FormatRate(hot[0].Part.In.OrZero()), FormatRate(typical[d.rules.topicOf(hot[0])]))
	return Diagnosis{
		Code: HotPartition, Text: text, Part: hot[0].ID,
		Advice: "Find the key that floods it, and spread or throttle that. More consumers will not help",
	}
}

// swampsAMember reports whether a part alone is too much for a member at its best.
// Otherwise the keys were skewed all along, and the cause is that the member has slowed, or has other parts too.
func (d *doctor) swampsAMember(m *Member, loads map[string]*load) bool {
	pace := m.Part.Out.OrZero()
	if l := loads[m.holder()]; l != nil {
		pace = l.out
	}
	hasSlowed := d.hasSlowed() && m.holder() != "" && pace < d.Best*2/3
	return m.Part.In.OrZero() > slowedBelow*pace && !hasSlowed
}

func (d *doctor) slowMember() Diagnosis {
	lagging := d.where(func(m *Member) bool { return m.pace != current })
	if len(lagging) == 0 {
		return Diagnosis{}
	}
	loads, holder := d.byHolder(), lagging[0].holder()
	own := loads[holder]
	if own == nil || own.waiting < mostLag*loadOf(lagging).waiting || !d.isSlowAndNotStuck() {
		return Diagnosis{}
	}
	// One that only has more parts than the others is not slow.
	var fastest float64
	for other, l := range loads {
		if other != holder && l.behind == 0 {
			fastest = max(fastest, l.out)
		}
	}
	if own.out >= slowedBelow*fastest || own.out >= own.in {
		return Diagnosis{}
	}
	text := fmt.Sprintf("the backlog is on the parts of %s, which consumes %s a second of the %s that it receives. "+
		"Another member consumes %s",
		holder, FormatRate(own.out), FormatRate(own.in), FormatRate(fastest))
	const advice = "Check that member's host and log, and restart or replace it"
	return Diagnosis{Code: SlowMember, Text: text, Advice: advice, Part: lagging[0].ID}
}

// inputSurge also counts the whole spell's input, so that a burst is still named while it is worked off.
func (d *doctor) inputSurge() Diagnosis {
	usual, known := d.usual()
	onlyABurstOnASlowConsumer := d.hasSlowed() && d.out < usual/surgeAbove && d.in < 3*usual
	if !known || onlyABurstOnASlowConsumer {
		return Diagnosis{}
	}
	in, t, usual := d.in, d.s.Trend, max(usual, d.UsualIn)
	if t.ProducedThen.known {
		in = max(in, float64(d.s.Produced.n-t.ProducedThen.n)/(d.s.MeasuredAt.Sub(t.Since)+d.rules.Interval).Seconds())
	}
	if in <= surgeAbove*usual {
		return Diagnosis{}
	}
	text := fmt.Sprintf("%s a second have arrived since %s, against a usual %s, and %s are consumed",
		FormatRate(in), formatSecond(t.Since), FormatRate(usual), FormatRate(d.out))
	return Diagnosis{Code: InputSurge, Text: text, Advice: "Check that the producers mean to send this much"}
}

// isSlowAndNotStuck reports whether a part has committed twice while it was behind, or several members have once.
func (d *doctor) isSlowAndNotStuck() bool {
	holders := map[string]bool{}
	for _, m := range d.members {
		if m.pace == backlogged && m.Part.StaysBacklogged {
			return true
		}
		if m.pace == backlogged {
			holders[m.holder()] = true
		}
	}
	return len(holders) > 1
}

func (d *doctor) hasSlowed() bool {
	usual, known := d.usual()
	return known && d.out < slowedBelow*usual && d.out < d.in && d.s.Status != CatchingUp
}

func (d *doctor) consumerSlowed() Diagnosis {
	if !d.hasSlowed() || !d.isSlowAndNotStuck() {
		return Diagnosis{}
	}
	text := fmt.Sprintf("it consumes %s a second, against a usual %s, while %s arrive",
		FormatRate(d.out), FormatRate(d.Usual), FormatRate(d.in))
	if d.group != nil && d.group.Members < d.UsualMembers {
		text += fmt.Sprintf(". Its members have fallen from %d to %d", d.UsualMembers, d.group.Members)
		return Diagnosis{Code: ConsumerSlowed, Text: text, Advice: "Find why members have left, or were scaled down"}
	}
	return Diagnosis{Code: ConsumerSlowed, Text: text, Advice: "Check what it writes to, and what was last deployed or scaled"}
}

func (d *doctor) undersized() Diagnosis {
	if d.in <= d.out*(1+levelShare) || d.s.Status == CatchingUp || d.s.Status == KeepingPace || !d.isSlowAndNotStuck() {
		return Diagnosis{}
	}
	text := d.describeRates()
	if _, known := d.usual(); known {
		text += ", and neither has changed much"
	}
	return Diagnosis{Code: Undersized, Text: text, Advice: "It needs more capacity"}
}
