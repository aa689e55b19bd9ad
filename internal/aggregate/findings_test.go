package aggregate_test

import (
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/test/support/harness"
)

const warnAndAlarm = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{warn: {records: 10}, alarm: {records: 100}}]
notify:
  - {type: pagerduty, routingKey: "env:KEY"}
  - {type: slack, url: "env:SLACK", repeat: 5m}
`

// keepBehind polls a group that keeps moving, with that many records waiting.
func keepBehind(r *harness.Harness, waiting int64, polls int) {
	if r.Cluster.Groups["g"] == nil {
		r.Cluster.Set("g", 0)
	}
	for range polls {
		p := r.Cluster.Groups["g"][0]
		p.End += 1000
		p.Commit = p.End - waiting
		r.Poll(1)
	}
}

func TestAPagerHearsOnlyWhileItIsCritical(t *testing.T) {
	harness.Run(t, warnAndAlarm, func(t *testing.T, r *harness.Harness) {
		for _, waiting := range []int64{50, 500, 50, 0} {
			keepBehind(r, waiting, 2)
		}
		all := expectMessages(t, r, "main.g is past its warning threshold", "main.g is past its alarm threshold", "main.g is out of trouble")
		if all[0].Severity != backlog.Warning || all[1].Severity != backlog.Critical {
			t.Errorf("the severities are %s and %s", all[0].Severity, all[1].Severity)
		}
		if end := expectAt(t, r, "pagerduty", "main.g is past its alarm threshold", "main.g is no longer critical")[1]; !end.Closes {
			t.Error("the page was not resolved")
		}
	})
}

func TestAReminderComesAtEachRepeatUnlessItIsMuted(t *testing.T) {
	harness.Run(t, warnAndAlarm, func(t *testing.T, r *harness.Harness) {
		const first = "main.g is past its alarm threshold"
		keepBehind(r, 500, 10)
		keepBehind(r, 700, 1)
		if m := expectAt(t, r, "slack", first, "Reminder: "+first, "Reminder: "+first)[2]; !m.Reminder || !strings.Contains(m.Cause, "700") {
			t.Errorf("the last reminder lacks its mark or the present figure: %+v", m)
		}
		expectAt(t, r, "pagerduty", first)
		r.Do("PUT", "/processors/main.g/mute", `{"until":"2000-01-02T00:00:00Z"}`)
		keepBehind(r, 500, 11)
		expectAt(t, r, "slack")
	})
}

func TestRaisingOrClearingAThresholdIsNoRecovery(t *testing.T) {
	for _, limit := range []string{"off", "1000"} {
		harness.Run(t, warnAndAlarm, func(t *testing.T, r *harness.Harness) {
			keepBehind(r, 500, 2)
			r.Deploy(strings.Replace(warnAndAlarm, "}}]", "}}, {match: {name: g}, alarm: {records: "+limit+"}}]", 1))
			keepBehind(r, 500, 2)
			if m := expectAt(t, r, "pagerduty", "main.g is past its alarm threshold", "main.g is no longer alerted on")[1]; m.State != alert.Retired {
				t.Errorf("records: %s ended it as %s", limit, m.State)
			}
			expectMessages(t, r, "main.g is past its alarm threshold") // the warning still holds its alert open
		})
	}
}

func TestAMistypedGroupDoesNotMakeOneMissedPollAnOutage(t *testing.T) {
	const yaml = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
processors: [{id: typo, source: main, group: odrers}]`
	harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("a", 0)
		r.Cluster.Set("b", 0)
		r.Poll(6)
		expectMessages(t, r, "typo is UNKNOWN")
		r.Cluster.Down = harness.ErrRefused
		r.Poll(1)
		r.Cluster.Down = nil
		r.Poll(4)
		expectMessages(t, r)

		r.Cluster.Down = harness.ErrRefused
		r.Poll(3)
		if m := expectMessages(t, r, "source main cannot be reached")[0]; m.ComponentCount != 3 {
			t.Errorf("the outage names %d components, want all 3:\n%s", m.ComponentCount, m.Text)
		}
	})
}

func TestAThresholdIsAnnouncedAfterThePollThatProvesItWithNoSweep(t *testing.T) {
	const yaml = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{alarm: {records: 10, for: 1m}}]`
	harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("g", 0)
		r.Poll(1)
		r.Cluster.Set("g", 50)
		var polledAt time.Time
		for poll, wait := range []time.Duration{time.Minute, time.Minute - 300*time.Millisecond} { // schedules are not exact
			time.Sleep(wait)
			polledAt = time.Now()
			r.Work(r.Plan())
			if hadNews := r.Announce(); hadNews != (poll == 1) {
				t.Fatalf("poll %d had news: %v", poll, hadNews)
			}
		}
		expectMessages(t, r, "main.g is past its alarm threshold")
		if took := time.Since(polledAt); took > 20*time.Second {
			t.Errorf("it was sent %s after the poll, in simulated time", took)
		}
		r.Sweep()
		expectMessages(t, r)
	})
}
