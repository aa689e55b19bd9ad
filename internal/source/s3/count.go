package s3

import (
	"fmt"
	"strings"
	"time"

	"sourcebacklog/internal/backlog"
)

// objectCount counts a listing as it streams by.
type objectCount struct {
	*consumer
	waiting            amount
	delayed, ambiguous int64
	oldest, newest     time.Time
	// lastWritten is the time of the newest object that is not done: waiting, delayed or ambiguous.
	lastWritten time.Time
}

// add counts an object, and returns what it is to the consumer.
func (t *objectCount) add(o object) objectState {
	v := t.classify(o)
	if (v == waiting || v == delayed || v == ambiguous) && o.modified.After(t.lastWritten) {
		t.lastWritten = o.modified
	}
	switch v {
	case delayed:
		t.delayed++
	case ambiguous:
		t.ambiguous++
	case waiting:
		t.waiting = t.waiting.plus(amount{1, o.size})
		if t.waiting.objects == 1 || o.modified.Before(t.oldest) {
			t.oldest = o.modified
		}
		if o.modified.After(t.newest) {
			t.newest = o.modified
		}
	}
	return v
}

func (t *objectCount) reading(id string, l *listing) backlog.Reading {
	r := backlog.Reading{
		ID:            id,
		Backlog:       backlog.Backlog{Counts: t.waiting.counts(), Precision: backlog.Exact},
		Basis:         backlog.Counted,
		OldestWaiting: t.oldest,
		Position:      t.position,
		Consumer:      t.attachment,
		Note:          strings.Join(t.inexactReasons(l), "; "),
	}
	if t.MinAge > 0 {
		r.Delayed = backlog.Of(t.delayed)
	}
	if t.MaxAge > 0 && t.waiting.objects > 0 {
		r.RetentionSeconds = backlog.Of(int64(t.MaxAge.Seconds()))
	}
	switch {
	case r.Note != "":
		r.Backlog.Precision, r.AgePrecision = backlog.AtLeast, backlog.AtLeast // what was left out may be older
	case t.waiting.objects > 0:
		// In whatever order objects are taken, once the oldest that waits is newer than
		// all that waited at an earlier poll, those are all done. Only a whole count can tell.
		r.Done, r.End = backlog.Of(t.oldest.UnixMilli()), backlog.Of(t.newest.UnixMilli()+1)
	}
	return r
}

// inexactReasons gives each reason why the count is only a lower bound.
func (t *objectCount) inexactReasons(l *listing) (reasons []string) {
	switch keys := backlog.FormatCount(l.keys); {
	case l.complete():
	case l.overBudget || l.ended:
		reasons = append(reasons, "only "+keys+" keys were listed: raise pageBudget, or narrow the prefix")
	default:
		reasons = append(reasons, "time ran out after "+keys+" keys")
	}
	if t.ambiguous != 0 && t.ambiguous != t.unnamedDone {
		reasons = append(reasons, fmt.Sprintf("%s objects at the position's own time may or may not be done: %s",
			backlog.FormatCount(t.ambiguous), t.ambiguousAdvice))
	}
	if t.caveat != "" {
		reasons = append(reasons, t.caveat)
	}
	return reasons
}
