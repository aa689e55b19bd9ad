package alert_test

import (
	"slices"
	"testing"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
)

func TestEachTopicsTeamHearsItsOwnStory(t *testing.T) {
	f := newFleet(t, `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{match: {topic: "a|b"}, alarm: {records: 10}}]
notify:
  - {type: webhook, name: a, url: "env:A", match: {topic: a}}
  - {type: webhook, name: b, url: "env:B", match: {topic: b}}`)
	got := map[string][]string{}
	for _, step := range [][2]int64{{50, 0}, {50, 50}, {0, 50}, {50, 50}, {0, 0}} {
		readings := waiting(step[0], step[1]).readings
		readings[0].ID, readings[1].ID = "a/0", "b/0"
		for _, batch := range f.evaluate(attempts{"main.g": {readings: readings}}).Batches {
			for _, m := range batch.Messages {
				got[batch.Receiver.Name] = append(got[batch.Receiver.Name], m.Subject)
			}
			f.log.Record(batch, alert.Outcome{Delivered: batch.Messages})
		}
	}
	const onA, onB, over = "main.g is past its alarm threshold on topic a", "main.g is past its alarm threshold on topic b", "main.g is out of trouble"
	for receiver, want := range map[string][]string{
		"a":       {onA, over + " on topic a", onA, over},
		"b":       {onB, over},
		"default": {onA, onB, onA, over},
	} {
		if !slices.Equal(got[receiver], want) {
			t.Errorf("%s was sent %q, want %q", receiver, got[receiver], want)
		}
	}
}

func TestADeletedConsumerWhoseBacklogIsOnlyAnAgeIsAnAlert(t *testing.T) {
	f := newFleet(t, oneSource)
	behind := func(millis int64) attempt {
		return attempt{readings: []backlog.Reading{{
			ID: "mapping", Backlog: backlog.Backlog{Counts: backlog.Counts{Records: backlog.Of(0)}, Precision: backlog.AtLeast},
			MillisBehindLatest: backlog.Of(millis), OldestWaiting: f.now.Add(time.Minute - time.Duration(millis)*time.Millisecond),
		}}}
	}
	gone := attempt{failure: &backlog.Failure{Cause: backlog.NotFound, Reason: "the mapping was deleted"}}
	f.expect(1, attempts{"main.slow": behind(5 * 3600_000), "main.quick": behind(100)})
	f.expect(4, attempts{"main.slow": gone, "main.quick": gone}, "main.slow is UNKNOWN")
}
