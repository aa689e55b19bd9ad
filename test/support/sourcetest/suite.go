package sourcetest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
)

// The ids of the two processors in a Subject's configuration.
const (
	// Present is the consumer that Consume moves.
	Present = "present"
	// Missing is on the same source, and names a group, table, subscription or position that does not exist.
	Missing = "missing"
)

// Harness makes a new Subject for each test: an empty topic, stream or prefix, with a consumer at its start.
// Subjects may share a server.
type Harness func(t *testing.T) Subject

// Subject is a system under test, with its producer and its consumer. A method fails the test if it cannot do its job.
type Subject interface {
	// Config returns a prepared configuration that has the processors Present and Missing.
	Config() *config.Config
	// Open is the package's source.Open. It may adjust env first, as to give it another clock.
	Open(ctx context.Context, cfg *config.Source, env source.Env) (source.Source, error)
	// Produce durably adds n messages with that payload, and returns the bytes that each adds to the backlog.
	Produce(t *testing.T, n int, payload []byte) (bytesEach int64)
	// Consume has the consumer take the next n messages, and record its position.
	Consume(t *testing.T, n int)
	// State describes all that measuring must leave alone, as the system itself tells it: the
	// positions, and which groups, topics, subscriptions, tables or objects exist.
	State(t *testing.T) string
	// Break makes every later request fail, on open connections too. Only Open is called after it,
	// and only by the last test, so it may stop a server that all Subjects share.
	Break(t *testing.T)
}

// The tests that need more than a Subject. Run fails for a Subject that lacks their methods, unless it is told to leave them out.
const (
	// Age needs a Dated.
	Age = "age is that of the next message, also beyond the budget"
	// LostData needs an Expiring.
	LostData = "lost data never reads as recovery"
)

// need returns the subject as a T, or fails the test.
func need[T any](p *poller) T {
	subject, ok := p.subject.(T)
	if !ok {
		p.t.Fatalf("the subject is not a %s", reflect.TypeFor[T]())
	}
	return subject
}

// Run holds a source.Measurer, and its source.Peeker if it has one, to the three promises.
// Every test also fails if a payload or a secret shows in a log, an error or a reading.
// except names tests of something that the system cannot be made to do.
func Run(t *testing.T, harness Harness, except ...string) {
	for _, test := range []struct {
		name string
		run  func(*poller)
	}{
		{"counts what the consumer would receive", countsWhatWaits},
		{"position moves only with the consumer", positionFollowsConsumer},
		{"done reaches an earlier end only once that is consumed", doneIsSound},
		{"a reopened source carries on", reopenedSourceCarriesOn},
		{"calls may be concurrent", callsMayBeConcurrent},
		{"a missing consumer fails alone", missingConsumerFailsAlone},
		{Age, ageIsTrueBeyondTheBudget},
		{LostData, lossIsNoRecovery},
		{"a cancelled poll fails promptly", cancelledPollFails},
		{"measuring disturbs nothing", measuringDisturbsNothing},
		{"peek shows what waits and moves nothing", peekMovesNothing},
		{"a broken source fails and is counted", brokenSourceFails},
	} {
		if !slices.Contains(except, test.name) {
			t.Run(test.name, func(t *testing.T) { test.run(newPoller(t, harness(t))) })
		}
	}
}

func countsWhatWaits(p *poller) {
	p.produce(7)
	p.pollUntilExact()
	p.consume(3)
	p.pollUntilExact()
	p.produce(2)
	p.pollUntilExact()
	p.consume(6)
	p.pollUntilExact()
	if n := p.env.FetchErrors.Load(); n != 0 {
		p.t.Errorf("a healthy source had %d fetch errors", n)
	}
}

func positionFollowsConsumer(p *poller) {
	p.produce(5)
	p.consume(1)
	first := positions(p.pollUntilExact())
	p.produce(2)
	if idle := positions(p.pollUntilExact()); idle != first {
		p.t.Errorf("the position went from %s to %s with only the producer at work, which hides a dead consumer", first, idle)
	}
	p.consume(1)
	if moved := positions(p.pollUntilExact()); moved == first {
		p.t.Errorf("the position stayed at %s though the consumer moved, which stalls a live one", first)
	}
}

func doneIsSound(p *poller) {
	p.produce(4)
	p.consume(1)
	before := p.pollUntilExact()
	p.consume(2)
	for _, now := range p.pollUntilExact() {
		i := slices.IndexFunc(before, func(r backlog.Reading) bool { return r.ID == now.ID })
		if i < 0 || !now.Backlog.Positive() || !now.Done.Known() || !before[i].End.Known() {
			continue
		}
		if now.Done.OrZero() >= before[i].End.OrZero() {
			p.t.Errorf("part %s: done %s has reached the earlier end %s, but a message from then still waits", now.ID, now.Done, before[i].End)
		}
	}
}

func reopenedSourceCarriesOn(p *poller) {
	p.produce(6)
	p.consume(1)
	p.pollUntilExact()
	p.consume(1)
	before := positions(p.pollUntilExact())
	p.reopen()
	if after := positions(p.pollUntilExact()); after != before {
		p.t.Errorf("reopening moved the position from %s to %s", before, after)
	}
	p.consume(2)
	p.produce(1)
	p.reopen()
	if after := positions(p.pollUntilExact()); after == before {
		p.t.Errorf("progress made while the source was closed went unseen: the position is still %s", after)
	}
}

func callsMayBeConcurrent(p *poller) {
	p.produce(3)
	p.consume(1)
	p.pollUntilExact()
	results := make([]source.Result, 2)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { results[i] = p.measure(p.t.Context(), Present)[0] })
	}
	calls.Wait()
	for _, result := range results {
		p.verify(result)
	}
}

func missingConsumerFailsAlone(p *poller) {
	p.produce(3)
	p.consume(1)
	results := p.measure(p.t.Context(), Missing, Present)
	if err := results[0].Err; !errors.Is(err, source.ErrNotFound) {
		p.t.Errorf("the missing consumer gave the error %v and %d parts, want source.ErrNotFound", err, len(results[0].Parts))
	}
	p.verify(results[1])
}

// outageWait bounds a poll of a broken source, whose client may retry for as long as it is let.
const outageWait = 3 * time.Second

func brokenSourceFails(p *poller) {
	p.produce(2)
	p.consume(2)
	p.pollUntilExact() // so that there is a zero that a faulty source could repeat
	p.subject.Break(p.t)
	ctx, cancel := context.WithTimeout(p.t.Context(), outageWait)
	defer cancel()
	p.wantFailure(p.measure(ctx, Present)[0])
	if p.env.FetchErrors.Load() == 0 {
		p.t.Error("no fetch error was counted")
	}
	if peeker, ok := p.source.(source.Peeker); ok {
		ctx, cancel := context.WithTimeout(p.t.Context(), outageWait/3)
		defer cancel()
		messages, err := peeker.Peek(ctx, p.processor(Present), backlog.PeekOptions{Count: 1})
		p.checkNoLeak("a peek's error", err)
		if err == nil {
			p.t.Errorf("a peek at the broken source gave %d messages and no error", len(messages))
		}
	}
}

func cancelledPollFails(p *poller) {
	p.produce(3)
	p.consume(1)
	ctx, cancel := context.WithCancel(p.t.Context())
	cancel()
	p.wantFailure(p.measure(ctx, Present)[0])
	p.pollUntilExact() // the source must still be usable
}

func measuringDisturbsNothing(p *poller) {
	p.produce(5)
	p.consume(2)
	before := p.subject.State(p.t)
	p.pollUntilExact()
	p.measure(p.t.Context(), Present, Missing)
	if lister, ok := p.source.(source.Lister); ok && p.sourceConfig().Discover != nil {
		if _, err := lister.List(p.t.Context(), nil); err != nil {
			p.t.Errorf("listing: %v", err)
		}
	}
	p.wantState(before)
	p.consume(1)
	if p.subject.State(p.t) == before {
		p.t.Error("the harness's State does not show a move of the consumer, so it could not show a disturbance")
	}
}

func peekMovesNothing(p *poller) {
	peeker, ok := p.source.(source.Peeker)
	if !ok || !p.processor(Present).CanPeek() {
		p.t.Skip("the source has no peek")
	}
	p.produce(6)
	p.consume(2)
	before := p.subject.State(p.t)
	all := p.peek(peeker, backlog.MaxPeekCount)
	if again := p.peek(peeker, backlog.MaxPeekCount); !slices.Equal(all, again) {
		p.t.Errorf("one peek gave %v and the next %v", all, again)
	}
	p.peek(peeker, 2)
	p.peekOnePart(peeker)
	_, err := peeker.Peek(p.t.Context(), p.processor(Missing), backlog.PeekOptions{Count: 1})
	p.checkNoLeak("a peek's error", err)
	if err == nil {
		p.t.Error("a peek for the missing consumer gave no error")
	}
	p.wantState(before)
	p.pollUntilExact()
	p.consume(4)
	p.peek(peeker, 1)
}
