// Package faults runs thousands of polls through the real steps while everything around them misbehaves.
package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sourcebacklog/internal/aggregate"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify"
	"sourcebacklog/internal/report"
	dynamofake "sourcebacklog/test/support/fake/dynamo"
	"sourcebacklog/test/support/harness"
)

const (
	seeds, rounds, faultyPolls = 8, 5, 45

	// The processor p reads one of two groups, as the configuration changes.
	configuration = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {groups: "found-.*"}}}
processors:
  - {id: p, source: main, group: %s}
  - {id: busy, source: main, group: busy}
  - {id: jet, pushed: true, nodes: [a, b]}
connectors: [{id: flow, processors: [p, busy]}]
stallAfter: 2m
rules: [{match: {source: main}, alarm: {records: 1500}}]
notify:
  - {type: webhook, name: all, url: "env:ALL"}
  - {type: webhook, name: team, url: "env:TEAM", match: {id: 'main\..*'}}`
)

func TestNoFaultMakesASummaryOrAMessageFalseAndAllConvergeAfterwards(t *testing.T) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			harness.Run(t, fmt.Sprintf(configuration, "one"), func(t *testing.T, r *harness.Harness) {
				s := simulate(r, seed, rounds)
				for _, fault := range []string{
					"throttled", "unprocessed", "reply lost", "killed", "raced", "task doubled", "task dropped", "task delayed", "task retried", "dead letter",
					"hint doubled", "hint dropped", "hint delayed", "redeployed", "old code ran", "outage", "broken part", "vanished",
					"receiver down", "cold start",
				} {
					if s.seen[fault] == 0 {
						t.Errorf("%q never happened", fault)
					}
				}
				if all := s.oracle.inboxes["all"]; len(all.senders) < 100 || len(all.ended) < 5 {
					t.Errorf("only %d messages were sent, on %v", len(all.senders), all.ended)
				}
			})
		})
	}
}

func TestASeedReplaysTheSameRun(t *testing.T) {
	var runs [2]string
	for i := range runs {
		harness.Run(t, fmt.Sprintf(configuration, "one"), func(_ *testing.T, r *harness.Harness) {
			s := simulate(r, 1, 2)
			runs[i] = fmt.Sprint(s.seen, r.DB.TakeMeter().Requests, r.Do("GET", "/processors", "").Body, slices.Sorted(maps.Keys(s.oracle.inboxes["all"].senders)))
		})
	}
	if runs[0] != runs[1] {
		t.Errorf("the runs differ:\n%s\n%s", runs[0], runs[1])
	}
}

// simulate runs rounds of faults and recovery. So that a seed replays, each step makes one request
// at a time, and the only races are those that are drawn.
func simulate(r *harness.Harness, seed uint64, rounds int) *simulation {
	s := &simulation{Harness: r, rng: rand.New(rand.NewPCG(seed, 0)), seen: map[string]int{}, oracle: newOracle(r)}
	r.Table.MaxRequests = 1
	s.deploy("one")
	r.Table.Jitter = func(limit time.Duration) time.Duration { return time.Duration(s.upTo(int(limit))) }
	for range rounds {
		s.runWithFaults()
		s.runWithoutFaults()
		s.settle()
	}
	return s
}

// deploy starts the steps afresh, with the oracle's receivers.
func (s *simulation) deploy(groupOfP string) {
	s.Deploy(fmt.Sprintf(configuration, groupOfP))
	deps := s.Aggregator.Deps
	deps.Topic, deps.Receivers = nil, inboxes{s.Recorder, s.oracle}
	s.Aggregator = aggregate.New(deps)
}

type inboxes struct {
	aggregate.Receivers
	oracle *oracle
}

func (i inboxes) Open(r *config.Receiver) notify.Notifier { return i.oracle.inboxes[r.Name] }

type deployment struct {
	reporter   *report.Reporter
	aggregator *aggregate.Aggregator
}

// simulation plays the schedule, the queue, the stream and the sources.
type simulation struct {
	*harness.Harness
	oracle *oracle
	old    deployment
	racing atomic.Bool

	mu    sync.Mutex
	rng   *rand.Rand
	seen  map[string]int
	tasks []message
	hints []string
}

// happens is true one time in n.
func (s *simulation) happens(what string, n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rng.IntN(n) > 0 {
		return false
	}
	s.seen[what]++
	return true
}

func (s *simulation) upTo(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rng.IntN(n)
}

// invocation is one run of a step. The oracle's own reads belong to none, and meet no faults.
type invocation struct {
	kill context.CancelFunc
	// failed says that it was killed, or returned an error.
	killed, failed bool
}

type invocationKey struct{}

func (s *simulation) injectFault(ctx context.Context, _ string) dynamofake.Fault {
	inv, ok := ctx.Value(invocationKey{}).(*invocation)
	switch {
	case !ok:
	case ctx.Value(doomedKey{}) == true:
		return dynamofake.Throttled
	case inv.killed || s.happens("killed", 60):
		inv.kill()
		inv.killed = true
		return dynamofake.Throttled // even a write that outlives its context is not made
	case s.happens("throttled", 40):
		return dynamofake.Throttled
	case s.happens("reply lost", 60):
		return dynamofake.ReplyLost
	case s.happens("unprocessed", 10):
		return dynamofake.Unprocessed
	case s.happens("raced", 8) && s.racing.CompareAndSwap(false, true):
		for range 3 { // other invocations run to their ends between two of this one's requests
			s.step()
		}
		s.racing.Store(false)
	}
	return dynamofake.None
}

// invoke runs one step as Lambda would: it may be killed, may still be the last deployment's code, and may have a new instance.
func (s *simulation) invoke(step func(context.Context, deployment) error) error {
	ctx, kill := context.WithCancel(s.T.Context())
	defer kill()
	code := deployment{s.Reporter, s.Aggregator}
	if s.old.reporter != code.reporter && s.happens("old code ran", 4) {
		code = s.old
	}
	if s.racing.Load() || s.happens("cold start", 10) {
		code.aggregator = aggregate.New(code.aggregator.Deps)
	}
	defer s.oracle.check()
	inv := &invocation{kill: kill}
	err := step(context.WithValue(ctx, invocationKey{}, inv), code)
	if inv.failed = err != nil || inv.killed; inv.killed && code.aggregator == s.Aggregator {
		s.Aggregator = aggregate.New(s.Aggregator.Deps)
	}
	return err
}

// deliver moves arrivals into a queue, some twice and some never, and takes out any of what is there.
func deliver[T any](s *simulation, what string, queue *[]T, arrived []T) (batch []T) {
	for _, event := range arrived {
		if !s.happens(what+" dropped", 10) {
			batch = append(batch, event)
		}
		if s.happens(what+" doubled", 5) {
			batch = append(batch, event)
		}
	}
	s.mu.Lock()
	all := slices.Concat(batch, *queue)
	*queue = nil
	s.rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	s.mu.Unlock()
	batch = nil
	for _, event := range all {
		if s.happens(what+" delayed", 3) {
			requeue(s, queue, event)
		} else {
			batch = append(batch, event)
		}
	}
	return batch
}

func requeue[T any](s *simulation, queue *[]T, events ...T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*queue = append(*queue, events...)
}

func (s *simulation) step() {
	switch s.upTo(5) {
	case 0, 1:
		s.runTasks()
	case 2, 3:
		hints := deliver(s, "hint", &s.hints, s.Hints())
		_ = s.invoke(func(ctx context.Context, d deployment) error {
			failed, err := d.aggregator.Refresh(ctx, hints)
			requeue(s, &s.hints, failed...)
			return err
		})
	default:
		_ = s.invoke(func(ctx context.Context, d deployment) error { return d.aggregator.Sweep(ctx) })
		s.oracle.noteOwed()
	}
}

func (s *simulation) runWithFaults() {
	s.DB.Before = s.injectFault
	s.oracle.record(moment{faulty: true})
	for range faultyPolls {
		s.old = deployment{s.Reporter, s.Aggregator}
		if s.happens("redeployed", 12) {
			s.deploy([]string{"one", "two"}[s.upTo(2)])
		}
		due := time.Now()
		for range s.upTo(3) { // the schedule fires never, once or twice
			_ = s.invoke(func(ctx context.Context, d deployment) error { return d.reporter.Plan(ctx, due, s.Recorder) })
		}
		for range 4 {
			s.change(true)
			if s.happens("asked", 4) {
				s.Do("POST", "/connectors/flow/backlog-requests", "")
			}
			s.step()
			time.Sleep(s.Config.Interval / 4)
		}
	}
}

// runWithoutFaults ends the faults. What was delayed is lost.
func (s *simulation) runWithoutFaults() {
	s.DB.Before, s.tasks, s.hints = nil, nil, nil
	s.Recorder.TakeTasks()
	for range 3 {
		s.change(false)
		s.Poll(1)
		s.oracle.check()
		s.oracle.noteOwed()
	}
	s.oracle.checkConverged()
}

// settle leaves two groups past the threshold and drains the rest, until all that is held back has been sent.
func (s *simulation) settle() {
	for range 8 {
		time.Sleep(time.Millisecond)
		for group, partitions := range s.oracle.groups {
			for _, p := range partitions {
				if p.Commit = p.End; group == "busy" || group == "found-2" {
					p.End += threshold
				}
			}
		}
		s.oracle.record(moment{})
		s.push(false)
		s.Poll(1)
		s.oracle.check()
	}
	for _, in := range s.oracle.inboxes {
		in.checkSettled("busy", "main.found-2")
	}
}

// change moves the sources on, and has the nodes push.
func (s *simulation) change(faulty bool) {
	time.Sleep(time.Millisecond) // so that no measurement shares its instant
	w := s.Cluster
	wasDown, now := w.Down != nil, moment{faulty: faulty}
	w.Down, w.ListErr = nil, nil
	if faulty && (wasDown && s.upTo(6) > 0 || s.happens("outage", 40)) {
		w.Down = harness.ErrRefused
	}
	if down := s.oracle.past[len(s.oracle.past)-1].receiverDown; faulty && down != "" && s.upTo(15) > 0 {
		now.receiverDown = down
	} else if faulty && s.happens("receiver down", 20) {
		now.receiverDown = []string{"all", "team"}[s.upTo(2)]
	}
	for _, group := range slices.Sorted(maps.Keys(s.oracle.groups)) {
		partitions := s.oracle.groups[group]
		if len(partitions) < 6 && s.happens("grown", 100) {
			partitions = append(partitions, &harness.Partition{})
			s.oracle.groups[group] = partitions
		}
		drain := group != "busy" && s.happens("drained", 3)
		for _, p := range partitions {
			p.Commit += int64(s.upTo(int(p.End-p.Commit) + 1))
			p.End, p.Broken = p.End+1+int64(s.upTo(1000)), ""
			if drain {
				p.Commit = p.End
			}
			if faulty && s.happens("broken part", 25) {
				p.Broken = "no leader"
			}
		}
		w.Groups[group], w.Unlisted[group] = partitions, false
		if faulty && s.happens("vanished", 25) {
			delete(w.Groups, group)
		} else if faulty && s.happens("partly listed", 25) {
			w.Unlisted[group], w.ListErr = true, errors.New("a broker did not answer")
		}
	}
	s.oracle.record(now)
	s.push(faulty)
}

func (s *simulation) push(faulty bool) {
	for _, node := range slices.Sorted(maps.Keys(nodeWeights())) {
		if !faulty || s.happens("pushed", 8) {
			s.oracle.pushes[node]++
			s.Do("PUT", "/processors/jet/nodes/"+node, fmt.Sprintf(`{"backlog":{"recordCount":%d,"precision":"EXACT"}}`, s.oracle.pushes[node]*nodeWeights()[node]))
		}
	}
	time.Sleep(time.Millisecond)
}
