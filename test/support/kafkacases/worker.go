package kafkacases

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// worker is a real member of a drill's group. It fetches and commits only when it is told to work.
type worker struct {
	*kgo.Client
	// pace is the most that it processes in a minute.
	pace       int
	partitions []int32
	// fetched is what it has not processed yet, and next the offset after it on each partition.
	fetched []*kgo.Record
	next    map[int32]int64
}

// unlimited is a pace that no drill's traffic reaches.
const unlimited = 1 << 30

// newWorker has the client id and the host of every other.
func (l *Fixture) newWorker(options ...kgo.Opt) *worker {
	client := l.NewClient(append([]kgo.Opt{
		kgo.ClientID("worker"), kgo.ConsumerGroup(l.Name), kgo.ConsumeTopics(l.Name), kgo.DisableAutoCommit(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.Balancers(kgo.RangeBalancer()),
		kgo.HeartbeatInterval(300 * time.Millisecond), kgo.SessionTimeout(Timeout), kgo.FetchMaxWait(200 * time.Millisecond),
	}, options...)...)
	return &worker{Client: client, pace: unlimited, next: map[int32]int64{}}
}

// fetchTo fetches until it has all below the ends of its partitions.
func (w *worker) fetchTo(ctx context.Context, ends map[int32]int64) error {
	for slices.ContainsFunc(w.partitions, func(p int32) bool { return w.next[p] < ends[p] }) {
		fetches := w.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachRecord(func(r *kgo.Record) {
			w.fetched, w.next[r.Partition] = append(w.fetched, r), r.Offset+1
		})
	}
	return nil
}

// process commits as many as its pace allows of the records that it can, oldest first.
func (w *worker) process(ctx context.Context, can func(*kgo.Record) bool) error {
	slices.SortStableFunc(w.fetched, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	var done, left []*kgo.Record
	for _, r := range w.fetched {
		if len(done) < w.pace && can(r) {
			done = append(done, r)
		} else {
			left = append(left, r)
		}
	}
	if w.fetched = left; len(done) == 0 {
		return nil
	}
	return w.CommitRecords(ctx, done...)
}
