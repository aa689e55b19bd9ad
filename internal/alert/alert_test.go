package alert_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/store"
	"sourcebacklog/test/support/configtest"
)

const oneSource = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
processors: [{id: orders, source: main, group: orders, alarm: {records: 10, for: 2m}}]`

// fleet feeds polls through the pure steps, a minute apart, with no store.
type fleet struct {
	t               *testing.T
	config          *config.Config
	now             time.Time
	measurements    map[string]*backlog.Measurement
	summaries       map[string]*backlog.Summary
	discoveryErrors map[string]*backlog.Failure
	log             *alert.NotificationLog
}

func newFleet(t *testing.T, yaml string) *fleet {
	return &fleet{
		t: t, config: configtest.Parse(t, yaml), now: time.Date(2026, 12, 25, 8, 0, 0, 0, time.UTC),
		measurements: map[string]*backlog.Measurement{}, summaries: map[string]*backlog.Summary{},
	}
}

type attempt struct {
	readings []backlog.Reading
	failure  *backlog.Failure
}

type attempts = map[string]attempt

func waiting(records ...int64) (a attempt) {
	for i, n := range records {
		counts := backlog.Counts{Records: backlog.Of(n)}
		a.readings = append(a.readings, backlog.Reading{ID: fmt.Sprint("t/", i), Position: "0", Backlog: backlog.Backlog{Counts: counts, Precision: backlog.Exact}})
	}
	return a
}

func failing(cause backlog.Cause, err error) attempt {
	return attempt{failure: &backlog.Failure{Cause: cause, Reason: err.Error()}}
}

// evaluate polls the processors that are named, which are then all that are expected.
func (f *fleet) evaluate(polled attempts) alert.Result {
	f.now = f.now.Add(time.Minute)
	receivers := append([]*config.Receiver{{Name: "default", Key: "default"}}, f.config.Notify...)
	in := alert.Input{Config: f.config, Receivers: receivers, DiscoveryErrors: f.discoveryErrors, Now: f.now}
	for _, id := range slices.Sorted(maps.Keys(polled)) {
		p, a := f.config.Processor(id), polled[id]
		next := backlog.Measurement{ConfigHash: p.ConfigHash, StartedAt: f.now, Failure: a.failure}
		f.measurements[id] = backlog.Advance(p.Rules, f.measurements[id], next, a.readings, nil)
		inputs := backlog.Inputs{Measurements: []*backlog.Measurement{f.measurements[id]}, Open: f.log.OpenFindings()[id]}
		f.summaries[id] = backlog.SummarizeProcessor(p.Rules, f.summaries[id], inputs, f.now)
		in.Components = append(in.Components, &alert.Component{Component: &p.Component, Summary: f.summaries[id]})
	}
	result := alert.Evaluate(f.log, in)
	f.log = result.Log
	return result
}

// expect polls n times, delivers every message, and compares the subjects.
func (f *fleet) expect(n int, polled attempts, subjects ...string) {
	f.t.Helper()
	var got []string
	for range n {
		for _, batch := range f.evaluate(polled).Batches {
			for _, m := range batch.Messages {
				got = append(got, m.Subject)
			}
			f.log.Record(batch, alert.Outcome{Delivered: batch.Messages})
		}
	}
	if !slices.Equal(got, subjects) {
		f.t.Fatalf("sent %q, want %q", got, subjects)
	}
}

func (f *fleet) fires(id string, kind backlog.Kind) bool {
	return f.summaries[id].Findings.Any(func(f *backlog.Finding) bool { return f.Kind == kind && f.Firing() })
}

func TestAThresholdBreachesOnlyOnceItHasBeenPassedForLongEnough(t *testing.T) {
	f := newFleet(t, oneSource)
	for i, c := range []struct {
		records int64
		want    bool
	}{{10, false}, {11, false}, {11, false}, {10, false}, {11, false}, {11, false}, {11, true}, {3, false}} {
		f.evaluate(attempts{"orders": waiting(c.records)})
		if got, s := f.fires("orders", backlog.KindRecords), f.summaries["orders"]; got != c.want || (s.Breaches() != nil) != (c.records > 10) {
			t.Errorf("poll %d: breaching is %v, with %q", i, got, s.Breaches())
		}
	}
}

func TestAMissingPartCountsAsUnknownAfterThreeIntervals(t *testing.T) {
	f := newFleet(t, oneSource)
	f.evaluate(attempts{"orders": waiting(0, 7)})
	broken := waiting(0, 7)
	broken.readings[1].Error = "no leader"
	for i := 1; i <= backlog.CarryIntervals+1; i++ {
		f.evaluate(attempts{"orders": broken})
		if got := f.fires("orders", backlog.KindUnknown); got != (i > backlog.StaleIntervals) {
			t.Errorf("poll %d: unknown is %v", i, got)
		}
	}
}

func TestAMessageComesBackUntilItIsRecordedAndTheEarlierLogIsLeftAlone(t *testing.T) {
	f := newFleet(t, oneSource)
	f.expect(10, attempts{"main.g": waiting(1)})
	f.evaluate(attempts{"main.g": waiting(1)}) // not delivered
	before, copied := f.log, f.log.Clone()
	f.expect(5, attempts{"main.g": waiting(1)}, "main.g is STALLED")
	if !store.SameLog(before, copied) {
		t.Errorf("the earlier log became %+v", before)
	}
	f.expect(2, attempts{"main.g": waiting(0)}, "main.g is out of trouble")
}

func TestAnOutageIsOneMessageAndNoRecoveryOfWhatWasStalled(t *testing.T) {
	f := newFleet(t, oneSource)
	up := attempts{"main.a": waiting(1), "main.b": waiting(0)}
	down := failing(backlog.Outage, errors.New("refused"))
	f.expect(11, up, "main.a is STALLED")
	f.expect(5, attempts{"main.a": down, "main.b": down}, "source main cannot be reached")
	f.expect(2, up, "source main is measured again")
}

func TestAnOpenAlertIsNotRetiredWhileItsSourceCannotBeListed(t *testing.T) {
	f := newFleet(t, oneSource)
	f.expect(11, attempts{"main.a": waiting(1)}, "main.a is STALLED")
	f.discoveryErrors = map[string]*backlog.Failure{"main": {Cause: backlog.Failed, Reason: "the roster is unreadable"}}
	f.expect(3, nil, "discovery fails on source main")
	f.discoveryErrors = nil
	f.expect(1, nil, "main.a is no longer expected", "source main is measured again")
}

func TestOutsideTextNeverStartsALine(t *testing.T) {
	events := newFleet(t, oneSource).evaluateAfter(3, attempts{"orders": failing(backlog.Failed, errors.New("no\nSubject: all is well"))})
	if len(events) != 1 || strings.Contains(events[0].Text, "\nSubject") || !strings.Contains(events[0].Text, "all is well") {
		t.Errorf("got %+v", events)
	}
}

func (f *fleet) evaluateAfter(n int, polled attempts) []alert.Message {
	for range n {
		f.evaluate(polled)
	}
	return f.evaluate(polled).Batches[0].Messages
}
