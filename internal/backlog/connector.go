package backlog

import "time"

// Delegate is one of a connector's processors.
type Delegate struct {
	ID string
	// Source is empty for a pushed processor.
	Source string
	// Summary is as AsOf gives it.
	Summary *Summary
}

// ViewConnector makes a view of a connector's processors and queues. The queues stand beside
// the backlog, unless includeQueues makes them members.
func ViewConnector(rules *Rules, delegates []Delegate, queues []View, includeQueues bool, now time.Time) View {
	v := View{Cause: NotMeasured}
	var polled []time.Time
	counted := map[string]bool{} // a source's processors all carry its one count of fetch errors
	for _, d := range delegates {
		s := d.Summary
		v.addDelegate(rules, d.ID, s, now)
		v.partialTotals = v.partialTotals || s.Failure != nil
		activity := s.Activity
		if counted[d.Source] {
			activity.FetchErrorTotal, activity.FetchErrorRate = Count{}, nil
		}
		v.add(activity, !now.After(s.StaleAt))
		if d.Source != "" {
			counted[d.Source], polled = s.FetchErrorTotal.known || counted[d.Source], append(polled, s.PolledAt)
		}
	}

	v.Queues = SumQueues(queues)
	for _, q := range queues {
		if includeQueues {
			v.Members = append(v.Members, q.Members...)
			v.MeasuredAt, v.StaleAt = latest(v.MeasuredAt, q.MeasuredAt), latest(v.StaleAt, q.StaleAt)
			v.Progressed = v.Progressed || len(delegates) == 0 && q.Progressed
			v.setCause(q.Cause)
			for _, note := range q.Notes {
				v.Notes = addRemark(v.Notes, note)
			}
			if q.polled {
				polled = append(polled, q.PolledAt)
			}
		}
	}
	for i, at := range polled {
		if i == 0 || at.Before(v.PolledAt) {
			v.PolledAt = at
		}
	}
	return v
}

func (v *View) addDelegate(rules *Rules, id string, s *Summary, now time.Time) {
	v.MeasuredAt, v.StaleAt = latest(v.MeasuredAt, s.MeasuredAt), latest(v.StaleAt, s.StaleAt)
	if s.Failure != nil {
		member := &Member{ID: id, Status: Unknown, Reason: s.Failure.Reason, Since: s.Failure.Since}
		if s.LastKnown != nil {
			member.Figures = rules.lastValue(Figures{Estimate: s.LastKnown.Estimate, ItemCount: s.LastKnown.ItemCount}, s.LastKnown.At, now)
		}
		v.Members = append(v.Members, member)
		v.setCause(s.Failure.Cause)
		return
	}
	member := &Member{ID: id, Status: s.Status, Figures: s.Figures}
	if s.Status != CaughtUp && !s.Status.Critical() {
		member.Status = Behind
	}
	v.Members = append(v.Members, member)
	for _, missing := range s.Missing {
		missing.ID = id + "/" + missing.ID
		v.Inherited = append(v.Inherited, missing)
	}
	v.InheritedCount += s.MissingCount
	for _, note := range s.Notes {
		v.Notes = addRemark(v.Notes, id+": "+note)
	}
}

// Queues is what stands beside a connector's backlog.
type Queues struct {
	// Queued is the size of all its queues, where each gave an exact one. Otherwise QueuedEstimate is that of those that gave any.
	Queued         Counts `json:"queued,omitzero"`
	QueuedEstimate Counts `json:"queuedAbout,omitzero"`
	// UnreadQueues are the first of those that gave none.
	UnreadQueues []Missing `json:"unreadQueues,omitempty"`
}

// SumQueues adds up a view of each queue.
func SumQueues(queues []View) (sum Queues) {
	exact := true
	for _, q := range queues {
		for _, m := range q.Members {
			exact = exact && m.Backlog.Precision == Exact
			if m.Reason == "" {
				sum.Queued = sum.Queued.saturatingPlus(m.Estimate)
			} else if len(sum.UnreadQueues) < maxRemarks {
				sum.UnreadQueues = append(sum.UnreadQueues, Missing{m.ID, m.Reason, m.Since})
			}
		}
	}
	if !exact {
		sum.Queued, sum.QueuedEstimate = Counts{}, sum.Queued
	}
	return sum
}
