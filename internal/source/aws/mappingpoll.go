package aws

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/awsapi"
	"sourcebacklog/internal/source/cursor"
)

// The stretches that a query by the minute looks back over. There are only two, so that queries share calls.
const (
	recentWindow = 15 * time.Minute
	longWindow   = 3 * time.Hour
)

// mappingPoll is one poll of a function's mapping on a stream. No API gives its position, so that is worked out from
// the function's IteratorAge. The metric is silent while the function is not invoked, and the stream's writes then say what waits.
type mappingPoll struct {
	job
	*mapping
	// siblings are all of the function's mappings on streams, which its metric covers together.
	siblings mappings
	now      time.Time
	memory
	// lags, writes and check are nil where they are not asked for on this poll.
	lags, writes *awsapi.Query
	check        *awsapi.FunctionCheck
	// lastHour is the last with an invocation, where that had to be looked for.
	lastHour time.Time
	// metricsErr is why CloudWatch gave no answer.
	metricsErr error
	notes      []string
}

// memory is what is kept of a mapping between polls.
type memory struct {
	// askedAt is when the metrics were last read.
	askedAt time.Time
	// lag is the IteratorAge in the minute lagAt.
	lag   time.Duration
	lagAt time.Time
	// furthest is the latest time in the stream that the function has reached, and position the last that was progress.
	furthest, position time.Time
	// failedAt is the last poll at which the mapping's last result was a problem.
	failedAt time.Time
	// unreadSince is the first minute with writes that the function has not read. Of those, settled
	// came before countedTo, and unsettled in later minutes, which CloudWatch may still add to.
	unreadSince, countedTo time.Time
	settled, unsettled     int64
	// retention is the stream's, as of retentionAt.
	retention   time.Duration
	retentionAt time.Time
	// lookedBack says that the metrics have been read far enough back for a mapping that is in trouble.
	lookedBack bool
}

func (m *memory) fields(c *cursor.Codec) {
	c.Flags(&m.lookedBack)
	c.Time(&m.askedAt, &m.lagAt, &m.furthest, &m.position)
	c.Count((*int64)(&m.lag))
	c.Time(&m.countedTo, &m.unreadSince, &m.retentionAt, &m.failedAt)
	c.Count(&m.settled, &m.unsettled, (*int64)(&m.retention))
}

func (s *Source) measureMappings(ctx context.Context, jobs []job, list func() (*mappingSet, error)) {
	if len(jobs) == 0 {
		return
	}
	set, err := list()
	var all, asking []*mappingPoll
	for _, j := range jobs {
		switch found := set.byTarget[*j.spec]; {
		case err != nil:
			j.result.Err = err
		case found == nil:
			j.result.Err = fmt.Errorf("event source mapping %w: function %s has none on %s", source.ErrNotFound, j.spec.LambdaFunction, j.spec.Stream+j.spec.Table)
		default:
			mp := &mappingPoll{job: j, mapping: found.current(), siblings: set.byFunction[j.spec.LambdaFunction], now: s.env.Now().Truncate(time.Millisecond)}
			if last := j.Previous[mp.sourceName()]; last == nil || last.Epoch != mp.epoch() || !cursor.Decode(last.Cursor, cursor.Version1, mp.fields) {
				mp.memory = memory{}
			}
			if mp.failing() {
				mp.failedAt = mp.now
			}
			if all = append(all, mp); mp.due() {
				asking = append(asking, mp)
			}
		}
	}
	s.ask(ctx, asking, (*mappingPoll).lagQuery, (*mappingPoll).takeLags)
	s.ask(ctx, asking, (*mappingPoll).lastHourQuery, (*mappingPoll).takeLastHour)
	s.ask(ctx, asking, (*mappingPoll).lastMinuteQuery, (*mappingPoll).takeLags)
	s.ask(ctx, asking, (*mappingPoll).writesQuery, func(*mappingPoll) {})
	s.readRetentions(ctx, asking)
	parallel.Each(asking, awsapi.Concurrency, func(mp *mappingPoll) {
		if mp.metricsErr == nil {
			mp.takeWrites()
		}
		s.probe(ctx, mp)
		if mp.metricsErr == nil {
			mp.askedAt, mp.lookedBack = mp.now, mp.troubled()
		}
	})
	s.checkFunctions(ctx, asking)
	for _, mp := range all {
		switch {
		case mp.metricsErr == nil, mp.disabled() && !mp.unreadSince.IsZero():
			mp.result.Parts = append(mp.result.Parts, mp.reading())
		case mp.troubled():
			mp.result.Err = fmt.Errorf("%s, and what waits is not known: %w", mp.trouble(), mp.metricsErr)
		default:
			mp.result.Err = mp.metricsErr
		}
	}
}

// ask reads one metric for each poll that wants it, in batches.
func (s *Source) ask(ctx context.Context, polls []*mappingPoll, query func(*mappingPoll) *awsapi.Query, take func(*mappingPoll)) {
	var queries []*awsapi.Query
	var asked []*mappingPoll
	for _, mp := range polls {
		if mp.metricsErr != nil {
			continue
		}
		if q := query(mp); q != nil {
			queries, asked = append(queries, q), append(asked, mp)
		}
	}
	s.metrics.Read(ctx, queries)
	for i, mp := range asked {
		if mp.metricsErr = queries[i].Err; mp.metricsErr == nil {
			take(mp)
		}
	}
}

func (mp *mappingPoll) epoch() string {
	id := sdk.ToString(mp.UUID)
	return id[:min(len(id), 8)]
}

func (mp *mappingPoll) troubled() bool { return mp.disabled() || mp.failing() }

func (mp *mappingPoll) hasFailedLately() bool {
	return mp.now.Sub(mp.failedAt) < mp.Processor.Rules.StallAfter
}

func (mp *mappingPoll) due() bool {
	healthy := !mp.troubled() && mp.unreadSince.IsZero() && mp.lag < mp.usualLag()
	return mp.troubled() != mp.lookedBack || awsapi.Due(mp.Processor.Rules, mp.askedAt, mp.now, healthy, mp.lag)
}

// usualLag is more than a function that keeps pace is behind.
func (mp *mappingPoll) usualLag() time.Duration { return time.Minute + mp.batchingWindow() }

// since returns a span that reaches back to a time, by the minute unless that is long ago.
func (mp *mappingPoll) since(from time.Time) awsapi.Span {
	for _, window := range []time.Duration{recentWindow, longWindow} {
		if mp.now.Sub(from) <= window {
			return awsapi.Recent(mp.now, window)
		}
	}
	return awsapi.Hourly(mp.now, from)
}

func (mp *mappingPoll) lagsOver(span awsapi.Span) *awsapi.Query {
	mp.lags = &awsapi.Query{Namespace: "AWS/Lambda", Name: "IteratorAge", Dimensions: awsapi.FunctionDimensions(mp.function), Span: span}
	return mp.lags
}

func (mp *mappingPoll) lagQuery() *awsapi.Query {
	if mp.askedAt.IsZero() || mp.now.Sub(mp.askedAt) <= recentWindow-awsapi.MetricDelay {
		return mp.lagsOver(awsapi.Recent(mp.now, recentWindow))
	}
	return mp.lagsOver(awsapi.Recent(mp.now, longWindow))
}

// lastHourQuery looks far back, once, for a mapping that is in trouble and has no invocation on record.
func (mp *mappingPoll) lastHourQuery() *awsapi.Query {
	if !mp.troubled() || mp.lookedBack || !mp.lagAt.IsZero() {
		return nil
	}
	return mp.lagsOver(awsapi.Hourly(mp.now, time.Time{}))
}

func (mp *mappingPoll) takeLastHour() {
	for _, p := range mp.lags.Points {
		if mp.mayBeOwn(p) {
			mp.lastHour = p.At
		}
	}
}

func (mp *mappingPoll) lastMinuteQuery() *awsapi.Query {
	if mp.lastHour.IsZero() {
		return nil
	}
	return mp.lagsOver(awsapi.Span{From: mp.lastHour, To: mp.lastHour.Add(time.Hour), Period: time.Minute})
}

// mayBeOwn is false for a point that follows a mapping's being disabled, if the function has others.
func (mp *mappingPoll) mayBeOwn(p awsapi.Point) bool {
	return !mp.disabled() || mp.LastModified == nil || len(mp.siblings) == 1 || !p.At.After(*mp.LastModified)
}

// takeLags keeps the newest point.
func (mp *mappingPoll) takeLags() {
	before := mp.reached()
	var complete time.Time // where it had got to before the newest minute, which may not be over
	for _, p := range mp.lags.Points {
		if !p.At.Before(mp.lagAt) && mp.mayBeOwn(p) {
			if !mp.lagAt.IsZero() && p.At.After(mp.lagAt) {
				complete = mp.reached()
			}
			mp.lagAt, mp.lag = p.At, p.Duration(time.Millisecond)
		}
	}
	if !complete.IsZero() {
		mp.advance(complete.Truncate(time.Millisecond))
	}
	if !mp.reached().Equal(before) {
		mp.unreadSince, mp.countedTo, mp.settled, mp.unsettled = time.Time{}, time.Time{}, 0, 0
	}
}

// advance notes how far in the stream the function had got by the end of a minute. A batch that is retried shows the same
// record each time, but at another second of the minute. So where the mapping has failed lately, only a step of over a minute is progress.
func (mp *mappingPoll) advance(to time.Time) {
	var jitter time.Duration
	if mp.hasFailedLately() {
		jitter = time.Minute
	}
	switch step := to.Sub(mp.furthest); {
	case step > jitter && !mp.expiring(), step < -time.Hour: // the second is a replay
		mp.position, mp.furthest = to, to
	case step > 0:
		mp.furthest = to
	}
}

// expiring reports whether the function is so far behind that records are dropped, which moves it on with nothing processed.
func (mp *mappingPoll) expiring() bool {
	kept := mp.keptFor()
	return kept > 0 && mp.lag >= kept-min(awsapi.MetricDelay, kept/10)
}

// reached is about when the last record that the function was given was written, or else where the mapping began.
func (mp *mappingPoll) reached() time.Time {
	switch {
	case !mp.lagAt.IsZero():
		return mp.lagAt.Add(time.Minute - mp.lag)
	case mp.StartingPosition == types.EventSourcePositionLatest:
		return sdk.ToTime(mp.LastModified)
	}
	return sdk.ToTime(mp.StartingPositionTimestamp)
}

// reporting reports whether the function is being invoked, so that its own metric says how far behind it is.
func (mp *mappingPoll) reporting() bool {
	return !mp.disabled() && mp.now.Sub(mp.lagAt) <= awsapi.MetricDelay+time.Minute
}
