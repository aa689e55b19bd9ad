package aggregate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sourcebacklog/internal/aggregate"
	"sourcebacklog/internal/alert"
	dynamofake "sourcebacklog/test/support/fake/dynamo"
	"sourcebacklog/test/support/harness"
)

const teams = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}, other: {type: kafka, brokers: ["127.0.0.1:2"]}}
processors: [{id: elsewhere, pushed: true, labels: {team: data}, forgetAfter: 1000h}]
rules:
  - {match: {name: "pay.*"}, labels: {team: payments}}
  - {match: {name: "search.*"}, labels: {team: search}}
notify:
  - {type: webhook, name: payments, url: "env:A", match: {labels: {team: payments}}}
  - {type: webhook, name: search, url: "env:B", match: {labels: {team: search}}}
  - {type: webhook, name: data, url: "env:C", match: {labels: {team: data}}}`

// runTeams starts with a healthy group for each of two teams. The third team's processor is muted.
func runTeams(t *testing.T, test func(*testing.T, *harness.Harness)) {
	t.Helper()
	harness.Run(t, teams, func(t *testing.T, r *harness.Harness) {
		r.Do("PUT", "/processors/elsewhere/mute", `{"until":"2000-01-30T00:00:00Z"}`)
		r.Cluster.Set("pay", 0)
		r.Cluster.Set("search", 0)
		r.Poll(1)
		test(t, r)
	})
}

func expectAt(t *testing.T, r *harness.Harness, receiver string, subjects ...string) []alert.Message {
	t.Helper()
	return expectMessages(t, &harness.Harness{Recorder: r.Recorder.Receiver(receiver)}, subjects...)
}

func TestEachTeamHearsOnlyOfItsOwnAndOfAnOutageOnce(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("pay", 5)
		r.Poll(12)
		r.Cluster.Down = harness.ErrRefused
		r.Poll(6)
		r.Cluster.Down = nil
		r.Poll(1)
		const down, up = "source main cannot be reached", "source main is measured again"
		expectMessages(t, r, "main.pay is STALLED", down, up)
		expectAt(t, r, "payments", "main.pay is STALLED", down, up)
		if m := expectAt(t, r, "search", down, up)[0]; m.ComponentCount != 1 || strings.Contains(m.Text, "pay") {
			t.Errorf("search was sent %+v", m)
		}
		expectAt(t, r, "data")
	})
}

func TestAnAlertFollowsChangesToTheReceivers(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("pay", 5)
		r.Poll(12)
		expectAt(t, r, "payments", "main.pay is STALLED")
		r.Deploy(strings.NewReplacer("name: payments,", "name: renamed,", `"pay.*"}, labels: {team: payments}`, `"pay.*"}, labels: {team: search}`).Replace(teams))
		r.Poll(2)
		r.Cluster.Groups["pay"][0].Commit = 5
		r.Poll(1)
		expectAt(t, r, "renamed", "main.pay is out of trouble")
		expectAt(t, r, "search", "main.pay is STALLED", "main.pay is out of trouble")
	})
}

func TestAReceiverOfATopicHearsOnlyOfThatTopic(t *testing.T) {
	const yaml = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{match: {topic: t}, alarm: {records: 1}, runbook: "https://wiki.example.com/t"}]
notify: [{type: slack, name: t, url: "env:A", match: {topic: t}}, {type: slack, name: u, url: "env:B", match: {topic: u}}]`
	harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("g", 5)
		r.Poll(2)
		if m := expectAt(t, r, "t", "main.g is past its alarm threshold on topic t")[0]; m.Cause != "topic t: records 5 is above 1" || m.Runbook != "https://wiki.example.com/t" {
			t.Errorf("sent %+v", m)
		}
		expectAt(t, r, "u")
	})
}

func TestTroubleThatBeginsAndEndsWhileAReceiverIsDownIsSentWhenItIsBack(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		r.Recorder.Receiver("payments").NotifyErr = errors.New("it answered 503")
		p := r.Cluster.Groups["pay"][0]
		for range 7 {
			p.End++
			r.Poll(14)
			p.Commit = p.End
			r.Poll(1)
		}
		if m := swept(r); m["Heartbeat"] != 1 || m["ReceiversFailing"] != 1 {
			t.Errorf("published %v", m)
		}
		if scraped := r.Do("GET", "/metrics", "").Body.String(); !strings.Contains(scraped, `backlog_receiver_up{receiver="payments"} 0`) ||
			!strings.Contains(scraped, `backlog_receiver_waiting{receiver="payments"} 5`) || strings.Contains(scraped, `failures_total{receiver="payments"} 0`) {
			t.Errorf("scraped %s", scraped)
		}
		if sent := r.Recorder.TakeMessages(); len(sent) != 15 || sent[1].Subject != "receiver payments takes no messages" || sent[1].Cause != "it answered 503" {
			t.Errorf("the receiver of everything got %+v", sent)
		}
		r.Recorder.Receiver("payments").NotifyErr = nil
		r.Poll(3)
		late := expectAt(t, r, "payments", slices.Repeat([]string{"main.pay is STALLED", "main.pay is out of trouble"}, 5)...)
		if !strings.Contains(late[0].Text, "has since ended") {
			t.Errorf("the text is %q", late[0].Text)
		}
		expectMessages(t, r, "receiver payments takes messages again")
		expectAt(t, r, "search")
	})
}

type hanging struct{}

func (hanging) Notify(ctx context.Context, _ alert.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAReceiverThatHangsDelaysNoOtherNorTheHeartbeatNorTheNextSweep(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		deps := r.Aggregator.Deps
		deps.InBackground, deps.Topic = true, hanging{}
		r.Aggregator = aggregate.New(deps)
		defer r.Aggregator.Wait()
		r.Cluster.Set("pay", 5)
		began := time.Now()
		r.Poll(11)
		r.Cluster.Groups["pay"][0].Commit = 5
		r.Poll(1)
		if m := swept(r); m["Heartbeat"] != 1 || time.Since(began) != 12*time.Minute {
			t.Errorf("after %s it published %v", time.Since(began), m)
		}
		time.Sleep(time.Second)
		expectAt(t, r, "payments", "main.pay is STALLED", "main.pay is out of trouble")
	})
}

func failing(operations ...string) func(context.Context, string) dynamofake.Fault {
	return func(_ context.Context, operation string) dynamofake.Fault {
		return map[bool]dynamofake.Fault{true: dynamofake.Throttled}[slices.Contains(operations, operation)]
	}
}

const storeFails, storeWorks = "the store is failing, so other alerts may be late", "the store works again"

func TestAStoreThatFailsForAWhileIsOneMessageThatNamesIt(t *testing.T) {
	const polled = `{interval: 1s, sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}}`
	const pushed = `{interval: 1s, processors: [{id: jet, pushed: true}]}`
	for name, operations := range map[string][]string{"writes": {"PutItem", "BatchWriteItem"}, "all": {"PutItem", "BatchWriteItem", "Query", "BatchGetItem"}} {
		for _, yaml := range []string{polled, pushed} {
			t.Run(name, func(t *testing.T) {
				harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
					r.Cluster.Set("g", 0)
					seconds := func(n int) {
						for range n {
							time.Sleep(time.Second)
							_ = r.Aggregator.Sweep(t.Context()) // so that the first after the fault finds everything stale
							r.Do("PUT", "/processors/jet/nodes/a", `{"backlog":{"recordCount":0,"precision":"EXACT"}}`)
							_ = r.Reporter.Plan(t.Context(), time.Now(), r.Recorder)
							for _, task := range r.Recorder.TakeTasks() {
								_, _ = r.Reporter.Run(t.Context(), task)
							}
						}
					}
					seconds(3)
					r.DB.Before = failing(operations...)
					seconds(30)
					if m := expectMessages(t, r, storeFails)[0]; !strings.Contains(m.Cause, "throttled") {
						t.Errorf("the cause is %q", m.Cause)
					}
					r.DB.Before = nil
					seconds(40)
					expectMessages(t, r, storeWorks)
				})
			})
		}
	}
}

func TestAQueryThatFailsIsTheStoresFaultAndWakesATeamOnlyIfItLasts(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		for _, sweeps := range []int{1, 3} {
			for range sweeps {
				time.Sleep(time.Minute)
				r.Work(r.Plan())
				r.DB.Before = failing("Query")
				if r.Aggregator.Sweep(t.Context()) == nil {
					t.Error("the sweep hid the failure")
				}
				r.DB.Before = nil
			}
			r.Poll(4)
			expectMessages(t, r, storeFails, storeWorks)
			expectAt(t, r, "search", map[int][]string{3: {storeFails, storeWorks}}[sweeps]...)
		}
	})
}

func TestADeliveryThatCannotBeRecordedIsNotRepeatedByTheSameProcess(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		var sent atomic.Bool
		r.DB.Before = func(ctx context.Context, operation string) dynamofake.Fault {
			if sent.Load() {
				return failing("PutItem")(ctx, operation)
			}
			return dynamofake.None
		}
		deps := r.Aggregator.Deps
		deps.Topic = notifierFunc(func(m alert.Message) error {
			sent.Store(true)
			return r.Recorder.Notify(t.Context(), m)
		})
		r.Aggregator = aggregate.New(deps)
		r.Cluster.Set("pay", 5)
		r.Poll(10)
		time.Sleep(time.Minute)
		r.Work(r.Plan())
		if r.Aggregator.Sweep(t.Context()) == nil {
			t.Error("the sweep hid the failure")
		}
		r.DB.Before = nil
		r.Poll(3)
		expectMessages(t, r, "main.pay is STALLED")
	})
}

func TestBlipsOfOneIntervalWakeNobody(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		pay := r.Cluster.Groups["pay"]
		for _, blip := range []func(){
			func() { r.Cluster.Down = harness.ErrRefused }, func() { r.Cluster.ListErr = harness.ErrRefused }, func() { pay[0].Broken = "no leader" },
		} {
			for range 10 {
				blip()
				r.Poll(1)
				r.Cluster.Down, r.Cluster.ListErr, pay[0].Broken = nil, nil, ""
				r.Poll(1)
			}
		}
		expectMessages(t, r)
	})
}

func TestASlowConsumerNearBothLimitsIsOneMessageUntilItGetsWorse(t *testing.T) {
	harness.Run(t, strings.Replace(fleet, "bytes: 100000, for: 2m}", "records: 100}, stallAfter: 3m", 1), func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("orders", 84)
		p := r.Cluster.Groups["orders"][0]
		statuses := map[string]bool{}
		for poll := range 60 { // it swings across its threshold, and commits just too seldom
			if p.End += 4; poll%5 == 4 {
				p.Commit += 20
			}
			r.Poll(1)
			s := r.Summary("orders")
			statuses[fmt.Sprint(s.Status == "STALLED", s.Breaches != nil)] = true
		}
		if expectMessages(t, r, "orders is STALLED"); len(statuses) < 2 {
			t.Errorf("it was only ever %v", statuses)
		}
		p.Detached = true
		r.Poll(5)
		expectMessages(t, r, "orders is STOPPED")
		p.Detached = false
		r.Poll(2)
		expectMessages(t, r)
		for range 6 { // it now commits often, and stays just within its threshold
			p.End, p.Commit = p.End+10, p.End-80
			r.Poll(1)
		}
		expectMessages(t, r, "orders is out of trouble")
	})
}

func TestShortLivedGroupsThatLeaveDataAreGroupedOrSilentIfDormant(t *testing.T) {
	const yaml = `{stallAfter: 4m, sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {alertDormant: false, forgetAfter: 29m}}}}`
	for dormant, most := range map[bool]int{false: 3, true: 0} {
		harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
			tally := func(state string) {
				sent, components := r.Recorder.TakeMessages(), 0
				for _, m := range sent {
					if m.State == state {
						components += m.ComponentCount
					}
				}
				if len(sent) > most || !dormant && components != 92 {
					t.Errorf("dormant %v: %d messages, with %d components %s", dormant, len(sent), components, state)
				}
			}
			for i := range 92 / 4 { // too few at a time for a sweep to group them
				clear(r.Cluster.Groups)
				for j := range 4 {
					r.Cluster.Groups[fmt.Sprint("job-", i, "-", j)] = []*harness.Partition{{End: 7, Detached: dormant}}
				}
				r.Poll(1)
			}
			clear(r.Cluster.Groups)
			r.Poll(6)
			tally(alert.InTrouble)
			if !dormant {
				r.Poll(40)
				tally(alert.Retired)
			}
		})
	}
}
