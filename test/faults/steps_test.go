package faults

import (
	"context"
	"math/rand/v2"
	"slices"

	"sourcebacklog/internal/aggregate"
	dynamofake "sourcebacklog/test/support/fake/dynamo"
)

// reseed starts a new run of draws, so that a seed's world stays the same when the service makes more or fewer requests.
func (s *simulation) reseed() {
	s.draws++
	s.rng = rand.New(rand.NewPCG(s.seed, s.draws))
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
	// rival is what races it while nothing fails.
	rival func()
}

type invocationKey struct{}

func (s *simulation) injectFault(ctx context.Context, _ string) dynamofake.Fault {
	inv, ok := ctx.Value(invocationKey{}).(*invocation)
	switch {
	case !ok:
	case !s.oracle.past.now().faulty:
		if _, hasDeadline := ctx.Deadline(); !hasDeadline { // an announcement takes long enough to make it fail
			s.race(inv.rival, 4)
		}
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
	default:
		s.race(s.threeSteps, 8)
	}
	return dynamofake.None
}

// race, one time in n, runs other invocations to their ends between two of this one's requests.
func (s *simulation) race(rival func(), n int) {
	if s.happens("raced", n) && s.racing.CompareAndSwap(false, true) {
		rival()
		s.racing.Store(false)
	}
}

func (s *simulation) threeSteps() {
	for range 3 {
		s.step()
	}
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
	defer s.summaries.check()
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

// step runs any one of the steps.
func (s *simulation) step() {
	switch s.upTo(11) {
	case 0, 1, 2, 3:
		s.runTasks()
	case 4, 5, 6, 7:
		hints := deliver(s, "hint", &s.hints, s.Hints())
		_ = s.invoke(func(ctx context.Context, d deployment) error {
			failed, err := d.aggregator.Refresh(ctx, hints)
			requeue(s, &s.hints, failed...)
			return err
		})
	case 8:
		s.happens("announced", 1)
		_ = s.invoke(func(ctx context.Context, d deployment) error { return d.aggregator.Announce(ctx) })
	default:
		_ = s.invoke(func(ctx context.Context, d deployment) error { return d.aggregator.Sweep(ctx) })
	}
}

// poll runs each step in turn, and none fails. An announcement may come first, or race a sweep of another instance.
func (s *simulation) poll() {
	s.Work(s.Plan())
	other := aggregate.New(s.Aggregator.Deps)
	racing := func(rival func(context.Context) error) context.Context {
		return context.WithValue(s.T.Context(), invocationKey{}, &invocation{rival: func() { s.Must(rival(s.T.Context())) }})
	}
	switch {
	case s.happens("sweep raced an announcement", 10):
		s.Must(s.Aggregator.Announce(racing(other.Sweep)))
	case s.happens("announcement raced a sweep", 10):
		s.Must(s.Aggregator.Sweep(racing(other.Announce)))
	case s.happens("announced", 4):
		s.Announce()
	}
	s.Sweep()
	s.summaries.check()
	s.oracle.checkPoll()
}
