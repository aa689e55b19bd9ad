package backlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// MaxMissing is how many missing members a summary names. It counts them all.
const MaxMissing = 100

// Summary is a component's measurements merged, with its status.
type Summary struct {
	ConfigHash string `json:"def"`
	SourceID   string `json:"source,omitempty"`
	// HistoryKey names the component's history, where that is not ConfigHash.
	HistoryKey string `json:"history,omitempty"`
	Status     Status `json:"status"`
	Timing
	// Failure is set where there is no figure. LastKnown is then the last that there was.
	Failure   *Failure   `json:"failure,omitempty"`
	LastKnown *LastKnown `json:"lastKnown,omitempty"`
	// UnknownSince is when the status became UNKNOWN with no failure, as with a backlog of at least zero.
	UnknownSince time.Time `json:"unknownSince,omitzero"`
	Figures
	WorstPart string `json:"worst,omitempty"`
	// WorstHolder is the consumer that holds the worst part. It is kept only during trouble.
	WorstHolder string `json:"holder,omitempty"`
	// MemberCount is the number of consumers in its group, where the source says.
	MemberCount Count `json:"members,omitzero"`
	// Dormant says that the consumer has never been seen attached or moving.
	Dormant bool `json:"dormant,omitempty"`
	// Missing is in order of id, and MissingSince is when the longest absence began.
	Missing      []Missing `json:"missing,omitempty"`
	MissingCount int       `json:"missingCount,omitempty"`
	MissingSince time.Time `json:"missingSince,omitzero"`
	Activity
	Remarks
	Breaches       []string  `json:"breaches,omitempty"`
	BreachingSince time.Time `json:"breaching,omitzero"`
	AgeAlarm       ageAlarm  `json:"ageAlarm,omitempty"`
	Expiring       bool      `json:"expiring,omitempty"`
	TopicBreaches  []Breach  `json:"topicBreaches,omitempty"`
	NearThreshold  bool      `json:"near,omitempty"`
	Queues
	// MutedUntil is stored for the component's own mute. A reader extends it by silences, and sets SilencedUntil to theirs.
	MutedUntil    time.Time `json:"muted,omitzero"`
	SilencedUntil time.Time `json:"-"`
	Trend         Trend     `json:"trend,omitzero"`
	// Recent holds a point for each of the last polls, oldest first.
	Recent []Point `json:"-"`
	// Earlier stands for the polls that have left Recent, in the step of the last to leave.
	Earlier Point `json:"earlier,omitzero"`
}

// LastKnown is the last figure before a failure.
type LastKnown struct {
	At        time.Time `json:"at"`
	Backlog   Backlog   `json:"backlog"`
	Estimate  Counts    `json:"estimate"`
	ItemCount Count     `json:"items,omitzero"`
}

// Summarize returns the summary that follows prev, which may be nil and is left as it was.
// Given the same view again, it returns an equal summary, so events may be repeated.
func Summarize(rules *Rules, prev *Summary, v View, now time.Time) *Summary {
	prev = prev.carryOver(rules, v.SourceID, now)
	s := &Summary{
		ConfigHash: rules.ConfigHash, SourceID: cmp.Or(v.SourceID, prev.SourceID), HistoryKey: prev.HistoryKey,
		Timing: v.Timing, Activity: v.Activity, Remarks: v.Remarks, Queues: v.Queues,
		BreachingSince: prev.BreachingSince, AgeAlarm: prev.AgeAlarm, Expiring: prev.Expiring, TopicBreaches: prev.TopicBreaches,
		Dormant: v.idle && (prev.Dormant || prev.ConfigHash == ""), Trend: prev.Trend, Recent: prev.Recent, Earlier: prev.Earlier,
	}
	s.MeasuredAt = latest(s.MeasuredAt, prev.MeasuredAt) // deleting a node must not turn time back
	s.LostTotal = s.LostTotal.Max(prev.LostTotal)        // nor may a member that fails lower the total
	if v.MutedUntil.After(now) {
		s.MutedUntil = v.MutedUntil
	}
	s.listMissing(&v, prev, now)

	figures, err := Merge(v.Members)
	switch {
	case errors.Is(err, ErrNoMember):
		s.fail(v.failure(), prev, now)
	case err != nil:
		s.fail(&Failure{Cause: Failed, Reason: err.Error()}, prev, now)
	default:
		s.Figures, s.MemberCount = figures, v.groupSize
		s.Status, s.WorstPart = worstOf(v.Members)
		s.checkThresholds(rules, v.topics)
		if s.Status.Critical() || s.Breaches != nil {
			s.WorstHolder = v.worstHolder
		}
	}
	if s.Status == Unknown && s.Failure == nil {
		s.UnknownSince = earliest(prev.UnknownSince, s.MeasuredAt)
	}
	s.recordPoint(rules, !v.partialTotals)
	if s.Status == Behind {
		s.Status = s.Trend.status(s.Progressed && !s.commitOverdue(rules) && s.MissingCount == 0 && !slices.ContainsFunc(v.Members, onlyBounded))
	}
	if last := len(s.Recent) - 1; last >= 0 && s.Recent[last].Status == "" {
		s.Recent[last].Status = s.Status
	}
	return s
}

// commitOverdue reports whether data has waited unmoved for longer than commits explain: on one part, since
// parts can commit out of step, or, much sooner, with nothing consumed on any.
func (s *Summary) commitOverdue(rules *Rules) bool {
	if s.StuckSince.IsZero() {
		return false
	}
	stuck, cycle := s.MeasuredAt.Sub(s.StuckSince), s.Trend.CommitInterval
	quiet := s.MeasuredAt.Sub(time.UnixMilli(s.Trend.LastStepAt))
	return stuck > max(rules.StallAfter/2, 2*cycle) || cycle > 0 && min(stuck, quiet) >= 3*max(cycle, rules.Interval)-rules.Interval/2
}

// carryOver returns what the next summary starts from: s, which may be nil, or an empty one if s was of something else.
func (s *Summary) carryOver(rules *Rules, sourceID string, now time.Time) *Summary {
	if s == nil || !rules.Matches(s.ConfigHash) {
		return &Summary{}
	}
	from := *s
	switch {
	case otherSource(s.SourceID, sourceID):
		return &Summary{HistoryKey: rules.ConfigHash + "-" + sourceID}
	case IsFutureDated(s.MeasuredAt, now):
		from = Summary{HistoryKey: s.HistoryKey}
	}
	if s.ConfigHash != rules.ConfigHash {
		from.HistoryKey = s.ConfigHash
	}
	return &from
}

// Ignored reports whether the component is dormant, and its rules say that it then tells nobody.
// One that has never given a figure is not known to be dormant, so its failure is not ignored.
func (s *Summary) Ignored(rules *Rules) bool {
	return rules.IgnoreDormant && s.Dormant && (s.Failure == nil || s.LastKnown != nil)
}

// HistoryOf returns the key of the component's history. The summary is as AsOf gives it.
func (s *Summary) HistoryOf(rules *Rules) string {
	return cmp.Or(s.HistoryKey, s.ConfigHash, rules.ConfigHash)
}

// onlyBounded reports whether a member's level is a lower bound with no estimate above it, which is flat whatever the truth does.
func onlyBounded(m *Member) bool {
	return m.Backlog.Precision == AtLeast && m.Backlog.Positive() && m.Estimate.Items() == m.Backlog.Items()
}

func (s *Summary) listMissing(v *View, prev *Summary, now time.Time) {
	s.Missing, s.MissingCount = slices.Clone(v.Inherited), v.InheritedCount
	for _, m := range v.Members {
		if m.Reason != "" && m.ID != poller {
			s.Missing = append(s.Missing, Missing{m.ID, m.Reason, m.Since})
			s.MissingCount++
		}
	}
	for _, m := range s.Missing {
		since := m.Since
		if since.IsZero() { // it has never reported, so count from when that was first noticed
			since = earliest(prev.MissingSince, now)
		}
		s.MissingSince = earliest(s.MissingSince, since)
	}
	slices.SortFunc(s.Missing, func(a, b Missing) int { return CompareIDs(a.ID, b.ID) })
	s.Missing = s.Missing[:min(len(s.Missing), MaxMissing)]
}

func (s *Summary) fail(failure *Failure, prev *Summary, now time.Time) {
	s.Status, s.Failure, s.LastKnown = Unknown, failure, prev.lastKnown()
	if failure.Since.IsZero() {
		failure.Since = now
		if prev.Failure != nil {
			failure.Since = prev.Failure.Since
		}
	}
}

func (s *Summary) lastKnown() *LastKnown {
	if s.Failure != nil || s.MeasuredAt.IsZero() {
		return s.LastKnown
	}
	return &LastKnown{s.MeasuredAt, s.Backlog, s.Estimate, s.ItemCount}
}

// worstOf returns the status of some members, with BEHIND in place of a trend, and the member that decides it.
func worstOf(members []*Member) (_ Status, worstPart string) {
	var worst, unknown *Member
	for _, m := range members {
		switch {
		case m.Status == CaughtUp:
		case m.Status == Unknown && (unknown == nil || CompareMembers(m, unknown) < 0):
			unknown = m
		case m.Status != Unknown && (worst == nil || CompareMembers(m, worst) < 0):
			worst = m
		}
	}
	switch {
	case worst != nil:
		return worst.Status, worst.ID
	case unknown != nil:
		return Unknown, unknown.ID
	default: // every member is at zero, even if unequal dimensions label the sum AT_LEAST
		return CaughtUp, ""
	}
}

// Equal reports whether storing other in place of s would change nothing. Either may be nil.
func (s *Summary) Equal(other *Summary) bool {
	if s == nil || other == nil {
		return s == other
	}
	a, errA := json.Marshal(s)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && bytes.Equal(a, b) && s.LastPoint().At.Equal(other.LastPoint().At)
}

// AsOf returns s as a reader must take it now: a failure if it does not apply, or has gone stale with nothing there to say so.
func (s *Summary) AsOf(rules *Rules, now time.Time) *Summary {
	if s == nil || !rules.Matches(s.ConfigHash) || IsFutureDated(s.MeasuredAt, now) {
		return &Summary{Status: Unknown, Failure: &Failure{Cause: NotMeasured, Reason: notMeasuredYet}}
	}
	if s.StaleAt.IsZero() || !now.After(s.StaleAt) || s.Failure != nil && !s.Failure.Cause.Attempted() {
		return s
	}
	return &Summary{
		ConfigHash: s.ConfigHash, HistoryKey: s.HistoryKey, Status: Unknown, Timing: s.Timing, LastKnown: s.lastKnown(), Recent: s.Recent, Earlier: s.Earlier,
		MutedUntil: s.MutedUntil, Dormant: s.Dormant,
		Failure: &Failure{Cause: Stale, Reason: "stale: last measured at " + FormatInstant(s.MeasuredAt), Since: s.MeasuredAt},
	}
}
