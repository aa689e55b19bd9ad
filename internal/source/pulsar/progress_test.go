package pulsar

import (
	"net/http"
	"testing"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/source/cursor"
	fake "sourcebacklog/test/support/fake/pulsar"
)

func TestOnlyAConsumersWorkMovesThePosition(t *testing.T) {
	for name, test := range map[string]struct {
		act  func(*fixture)
		want bool
	}{
		"acknowledging":                   {func(r *fixture) { r.Consume("t", "s", 0, 4) }, true},
		"acknowledging beyond a hole":     {func(r *fixture) { r.Consume("t", "s", 1, 4) }, true},
		"acknowledging within a batch":    {func(r *fixture) { r.Consume("t", "s", 0, 1) }, true},
		"acknowledging, and then leaving": {func(r *fixture) { r.Consume("t", "s", 0, 3); r.Detach("t", "s") }, true},
		"acknowledging while some expire": {func(r *fixture) { r.Expire("t", "s", 2); r.Consume("t", "s", 0, 4) }, true},
		"publishing":                      {func(r *fixture) { r.Publish("t", batches(1, 1)...) }, false},
		"expiry":                          {func(r *fixture) { r.Expire("t", "s", 2) }, false},
		"expiry as the consumer leaves":   {func(r *fixture) { r.Expire("t", "s", 2); r.Detach("t", "s") }, false},
		"a reload":                        {func(r *fixture) { r.Reload("t") }, false},
		"eviction":                        {func(r *fixture) { r.Expire("t", "s", 2); r.setStats(nil, object{"totalMsgExpired": 0}) }, false},
		"acknowledging what comes back":   {func(r *fixture) { r.setStats(nil, object{"lastAckedTimestamp": 1 << 50, "msgOutCounter": 99}) }, false},
	} {
		r := newFixture(t)
		r.Publish("t", batches(10, 4)...)
		r.Consume("t", "s", 0, 1)
		before := r.poll()
		test.act(r)
		after := r.poll()
		if (after.Position != before.Position) != test.want || !test.want && after.Done != before.Done {
			t.Errorf("%s: went from %q (done %s) to %q (done %s)", name, before.Position, before.Done, after.Position, after.Done)
		}
	}
}

func TestLossAddsUpUntilTheConsumerIsBack(t *testing.T) {
	r := newFixture(t)
	r.Publish("t", batches(5, 1)...)
	r.poll()
	r.Expire("t", "s", 2)
	r.poll()
	r.Reload("t")
	r.poll()
	r.Expire("t", "s", 3)
	if got := r.poll(); got.LostToRetention != backlog.Of(5) || got.Done == got.End {
		t.Errorf("with everything expired, got %+v", got)
	}
	r.Consume("t", "s", 0, 0)
	if got := r.poll(); got.LostToRetention.Known() {
		t.Errorf("with the consumer back, got %+v", got)
	}
}

func TestARewindTakesDoneBack(t *testing.T) {
	r := newFixture(t)
	r.Publish("t", batches(5, 1)...)
	r.Consume("t", "s", 0, 5)
	before := r.poll()
	r.Rewind("t", "s")
	if after := r.poll(); before.Done != before.End || after.Done.OrZero() != before.End.OrZero()-5 || after.Position == before.Position {
		t.Errorf("went from %+v to %+v", before, after)
	}
}

func TestAnUnreadableCursorIsNoMemory(t *testing.T) {
	m := memory{known: true, mark: position{7, -1}, batchAcks: unbounded, scan: scanTotals{through: position{9, 4}, entries: 3, flags: filters}, noHeadersUntil: 1}
	data := m.encode()
	if got := decodeMemory(data); got != m {
		t.Errorf("got %+v back from %+v", got, m)
	}
	for _, bad := range [][]byte{nil, {cursor.Version + 1, 2}, {cursor.Version, 0x80}, {cursor.Version, 9}, append(data, 2), {2, 2}, {1, 0x80}, {1, 9}, {cursor.Version, 1, 9}} {
		if got := decodeMemory(bad); got.known {
			t.Errorf("%x gave %+v", bad, got)
		}
	}
}

func TestEvictionIsLoss(t *testing.T) {
	for name, c := range map[string]struct {
		setUp func(*fixture)
		want  backlog.Count
	}{
		"under a quota":                 {func(r *fixture) { r.Quota = fake.Quota{Bytes: 40, Policy: eviction} }, backlog.Of(7)},
		"with a stuck consumer":         {func(r *fixture) { r.Quota = fake.Quota{Bytes: 40, Policy: eviction}; r.Consume("t", "s", 0, 0) }, backlog.Of(7)},
		"where the policies are hidden": {func(r *fixture) { r.answer("messageTTL", http.StatusForbidden, "") }, backlog.Of(7)},
		"with no quota it is a skip":    {func(*fixture) {}, backlog.Count{}},
		"on a standby cluster": {func(r *fixture) {
			r.Quota = fake.Quota{Bytes: 40, Policy: eviction}
			r.setStats(nil, object{"replicated": true})
		}, backlog.Count{}},
	} {
		r := newFixture(t)
		r.Publish("t", batches(5, 1)...)
		c.setUp(r)
		r.poll()
		r.Publish("t", batches(2, 1)...)
		r.Evict("t", "s", 7)
		if first, later := r.poll(), r.poll(); first.LostToRetention != c.want || later.LostToRetention != c.want {
			t.Errorf("%s: lost %s, and then %s", name, first.LostToRetention, later.LostToRetention)
		}
	}
}

func TestOnlyWhatNoPolicyOrConsumerRemovedIsASkip(t *testing.T) {
	clearBacklog := func(r *fixture) { r.Evict("t", "s", 5) }
	for name, c := range map[string]struct {
		setUp, act func(*fixture)
		want       backlog.Count
	}{
		"a cleared backlog":             {func(*fixture) {}, clearBacklog, backlog.Of(5)},
		"with a stuck consumer":         {func(r *fixture) { r.Consume("t", "s", 0, 0) }, clearBacklog, backlog.Of(5)},
		"under a quota":                 {func(r *fixture) { r.Quota = fake.Quota{Bytes: 40, Policy: eviction} }, clearBacklog, backlog.Count{}},
		"where the policies are hidden": {func(r *fixture) { r.answer("messageTTL", http.StatusForbidden, "") }, clearBacklog, backlog.Count{}},
		"expiry":                        {func(*fixture) {}, func(r *fixture) { r.Expire("t", "s", 5) }, backlog.Count{}},
		"a consumer that came and went": {func(*fixture) {}, func(r *fixture) { r.Consume("t", "s", 0, 5); r.Detach("t", "s") }, backlog.Count{}},
	} {
		r := newFixture(t)
		r.Publish("t", batches(5, 1)...)
		c.setUp(r)
		r.poll()
		c.act(r)
		if first, later := r.poll(), r.poll(); first.Skipped != c.want || later.Skipped.Known() {
			t.Errorf("%s: skipped %s, and then %s", name, first.Skipped, later.Skipped)
		}
	}
}

func TestAnArrivalShowsThoughItWasConsumedAndAReloadIsNone(t *testing.T) {
	r := newFixture(t)
	r.Publish("t", batches(2, 1)...)
	if first := r.poll(); !first.Quiet {
		t.Errorf("the first poll gave %+v", first)
	}
	r.Publish("t", batches(1, 1)...)
	r.Consume("t", "s", 0, 3)
	if got := r.poll(); got.Quiet || got.LastArrival.IsZero() {
		t.Errorf("after a message, got %+v", got)
	}
	r.Reload("t")
	if got := r.poll(); !got.Quiet || !got.LastArrival.IsZero() {
		t.Errorf("after a reload, got %+v", got)
	}
}

func TestNoneOfSeveralSharedConsumersIsTheHolder(t *testing.T) {
	r := newFixture(t)
	r.Publish("t", batches(5, 1)...)
	consumers := []object{{"consumerName": "a", "address": "/10.0.0.1:1"}, {"consumerName": "b", "address": "/10.0.0.2:1"}}
	r.setStats(nil, object{"type": "Shared", "consumers": consumers})
	before := r.poll()
	if before.Consumer != backlog.Attached || before.Member != "" || before.Host != "" {
		t.Errorf("it is %q, to %q on %q", before.Consumer, before.Member, before.Host)
	}
	r.Evict("t", "s", 2)
	if after := r.poll(); after.Position != before.Position {
		t.Errorf("with the same consumers, a skip took the position from %q to %q", before.Position, after.Position)
	}
}
