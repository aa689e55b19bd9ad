package backlog

import (
	"cmp"
	"slices"
	"time"
)

// stall notes data that does not move.
func (j *judge) stall(sc *scope) {
	if worst := worstOf(sc.own); worst != nil && worst.Status.Stuck() {
		f := sc.about(Kind(worst.Status), worst)
		f.Since, f.Text = describeStall(worst)
		f.Limit = int64(j.rules.StallAfter.Seconds())
		j.see(f, atOnce)
		return
	}
	id := FindingID{family: KindStalled, topic: sc.topic}
	before, known := j.before[id]
	if !known {
		return
	}
	if tooYoung := j.MeasuredAt.Sub(before.Since) < j.rules.StallAfter; tooYoung && j.rules.Relaxed(&before) {
		return
	}
	j.miss(id, j.flowing(sc))
}

func describeStall(m *Member) (since time.Time, text string) {
	p := m.Part
	if m.Status == Blocked {
		return p.HeldSince, "an open transaction has held data back for " + FormatDuration(p.ReadAt.Sub(p.HeldSince))
	}
	since = cmp.Or(p.StuckSince, p.ReadAt)
	text = "data has waited unmoved for " + FormatDuration(p.ReadAt.Sub(since))
	switch {
	case p.Disabled:
		return since, "the consumer is disabled, and data waits"
	case m.Status == Stopped:
		return since, text + ", and no consumer is attached"
	}
	return since, text
}

// flowing says how well the poll shows that data moves again.
func (j *judge) flowing(sc *scope) evidence {
	stuck := sc.has(func(m *Member) bool { return m.Status.Stuck() })
	if !sc.complete || stuck || !sc.moved() {
		return unsure
	}
	young := sc.ageAtMost(int64(j.rules.StallAfter.Seconds())/2, j.MeasuredAt)
	if young && sc.figures.BlockedSince.IsZero() {
		return over
	}
	return near
}

// loss notes data that retention has deleted unread. Retention deletes in steps,
// so a pause between two proves nothing while the consumer is still past a threshold.
func (j *judge) loss(sc *scope, pastThreshold bool) {
	if i := slices.IndexFunc(sc.own, j.isLosing); i >= 0 {
		f := sc.about(KindLosingData, sc.own[i])
		f.Since, f.Text = sc.own[i].Part.LostAt, j.DescribeLoss()
		j.see(f, atOnce)
		return
	}
	id := FindingID{family: KindLosingData, topic: sc.topic}
	switch _, known := j.before[id]; {
	case !known:
	case pastThreshold:
		j.miss(id, unsure)
	default:
		j.miss(id, j.flowing(sc))
	}
}

func (j *judge) isLosing(m *Member) bool {
	if m.Part == nil {
		return m.Status == LosingData
	}
	return m.Reason == "" && m.Part.losing(j.rules)
}

// DescribeLoss says how much retention has deleted unread.
func (s *Summary) DescribeLoss() string {
	return "retention has deleted data that was not read, " + FormatCount(s.LostTotal.OrZero()) + " in all"
}
