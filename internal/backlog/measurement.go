package backlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// StaleIntervals is the age, in intervals, past which a measurement is stale.
	StaleIntervals = 3
	// RetireAfter is how many error-free listings in a row must lack an entry before it is no longer expected.
	RetireAfter = 3

	maxReason = 1000
)

// Cause sorts the ways in which there can be no figure.
type Cause string

// The causes. The first two mean that nothing tried lately; the rest, that an attempt failed.
const (
	NotMeasured Cause = "not-measured"
	Stale       Cause = "stale"
	Failed      Cause = "failed"
	Outage      Cause = "outage"    // the source as a whole could not be reached
	NotFound    Cause = "not-found" // the source has no such consumer
)

// Attempted reports whether a recent attempt failed, as against there having been none.
func (c Cause) Attempted() bool { return c != NotMeasured && c != Stale }

// Failure is why there is no figure.
type Failure struct {
	Cause  Cause     `json:"cause"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since,omitzero"`
}

// Reporter says whose measurement of a component this is. The zero Reporter is the poller, of a processor.
type Reporter struct {
	Node  string `json:"node,omitempty"`
	Queue string `json:"queue,omitempty"`
}

// String names the reporter where it stands in for its parts: "(poller)", "node-1" or "queue/out/node-1".
func (r Reporter) String() string {
	if r.Queue != "" {
		return strings.TrimSuffix("queue/"+r.Queue+"/"+r.Node, "/")
	}
	return cmp.Or(r.Node, poller)
}

// Activity is what has happened to a processor so far. Being cumulative, it survives dropped events.
type Activity struct {
	Consumed Count `json:"consumed,omitzero"`
	Produced Count `json:"produced,omitzero"`
	// Progressed says that the consumer has been seen to move or to be caught up on every part, or has no position to show it by.
	Progressed        bool      `json:"progressed,omitempty"`
	LastRewind        time.Time `json:"rewind,omitzero"`
	LastRetentionLoss time.Time `json:"loss,omitzero"`
	LostTotal         Count     `json:"lostTotal,omitzero"`
	FetchErrorTotal   Count     `json:"errors,omitzero"`
	FetchErrorRate    *float64  `json:"errorRate,omitempty"`
}

// Measurement is a processor's parts as one reporter saw them, with what is remembered of each. A queue is a processor of one part.
type Measurement struct {
	Reporter   `json:"-"`
	ConfigHash string `json:"def"`
	// SourceID is the system's own id, where it has one. It is kept through failures.
	SourceID  string    `json:"source,omitempty"`
	StartedAt time.Time `json:"at"`
	// Took is how long the attempt lasted.
	Took time.Duration `json:"took,omitempty"`
	// Failure leaves Parts as they were, to be carried on from.
	Failure *Failure `json:"failure,omitempty"`
	// Whole marks a node's undivided backlog, held as its one part.
	Whole bool   `json:"whole,omitempty"`
	Parts []Part `json:"-"`
	// Head is a queue's first items, where they are listed.
	Head  *Head  `json:"head,omitempty"`
	Group *Group `json:"group,omitempty"`
	Activity
	// ErrorCounter is the reporter's own last count of fetch errors, which can start again from zero.
	ErrorCounter Count `json:"counter,omitzero"`
}

// Attempt is the outcome of one poll or push.
type Attempt struct {
	Reporter
	ConfigHash   string
	SourceID     string
	StartedAt    time.Time
	Took         time.Duration
	Failure      *Failure
	Whole        bool
	Readings     []Reading
	Retired      []string
	Head         *Head
	Group        *Group
	ErrorCounter Count
}

// Advance returns the measurement that follows prev, which may be nil and is left as it was.
// A changed config hash or source id starts afresh, and an attempt that breaks a rule becomes a failure.
func Advance(prev *Measurement, a Attempt) *Measurement {
	if prev == nil || prev.ConfigHash != a.ConfigHash || otherSource(prev.SourceID, a.SourceID) {
		prev = &Measurement{}
	}
	next := *prev
	next.Reporter, next.ConfigHash, next.StartedAt, next.Took, next.Failure = a.Reporter, a.ConfigHash, a.StartedAt, a.Took, nil
	next.SourceID = cmp.Or(a.SourceID, prev.SourceID)
	next.countErrors(prev, a.ErrorCounter)

	failure := a.Failure
	if err := a.Validate(); failure == nil && err != nil {
		failure = &Failure{Cause: Failed, Reason: err.Error()}
	}
	if failure != nil {
		next.Failure = &Failure{Cause: failure.Cause, Reason: truncateReason(failure.Reason), Since: a.StartedAt}
		if prev.Failure != nil {
			next.Failure.Since = prev.Failure.Since
		}
		return &next
	}

	next.Whole, next.Head, next.Group = a.Whole, a.Head, a.Group
	switch {
	case a.Whole:
		next.Parts = []Part{{Reading: a.Readings[0], ReadAt: a.StartedAt}}
		next.Progressed = true // it has no position to be seen moving
	case prev.Whole:
		next.advanceParts(nil, a)
	default:
		next.advanceParts(prev.Parts, a)
	}
	return &next
}

// otherSource reports whether two source ids are known to differ.
func otherSource(a, b string) bool { return a != b && a != "" && b != "" }

// Validate rejects too many parts, a part given twice, and any figure that is not a backlog.
func (a *Attempt) Validate() error {
	if len(a.Readings) > MaxParts {
		return fmt.Errorf("there are %s parts, and the limit is %s", FormatCount(int64(len(a.Readings))), FormatCount(MaxParts))
	}
	seen := make(map[string]bool, len(a.Readings))
	for i := range a.Readings {
		r := &a.Readings[i]
		if seen[r.ID] {
			return fmt.Errorf("part %q is given twice", r.ID)
		}
		seen[r.ID] = true
		if r.Error != "" || r.Abandoned {
			continue
		}
		if err := cmp.Or(r.Backlog.Validate(), r.Estimate.Validate()); err != nil {
			return fmt.Errorf("part %q: %w", r.ID, err)
		}
	}
	return nil
}

func (m *Measurement) advanceParts(before []Part, a Attempt) {
	notRead := make(map[string]*Part, len(before))
	for i := range before {
		notRead[before[i].ID] = &before[i]
	}
	m.Parts = make([]Part, 0, len(a.Readings))
	none, caughtUp := &Part{}, len(a.Readings) > 0
	for i := range a.Readings {
		r := &a.Readings[i]
		prev := cmp.Or(notRead[r.ID], none)
		delete(notRead, r.ID)
		caughtUp = caughtUp && (r.Abandoned || r.probablyEmpty())
		if r.Error != "" {
			part := prev.asMissing(r.ID, r.Error, a.StartedAt)
			if r.Cursor != nil {
				part.Cursor = r.Cursor
			}
			m.Parts = append(m.Parts, part)
			continue
		}
		if r.Epoch != prev.Epoch || r.Abandoned || prev.Abandoned {
			prev = none
		}
		m.Parts = append(m.Parts, prev.advance(r, a.StartedAt))
		if !r.Abandoned {
			m.record(prev, r, a.StartedAt)
		}
	}
	m.Progressed = m.Progressed || caughtUp

	for _, id := range a.Retired {
		delete(notRead, id)
	}
	for i := range before {
		if prev := &before[i]; notRead[prev.ID] != nil && !prev.Abandoned && prev.MissedListings+1 < RetireAfter {
			part := prev.asMissing(prev.ID, "no longer listed", a.StartedAt)
			part.MissedListings = prev.MissedListings + 1
			m.Parts = append(m.Parts, part)
		}
	}
}

// record notes what changed between two readings of a part.
func (a *Activity) record(prev *Part, r *Reading, at time.Time) {
	first := prev.ReadAt.IsZero()
	if r.Position == "" || !first && r.Position != prev.Position {
		a.Progressed = true
	}
	lost := prev.newLoss(r)
	if r.LostToRetention.known {
		a.LostTotal = a.LostTotal.saturatingPlus(Of(lost))
	}
	if lost > 0 && !first { // when an earlier loss happened is not known
		a.LastRetentionLoss = at
	}
	if prev.rewound(r) {
		a.LastRewind = at
	}
	if r.InRecords && r.Done.known && prev.Done.known {
		a.Consumed = a.Consumed.saturatingPlus(Of(max(0, r.Done.n-prev.Done.n-prev.LostToRetention.n)))
	}
	if r.InRecords && r.End.known && prev.End.known {
		a.Produced = a.Produced.saturatingPlus(Of(max(0, r.End.n-prev.End.n)))
	}
}

func (m *Measurement) countErrors(prev *Measurement, counter Count) {
	m.FetchErrorRate = nil
	if !counter.known {
		return
	}
	if m.Node == "" {
		counter = counter.Max(prev.ErrorCounter) // the poller's is stored, and only seems to fall when tasks race
	}
	added := counter.n - prev.ErrorCounter.n
	if added < 0 {
		added = counter.n // the node has restarted
	}
	m.ErrorCounter, m.FetchErrorTotal = counter, prev.FetchErrorTotal.saturatingPlus(Of(added))
	if elapsed := m.StartedAt.Sub(prev.StartedAt); prev.ErrorCounter.known && elapsed > 0 {
		m.FetchErrorRate = new(float64(added) / elapsed.Seconds())
	}
}

// Previous returns the last good reading of each part, with its latest cursor, for the source to go on from.
func (m *Measurement) Previous() map[string]*Reading {
	readings := make(map[string]*Reading, len(m.Parts))
	for i := range m.Parts {
		r := m.Parts[i].Reading
		r.Error = ""
		readings[r.ID] = &r
	}
	return readings
}

// StaleAt is when the measurement goes stale. A poll that takes longer than the interval
// counts as the interval, so that the cause of a slow failure stays visible until the next attempt ends.
func (m *Measurement) StaleAt(interval time.Duration) time.Time {
	return m.StartedAt.Add(m.Took + StaleIntervals*max(interval, m.Took))
}

// DropIfFutureDated returns m, which may be nil, unless it is IsFutureDated. The next measurement then starts afresh.
func (m *Measurement) DropIfFutureDated(now time.Time) *Measurement {
	if m == nil || IsFutureDated(m.StartedAt, now) {
		return nil
	}
	return m
}

// LeftWaiting reports whether data was waiting when the parts were last read.
func (m *Measurement) LeftWaiting(rules *Rules) bool {
	return m != nil && slices.ContainsFunc(m.Parts, func(p Part) bool {
		age, _ := p.age()
		return !p.Abandoned && rules.leftWaiting(p.Best(), age)
	})
}

// truncateReason limits the length of an error from another system.
func truncateReason(reason string) string {
	if len(reason) <= maxReason {
		return reason
	}
	return strings.ToValidUTF8(reason[:maxReason], "") + "…"
}
