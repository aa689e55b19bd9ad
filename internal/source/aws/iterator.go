package aws

import (
	"context"
	"fmt"
	"strings"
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

// iterator is one poll of a function's mapping on a stream. No API gives its position, so that is worked out from
// the function's IteratorAge. The metric is silent while the function is not invoked, and the stream's writes then say what waits.
type iterator struct {
	job
	*mapping
	// siblings are all of the function's mappings on streams, which its metric covers together.
	siblings mappings
	now      time.Time
	memory
	// lags and writes are nil where they are not asked for on this poll.
	lags, writes *awsapi.Query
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
	var all, asking []*iterator
	for _, j := range jobs {
		switch found := set.byTarget[*j.spec]; {
		case err != nil:
			j.result.Err = err
		case found == nil:
			j.result.Err = fmt.Errorf("event source mapping %w: function %s has none on %s", source.ErrNotFound, j.spec.LambdaFunction, j.spec.Stream+j.spec.Table)
		default:
			it := &iterator{job: j, mapping: found.current(), siblings: set.byFunction[j.spec.LambdaFunction], now: s.env.Now().Truncate(time.Millisecond)}
			if last := j.Previous[it.sourceName()]; last == nil || last.Epoch != it.epoch() || !cursor.Decode(last.Cursor, cursor.Version1, it.fields) {
				it.memory = memory{}
			}
			if it.failing() {
				it.failedAt = it.now
			}
			if all = append(all, it); it.due() {
				asking = append(asking, it)
			}
		}
	}
	s.ask(ctx, asking, (*iterator).lagQuery, (*iterator).takeLags)
	s.ask(ctx, asking, (*iterator).lastHourQuery, (*iterator).takeLastHour)
	s.ask(ctx, asking, (*iterator).lastMinuteQuery, (*iterator).takeLags)
	s.ask(ctx, asking, (*iterator).writesQuery, func(*iterator) {})
	s.readRetentions(ctx, asking)
	parallel.Each(asking, awsapi.Concurrency, func(it *iterator) {
		if it.metricsErr == nil {
			it.takeWrites()
		}
		s.probe(ctx, it)
		if it.metricsErr == nil {
			it.askedAt, it.lookedBack = it.now, it.troubled()
		}
	})
	for _, it := range all {
		switch {
		case it.metricsErr == nil, it.disabled() && !it.unreadSince.IsZero():
			it.result.Parts = append(it.result.Parts, it.reading())
		case it.troubled():
			it.result.Err = fmt.Errorf("%s, and what waits is not known: %w", it.trouble(), it.metricsErr)
		default:
			it.result.Err = it.metricsErr
		}
	}
}

// ask reads one metric for each iterator that wants it, in batches.
func (s *Source) ask(ctx context.Context, iterators []*iterator, query func(*iterator) *awsapi.Query, take func(*iterator)) {
	var queries []*awsapi.Query
	var asked []*iterator
	for _, it := range iterators {
		if it.metricsErr != nil {
			continue
		}
		if q := query(it); q != nil {
			queries, asked = append(queries, q), append(asked, it)
		}
	}
	s.metrics.Read(ctx, queries)
	for i, it := range asked {
		if it.metricsErr = queries[i].Err; it.metricsErr == nil {
			take(it)
		}
	}
}

func (it *iterator) epoch() string {
	id := sdk.ToString(it.UUID)
	return id[:min(len(id), 8)]
}

func (it *iterator) troubled() bool { return it.disabled() || it.failing() }

func (it *iterator) due() bool {
	healthy := !it.troubled() && it.unreadSince.IsZero() && it.lag < it.usualLag()
	return it.troubled() != it.lookedBack || awsapi.Due(it.Processor.Rules, it.askedAt, it.now, healthy, it.lag)
}

// usualLag is more than a function that keeps pace is behind.
func (it *iterator) usualLag() time.Duration {
	return time.Minute + time.Duration(sdk.ToInt32(it.MaximumBatchingWindowInSeconds))*time.Second
}

// since returns a span that reaches back to a time, by the minute unless that is long ago.
func (it *iterator) since(from time.Time) awsapi.Span {
	for _, window := range []time.Duration{recentWindow, longWindow} {
		if it.now.Sub(from) <= window {
			return awsapi.Recent(it.now, window)
		}
	}
	return awsapi.Hourly(it.now, from)
}

func (it *iterator) lagsOver(span awsapi.Span) *awsapi.Query {
	name, alias, _ := strings.Cut(it.function, ":")
	it.lags = &awsapi.Query{Namespace: "AWS/Lambda", Name: "IteratorAge", Dimensions: map[string]string{"FunctionName": name}, Span: span}
	if alias != "" {
		it.lags.Dimensions["Resource"] = it.function
	}
	return it.lags
}

func (it *iterator) lagQuery() *awsapi.Query {
	if it.askedAt.IsZero() || it.now.Sub(it.askedAt) <= recentWindow-awsapi.MetricDelay {
		return it.lagsOver(awsapi.Recent(it.now, recentWindow))
	}
	return it.lagsOver(awsapi.Recent(it.now, longWindow))
}

// lastHourQuery looks far back, once, for a mapping that is in trouble and has no invocation on record.
func (it *iterator) lastHourQuery() *awsapi.Query {
	if !it.troubled() || it.lookedBack || !it.lagAt.IsZero() {
		return nil
	}
	return it.lagsOver(awsapi.Hourly(it.now, time.Time{}))
}

func (it *iterator) takeLastHour() {
	for _, p := range it.lags.Points {
		if it.mayBeOwn(p) {
			it.lastHour = p.At
		}
	}
}

func (it *iterator) lastMinuteQuery() *awsapi.Query {
	if it.lastHour.IsZero() {
		return nil
	}
	return it.lagsOver(awsapi.Span{From: it.lastHour, To: it.lastHour.Add(time.Hour), Period: time.Minute})
}

// mayBeOwn is false for a point that follows a mapping's being disabled, if the function has others.
func (it *iterator) mayBeOwn(p awsapi.Point) bool {
	return !it.disabled() || it.LastModified == nil || len(it.siblings) == 1 || !p.At.After(*it.LastModified)
}

// takeLags keeps the newest point.
func (it *iterator) takeLags() {
	before := it.reached()
	var complete time.Time // where it had got to before the newest minute, which may not be over
	for _, p := range it.lags.Points {
		if !p.At.Before(it.lagAt) && it.mayBeOwn(p) {
			if !it.lagAt.IsZero() && p.At.After(it.lagAt) {
				complete = it.reached()
			}
			it.lagAt, it.lag = p.At, p.Duration(time.Millisecond)
		}
	}
	if !complete.IsZero() {
		it.advance(complete.Truncate(time.Millisecond))
	}
	if !it.reached().Equal(before) {
		it.unreadSince, it.countedTo, it.settled, it.unsettled = time.Time{}, time.Time{}, 0, 0
	}
}

// advance notes how far in the stream the function had got by the end of a minute. A batch that is retried shows the same
// record each time, but at another second of the minute. So where the mapping has failed lately, only a step of over a minute is progress.
func (it *iterator) advance(to time.Time) {
	var jitter time.Duration
	if it.now.Sub(it.failedAt) < it.Processor.Rules.StallAfter {
		jitter = time.Minute
	}
	switch step := to.Sub(it.furthest); {
	case step > jitter && !it.expiring(), step < -time.Hour: // the second is a replay
		it.position, it.furthest = to, to
	case step > 0:
		it.furthest = to
	}
}

// expiring reports whether the function is so far behind that records are dropped, which moves it on with nothing processed.
func (it *iterator) expiring() bool {
	kept := it.keptFor()
	return kept > 0 && it.lag >= kept-min(awsapi.MetricDelay, kept/10)
}

// reached is about when the last record that the function was given was written, or else where the mapping began.
func (it *iterator) reached() time.Time {
	switch {
	case !it.lagAt.IsZero():
		return it.lagAt.Add(time.Minute - it.lag)
	case it.StartingPosition == types.EventSourcePositionLatest:
		return sdk.ToTime(it.LastModified)
	}
	return sdk.ToTime(it.StartingPositionTimestamp)
}

// reporting reports whether the function is being invoked, so that its own metric says how far behind it is.
func (it *iterator) reporting() bool {
	return !it.disabled() && it.now.Sub(it.lagAt) <= awsapi.MetricDelay+time.Minute
}
