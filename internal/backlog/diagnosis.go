package backlog

import (
	"fmt"
	"slices"
	"time"
)

// Code says why a consumer is behind.
type Code string

// The codes. A diagnosis has the first that fits.
const (
	CrashLoop         Code = "CRASH_LOOP"
	NoConsumers       Code = "NO_CONSUMERS"
	OpenTransaction   Code = "OPEN_TRANSACTION"
	StuckAll          Code = "STUCK_ALL"
	StuckMember       Code = "STUCK_MEMBER"
	StuckPartition    Code = "STUCK_PARTITION"
	Replay            Code = "REPLAY"
	FunctionThrottled Code = "FUNCTION_THROTTLED"
	FunctionFailing   Code = "FUNCTION_FAILING"
	HotPartition      Code = "HOT_PARTITION"
	SlowMember        Code = "SLOW_MEMBER"
	InputSurge        Code = "INPUT_SURGE"
	ConsumerSlowed    Code = "CONSUMER_SLOWED"
	Undersized        Code = "UNDERSIZED"
)

// Codes lists them in that order.
func Codes() []Code {
	return []Code{
		CrashLoop, NoConsumers, OpenTransaction, StuckAll, StuckMember, StuckPartition, Replay, FunctionThrottled, FunctionFailing,
		HotPartition, SlowMember, InputSurge, ConsumerSlowed, Undersized,
	}
}

// NeedsCapacity reports whether more members can help. With no diagnosis, they may.
func (c Code) NeedsCapacity() bool {
	return slices.Contains([]Code{"", Replay, InputSurge, ConsumerSlowed, Undersized}, c)
}

// Diagnosis is why a component is behind, and what to do. The zero Diagnosis says that the evidence does not suffice.
type Diagnosis struct {
	Code Code
	// Text gives the figures that show it.
	Text, Advice string
	// Part is the one that it is about, if it is about some and not all.
	Part string
}

// doctor finds the diagnosis of a consumer that is behind.
type doctor struct {
	*consumer
	s *Summary
	// before is the last diagnosis in this spell.
	before Code
	// in and out are its rates in this spell, where there have been enough polls to say.
	in, out  float64
	hasRates bool
}

// diagnose sets the diagnosis and the forecasts.
func (s *Summary) diagnose(c *consumer, prev *Summary) {
	if s.Failure != nil {
		return
	}
	d := &doctor{consumer: c, s: s, before: prev.Diagnosis.Code}
	d.measureRates()
	if isBehind := !s.Trend.Since.IsZero() && s.Status != Unknown; isBehind && !d.isBetweenRuns() {
		s.Diagnosis = d.diagnose()
	}
	s.SecondsToLoss = d.secondsToLoss()
	d.sizeGroup()
}

func (d *doctor) diagnose() Diagnosis {
	for _, find := range []func() Diagnosis{d.crashLoop, d.noConsumers, d.openTransaction, d.stuck, d.replay, d.reported} {
		if found := find(); found.Code != "" {
			return found
		}
	}
	// What follows compares rates, which mean little while a part may be stuck or missing.
	if !d.hasRates || worstPace(d.members) >= unproven || d.s.MissingCount > 0 {
		return Diagnosis{}
	}
	for _, find := range []func() Diagnosis{d.hotPartition, d.slowMember, d.inputSurge, d.consumerSlowed, d.undersized} {
		if found := find(); found.Code != "" {
			return found
		}
	}
	return Diagnosis{}
}

// isBetweenRuns reports whether this is a batch consumer whose next run is not yet late.
func (d *doctor) isBetweenRuns() bool {
	return d.rules.RunsEvery > 0 && !d.s.Status.Critical() && d.StillFor > 0 && d.StillFor <= d.rules.RunsEvery
}

// minRecordsForRates is how many must go by in those polls, or chance would decide how the rates compare.
const minRecordsForRates = 100

// measureRates leaves out the polls before this spell, and looks back over a few commits at most.
func (d *doctor) measureRates() {
	since := d.s.Trend.Since
	points := slices.DeleteFunc(d.s.measured(), func(p Point) bool { return since.IsZero() || p.At.Before(since) })
	if len(points) < minClearPolls || !d.s.Trend.ByFlow {
		return
	}
	polls := max(maxClearPolls, 2*int(d.cycle/d.rules.Interval))
	in := rateOver(points, polls, func(p Point) Count { return p.Produced })
	out := rateOver(points, polls, func(p Point) Count { return p.Consumed })
	if in != nil && out != nil && max(*in, *out)*float64(polls)*d.rules.Interval.Seconds() >= minRecordsForRates {
		d.in, d.out, d.hasRates = *in, *out, true
	}
}

func (d *doctor) where(keep func(*Member) bool) []*Member {
	kept := slices.DeleteFunc(slices.Clone(d.members), func(m *Member) bool { return !keep(m) })
	slices.SortFunc(kept, CompareMembers)
	return kept
}

func (d *doctor) crashLoop() Diagnosis {
	churn := d.Churn.Describe()
	if churn == "" || d.rules.RunsEvery > 0 || !d.Churn.isUnderWay(d.rules, d.s.MeasuredAt) || worstPace(d.members) == current {
		return Diagnosis{}
	}
	// A deploy also changes members, and may leave the consumer stuck or slow. But then the changes stop.
	behindSince := latest(d.s.MeasuredAt.Add(-time.Duration(d.s.AgeSeconds.n)*time.Second), d.Churn.Since)
	if !slices.ContainsFunc(d.members, func(m *Member) bool { return !m.awaitsFirstCommit() }) {
		behindSince = d.Churn.Since
	}
	keepsChanging := d.Churn.Last.Sub(behindSince) >= d.rules.StallAfter/3
	// A job that runs every few minutes also comes and goes, but it catches up each time.
	crawls := d.hasRates && d.out < d.in/3 && slices.ContainsFunc(d.members, func(m *Member) bool { return m.Part.StaysBacklogged })
	littleProgress := !d.isMoving() || crawls
	if !keepsChanging || !littleProgress && d.before != CrashLoop || d.hasRates && d.out >= d.in && d.isMoving() {
		return Diagnosis{}
	}
	progress := "nothing is committed"
	if d.hasRates && d.out > 0 {
		progress = d.describeRates()
	}
	return Diagnosis{
		Code: CrashLoop, Text: churn + ", and " + progress,
		Advice: "Read the consumer's log for why it restarts or leaves the group. More consumers will not help",
	}
}

// awaitsFirstCommit reports whether a part is expected to have a position, and has none yet.
// What waits there is known only from when it was first seen, so its age says little.
func (m *Member) awaitsFirstCommit() bool {
	p := m.Part
	return p != nil && p.InRecords && p.Position != "" && !p.Done.known
}

func (d *doctor) noConsumers() Diagnosis {
	waiting := d.where(func(m *Member) bool { return m.pace != current })
	switch {
	case len(waiting) == 0:
	case waiting[0].Part.Disabled:
		return Diagnosis{Code: NoConsumers, Text: "the consumer is disabled", Advice: "Enable it"}
	case d.group != nil && (d.group.Members > 0 || d.group.NeverJoins):
	case !slices.ContainsFunc(d.members, func(m *Member) bool { return m.Part.Consumer != Detached }):
		text := "it has no consumer"
		if !d.Churn.Last.IsZero() {
			text = "it has had no consumer since " + formatSecond(d.Churn.Last)
		}
		return Diagnosis{Code: NoConsumers, Text: text, Advice: "Start it"}
	}
	return Diagnosis{}
}

func (d *doctor) openTransaction() Diagnosis {
	held := d.where(func(m *Member) bool { return d.isHeld(m.Part) })
	// A consumer that is stuck for another reason has data waiting before the transaction.
	if len(held) == 0 || slices.ContainsFunc(d.members, d.isSurelyStuck) {
		return Diagnosis{}
	}
	p := held[0].Part
	text := fmt.Sprintf("a transaction has been open on %s for at least %s, and holds back %s",
		describeParts(held), FormatDuration(p.ReadAt.Sub(p.HeldSince)), FormatCount(d.s.HeldByTransaction.n))
	return Diagnosis{
		Code: OpenTransaction, Text: text, Part: p.ID,
		Advice: "Find the producer that holds it open, and restart that or abort the transaction. The consumer is not at fault",
	}
}

// isSurelyStuck waits for two commits to be missed or, where their cycle is not known, for half of stallAfter.
func (d *doctor) isSurelyStuck(m *Member) bool {
	wait := min(d.rules.StallAfter, max(2*m.Part.cycle(), 2*d.cycle, 3*d.rules.Interval))
	switch {
	case m.Part.CycleSure:
	case d.cycle > 0 && !d.cycleSure: // others have committed once, so its turn may be yet to come
		wait = d.rules.StallAfter
	default:
		wait = max(wait, d.rules.StallAfter/2)
	}
	return m.pace >= unproven && !m.Part.StuckSince.IsZero() && d.rules.lasted(m.Part.StuckSince, m.Part.ReadAt, wait)
}

func (d *doctor) stuck() Diagnosis {
	stuck := d.where(d.isSurelyStuck)
	mayBeCrashLoop := d.Churn.Changes > 1 && d.Churn.Changes < minChurn && d.Churn.Last.Equal(d.s.MeasuredAt) && d.rules.RunsEvery == 0
	if len(stuck) == 0 || mayBeCrashLoop || d.reported().Code != "" { // the source's own word says more
		return Diagnosis{}
	}
	worst := stuck[0]
	holder, unmoved := worst.holder(), FormatDuration(worst.Part.stuckFor())
	if !d.othersMove(worst) {
		return d.stuckAll(worst.Part)
	}
	if d.mayAllHaveStopped(worst) {
		return Diagnosis{}
	}
	held := d.where(func(m *Member) bool { return m.holder() == holder && m.Part.holder() == worst.Part.holder() })
	heldAndStuck := slices.DeleteFunc(slices.Clone(held), func(m *Member) bool { return m.pace != overdue })
	noneMoves := !slices.ContainsFunc(held, func(m *Member) bool { return m.pace != overdue && hasMovedSince(m, worst) })
	if holder != "" && len(heldAndStuck) > 1 && noneMoves {
		return Diagnosis{
			Code: StuckMember, Part: worst.ID,
			Text:   fmt.Sprintf("%s has moved none of its %d parts for %s, while other members move", holder, len(held), unmoved),
			Advice: "Read that member's log, and restart it. If its parts stick again, peek for a bad message",
		}
	}
	advice := "Peek at the next message there: the consumer may keep failing on it. More consumers will not help"
	if worst.awaitsFirstCommit() || worst.Part.Consumer == Detached && d.isUnattended(worst.Part) {
		advice = "The consumer may not be reading it. Check that it is subscribed or assigned, and restart it to find a new one"
	}
	text := fmt.Sprintf("%s not moved for %s, while other parts do", describeParts(stuck)+pick(len(stuck), " has", " have"), unmoved)
	return Diagnosis{Code: StuckPartition, Text: text, Advice: advice, Part: worst.ID}
}

func (d *doctor) stuckAll(worst *Part) Diagnosis {
	mayBeCrashLoop := d.Churn.Changes >= minChurn-1 && d.Churn.Last.Equal(d.s.MeasuredAt) && d.rules.RunsEvery == 0
	if mayBeCrashLoop {
		return Diagnosis{}
	}
	text := "no progress has been seen"
	if worst.InRecords {
		text = "nothing has been committed"
	}
	advice := "The consumer is down, hangs, or keeps failing on a message. Check that it runs, and read its log"
	if worst.Consumer == Attached {
		advice = "The consumer hangs, or keeps failing on a message. Read its log, and check what it writes to. More consumers will not help"
	}
	return Diagnosis{Code: StuckAll, Text: text + " for " + FormatDuration(worst.stuckFor()) + ", though data waits", Advice: advice}
}

// othersMove reports whether any part has moved well after this one stopped.
func (d *doctor) othersMove(stuck *Member) bool {
	if len(d.members) > 0 && d.members[0].Node != "" { // each node keeps its own time
		return slices.ContainsFunc(d.members, func(m *Member) bool { return m.pace <= backlogged && hasMovedSince(m, stuck) })
	}
	return d.cycle > 0 && d.StillFor < stuck.Part.stuckFor()-max(d.cycle, d.rules.Interval)/2 && d.StillFor < d.rules.StallAfter/2+d.cycle
}

// mayAllHaveStopped reports whether all that has moved since a part stopped may be the last commits of members that stopped with it.
// Such a commit falls short, and comes within one cycle.
func (d *doctor) mayAllHaveStopped(stuck *Member) bool {
	withinOneCycle := d.StillFor >= stuck.Part.stuckFor()-d.cycle-d.rules.Interval
	return withinOneCycle && slices.ContainsFunc(d.members, func(m *Member) bool {
		return m.pace == backlogged && !m.Part.StaysBacklogged
	})
}

// hasMovedSince reports whether a part has consumed something that arrived after another stopped.
func hasMovedSince(m, stuck *Member) bool {
	p, since := m.Part, stuck.Part.StuckSince
	if p.Waiting() {
		return p.Backlogged && p.StuckSince.After(since) || p.stuckFor() == 0 && p.Out.OrZero()*p.cycle().Seconds() > 1
	}
	return !p.InRecords || p.QuietSince.After(since)
}

func (d *doctor) replay() Diagnosis {
	rewoundInThisSpell := !d.s.LastRewind.IsZero() && !d.s.LastRewind.Before(d.s.Trend.Since)
	// A rebalance can take a commit back by a few records.
	isMuch := d.Replaying*4 > d.s.ItemCount.n || rewoundInThisSpell && !d.s.Trend.ByFlow && d.s.LastRewind.Equal(d.s.MeasuredAt)
	goesOn := d.before == Replay && (d.Replaying > 0 || d.s.Status != FallingBehind)
	if !isMuch && !goesOn {
		return Diagnosis{}
	}
	text := "its position went back at " + formatSecond(d.s.LastRewind)
	if d.Replaying > 0 {
		text += ", and " + FormatCount(d.Replaying) + " are still to be read again"
	}
	return Diagnosis{Code: Replay, Text: text, Advice: "If that was meant, let it finish. If not, find who moved it, and expect duplicates"}
}

// reported is the cause that the source itself gives.
func (d *doctor) reported() Diagnosis {
	for _, m := range d.where(func(m *Member) bool { return m.Part.Symptom != "" }) {
		advice := map[Code]string{
			FunctionThrottled: "Raise the function's reserved concurrency, or the account's limit",
			FunctionFailing:   "Read the function's log. What it fails on is retried until it succeeds, expires or is given up on",
		}
		return Diagnosis{Code: m.Part.Symptom, Text: m.Part.SymptomText, Advice: advice[m.Part.Symptom]}
	}
	return Diagnosis{}
}

// describeParts gives "orders/3" or "orders/3 and 2 more".
func describeParts(parts []*Member) string {
	if len(parts) == 1 {
		return parts[0].ID
	}
	return fmt.Sprintf("%s and %d more", parts[0].ID, len(parts)-1)
}

func pick(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
