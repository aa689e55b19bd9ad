package kafka

import (
	"math"
	"time"

	"sourcebacklog/internal/backlog"
)

const (
	// An age is found to within a second, or one part in toleranceDivisor.
	minToleranceMillis = 1000
	toleranceDivisor   = 50
	// Until a lookup lands before the record, each goes back by the pace of the later records. Where there are none,
	// or after maxExtrapolations, it goes backOffFactor times as far as the last.
	maxExtrapolations   = 4
	firstLookbackMillis = 8000
	backOffFactor       = 4
)

// indexEntry is an answer from the time index: a record that is later than every record before it.
type indexEntry struct{ offset, millis int64 }

// ageSearch narrows down the timestamp at one offset. An answer beyond the offset proves that the record is older than the
// time asked for. An answer below it shows that the record is no older than that one only if timestamps are in order.
type ageSearch struct {
	part   *groupPartition
	topic  *topicSearch
	offset int64
	now    int64
	// stuck and unread are the part's, as the search begins.
	stuck  bool
	unread int64

	// below and above are the nearest known records on each side. below.offset is -1 until there is one.
	below, above indexEntry
	// before is a time at or after the record's. It is now until bounded is set.
	before  int64
	bounded bool
	// found says that before is the record's own timestamp, and failed that the index has no more to say.
	found, failed bool

	lookups int
	// slow says that the last lookup did not halve the range, and inGap that it met no new record.
	slow, inGap bool
}

func newAgeSearch(gp *groupPartition, ts *topicSearch, now int64) *ageSearch {
	a := &ageSearch{
		part: gp, topic: ts, offset: gp.resumeAt(), now: now, stuck: gp.stuck(), unread: gp.count.unread(),
		below: indexEntry{offset: -1}, above: indexEntry{gp.log.high, now}, before: now,
	}
	// A consumer often stands at a commit marker, which may be days older than the next record.
	// A transaction's records and its own marker are close in time, so the next offset serves either way.
	if gp.log.topic.gaps&gapTransactions != 0 && a.offset+1 < gp.count.end {
		a.offset++
	}
	return a
}

// wanted reports whether there is an age to find. The search may be nil.
func (a *ageSearch) wanted() bool {
	return a != nil && !a.part.count.complete() && !a.part.mayBeOnlyMarker()
}

func (a *ageSearch) tolerance(millis int64) int64 {
	return max(minToleranceMillis, (a.now-millis)/toleranceDivisor)
}

// width is the range of times that is left, in tolerances.
func (a *ageSearch) width() float64 {
	if a.below.offset < 0 {
		return math.Inf(1)
	}
	return float64(a.before-a.below.millis) / float64(a.tolerance(a.before))
}

func (a *ageSearch) finished() bool { return a.found || a.failed || a.width() <= 1 }

func (a *ageSearch) noOlderThan(millis int64) bool {
	return millis != math.MaxInt64 && a.below.offset >= 0 && a.below.millis >= millis-a.tolerance(millis)
}

// blind reports whether an earlier record with a later timestamp hides this one from the index.
func (a *ageSearch) blind() bool {
	return !a.found && a.below.offset >= 0 && a.below.millis > a.before+maxDisorder.Milliseconds()
}

// contradicts reports whether the record's real timestamp is much older than one before it.
func (a *ageSearch) contradicts(millis int64) bool {
	return a.below.offset >= 0 && millis < a.below.millis-maxDisorder.Milliseconds()
}

// spacing is the mean time between records: those from below to above or, until there is a below, those after above.
func (a *ageSearch) spacing() float64 {
	if a.below.offset >= 0 {
		return float64(max(0, a.before-a.below.millis)) / float64(max(1, a.above.offset-a.below.offset))
	}
	return float64(a.now-a.before) / float64(max(1, a.part.log.high-a.above.offset))
}

// guess is the record's time if records came at an even pace.
func (a *ageSearch) guess() int64 {
	return a.before - int64(min(a.spacing()*float64(a.above.offset-a.offset), float64(a.before)))
}

// seemsOlderThan reports whether a lookup has given reason to think so.
func (a *ageSearch) seemsOlderThan(millis int64) bool {
	return (a.bounded || a.below.offset >= 0) && (a.before <= millis || a.guess() < millis-a.tolerance(millis))
}

// nextLookup chooses the time to ask for.
func (a *ageSearch) nextLookup() int64 {
	a.lookups++
	oldest, guess := a.topic.oldest, a.guess()
	guess -= max(a.tolerance(guess), int64(a.spacing())) / 2 // only a time between the record and the one before it finds it
	switch {
	case a.below.offset < 0 && a.offset == a.part.log.start:
		return 0
	case oldest != math.MaxInt64 && !a.stuck && (a.topic.leader == nil || a.lookups == 1 && a != a.topic.leader):
		return max(0, oldest-a.tolerance(oldest))
	case a.below.offset < 0 && a.above.offset < a.part.log.high && a.lookups <= maxExtrapolations:
		return max(0, guess)
	case a.below.offset < 0:
		lookback := max(firstLookbackMillis, backOffFactor*(a.now-a.before))
		if last := a.part.previous; a.lookups == 1 && last != nil && !last.OldestWaiting.IsZero() && !a.part.keepsPace() {
			lookback = max(lookback, a.now-last.OldestWaiting.UnixMilli()+minToleranceMillis)
		}
		return max(0, a.now-lookback)
	case a.below.offset == a.offset-1:
		guess = a.below.millis
	case a.slow:
		guess = a.below.millis + (a.before-a.below.millis)/2
	case a.inGap: // records come in bursts, and this one may be in the same burst as below
		guess = a.below.millis
	}
	tolerance := a.tolerance(a.before)
	return max(min(guess, a.before-tolerance), a.below.millis+min(tolerance, a.before-a.below.millis-1))
}

// learn takes in the answer to a lookup. Its offset is negative if no record is that late.
func (a *ageSearch) learn(asked int64, answer indexEntry, err error) {
	if a.found {
		return
	}
	width := a.before - a.below.millis
	a.inGap = false
	switch {
	case err != nil, answer.offset >= 0 && answer.millis < asked:
		a.failed = true
	case answer.offset == a.offset, asked == 0 && answer.offset > a.offset: // the second where compaction has removed it
		a.before, a.bounded, a.found = answer.millis, true, true
	case answer.offset >= 0 && answer.offset < a.offset:
		if answer.offset > a.below.offset {
			a.below = answer
		}
	case asked == 0:
		a.bounded, a.failed = false, true // its records have no timestamps
	default:
		a.before, a.bounded = min(a.before, asked-1), true
		a.inGap = answer.offset < 0 || answer.offset >= a.above.offset
		if !a.inGap {
			a.above = answer
		}
	}
	a.slow = a.before-a.below.millis > width/2
}

// needsFetch reports whether the record should be fetched, because the index may be wrong about an age that matters.
func (a *ageSearch) needsFetch() bool {
	if !a.wanted() {
		return false
	}
	gp := a.part
	switch {
	case gp.keepsPace() || a.found && gp.gapless():
		return false
	case a.failed || a.blind() || gp.log.topic.sample.unordered:
		return true
	}
	millis := a.estimate()
	return a.now-millis > farBehind.Milliseconds() && (!gp.gapless() || millis <= a.topic.oldest)
}

func (a *ageSearch) estimate() int64 {
	switch {
	case a.found || a.below.offset < 0:
		return a.before
	case a.finished() || !a.noOlderThan(a.topic.oldest):
		return a.guess()
	}
	return max(a.guess(), a.topic.oldest) // it was only shown to be no older than another partition
}

// result returns the timestamp of the record next in line, or the zero time.
func (a *ageSearch) result() (time.Time, backlog.Precision) {
	gapless := a.part.gapless() // otherwise the offset may hold a marker or nothing, and the next record may be later
	near := a.below.offset >= 0 && !a.blind() && (a.width() <= 1 || a.noOlderThan(a.topic.oldest))
	switch {
	case !a.wanted() || !a.bounded && a.below.offset < 0 || a.before <= 0:
		return time.Time{}, ""
	case a.found && gapless:
		return time.UnixMilli(a.before).UTC(), backlog.Exact
	case a.found, near && (!gapless || !a.part.log.topic.sample.unordered), !gapless && a.bounded:
		return time.UnixMilli(a.estimate()).UTC(), backlog.Estimated
	}
	return time.UnixMilli(a.before).UTC(), backlog.AtLeast
}
