package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxFetchBytes bounds one reply, however large the budget.
	maxFetchBytes = 32 << 20
	// typicalMaxBatch is a little over Kafka's default max.message.bytes.
	typicalMaxBatch = 1<<20 + 4<<10
	// A round is sized to take about roundTime, going by the speed of the last. The first has firstRoundBytes,
	// which a link of 100 kB/s carries within the timeout.
	roundTime       = 2 * time.Second
	firstRoundBytes = 512 << 10
	minRoundBytes   = 64 << 10
	// maxDecompressRatio limits the bytes that a poll decompresses, as a multiple of its budget.
	maxDecompressRatio = 32
	// One part in reserveDivisor of the budget is held back, because a broker sends a reply's first batch whole.
	reserveDivisor = 64
)

var errEmptyReply = errors.New("the broker sent no whole batch; a quota may be throttling it")

// fetchState is the progress of fetching one partition at one isolation level. A Fetch request names a
// partition only once, so each round fetches it from one offset.
type fetchState struct {
	log           *partition
	readCommitted bool
	// minBytes is the least worth asking for. A broker sends nothing for a partition whose next batch
	// is over its limit, so each empty answer raises this.
	minBytes int64
	// err is why the last fetch made no progress, unless the budget was the reason.
	err          error
	emptyReplies int
	// askAgain is set by a handler that discarded an answer.
	askAgain bool
}

// open reports whether to fetch again. The only failure that is retried is a first empty reply.
func (l *fetchState) open() bool {
	return l.err == nil || errors.Is(l.err, errEmptyReply) && l.emptyReplies < 2
}

// read is one partition's entry in a Fetch request.
type read struct {
	*fetchState
	offset, limit int64
	// expected is the bytes that will probably come, if that is known to be less than the limit.
	expected int64
	// handle takes the broker's answer, and returns the offset after its last whole batch.
	handle func(*kmsg.FetchResponseTopicPartition) (next int64, err error)

	answer *kmsg.FetchResponseTopicPartition
}

// reader fetches records within a budget, with no group and no fetch session.
type reader struct {
	session *session
	scanner
	// left is the budget that remains. It can go below zero, because a broker sends the first
	// batch of a reply whole, whatever the limit.
	left int64
	// smallestBatch is the lowest largestBatch of any topic. It is the batch size assumed for a topic not yet fetched.
	smallestBatch int64
}

func (s *session) newReader(budget int64) *reader {
	decompressLeft := max(2*maxBatchBytes, min(budget, math.MaxInt64/maxDecompressRatio)*maxDecompressRatio)
	return &reader{session: s, scanner: scanner{decompressor: s.decompressor, decompressLeft: decompressLeft}, left: budget - budget/reserveDivisor}
}

func (r *reader) spent(ctx context.Context) bool {
	return r.left <= 0 || r.decompressLeft <= 0 || ctx.Err() != nil
}

// fetch is one request of a round.
type fetch struct {
	broker        int32
	readCommitted bool
	reads         []*read
	limit         int64
	errs          *errorCounter
}

// round sends one fetch to each broker for each isolation level, and hands each answer to its read.
// The fetches divide the budget by what they are expected to bring. Within one, the broker serves reads in order.
func (r *reader) round(ctx context.Context, reads []*read) {
	fetches, began, left := r.plan(reads), time.Now(), r.left
	byBroker(fetches, func(f *fetch) int32 { return f.broker }, func(_ int32, fetches []*fetch) {
		for _, f := range fetches {
			r.session.fetch(ctx, f)
		}
	})
	took := time.Since(began)
	// Decoding one reply at a time keeps one decompressed batch in memory, and needs no locks.
	for _, f := range fetches {
		r.handleReply(f)
	}
	r.adaptRoundLimit(left-r.left, took)
}

// roundLimit is the most that the next round should fetch.
func (r *reader) roundLimit() int64 { return cmp.Or(r.session.roundBytes.Load(), firstRoundBytes) }

func (r *reader) adaptRoundLimit(fetched int64, took time.Duration) {
	const maxGrowth = 64 // a short reply can arrive in one burst, however slow the link
	fitting := min(scale(fetched, int64(roundTime), max(1, int64(took))), maxGrowth*fetched)
	if took > roundTime || fitting > r.roundLimit() {
		r.session.roundBytes.Store(max(minRoundBytes, fitting))
	}
}

func (r *reader) plan(reads []*read) []*fetch {
	type route struct {
		broker        int32
		readCommitted bool
	}
	expected := func(reads []*read) (sum int64) {
		for _, rd := range reads {
			sum += max(1, cmp.Or(rd.expected, rd.limit), rd.minBytes)
		}
		return sum
	}
	// The first batch comes whole, so a topic whose batches are known not to fit would break the budget.
	reads = filter(reads, func(rd *read) bool { return max(rd.log.topic.largestBatch, r.smallestBatch) <= r.left })
	total := expected(reads)
	var fetches []*fetch
	for key, routed := range groupBy(reads, func(rd *read) route { return route{rd.log.leader, rd.readCommitted} }) {
		limit := max(1, min(maxFetchBytes, scale(min(r.left, r.roundLimit()), expected(routed), total)))
		fetches = append(fetches, &fetch{broker: key.broker, readCommitted: key.readCommitted, reads: routed, limit: limit})
	}
	return fetches
}

func (f *fetch) limitOf(rd *read) int64 { return min(max(1, rd.limit, rd.minBytes), f.limit) }

// oversubscribed reports whether the partitions' limits add up to more than the request's.
func (f *fetch) oversubscribed() bool {
	var sum int64
	for _, rd := range f.reads {
		sum += f.limitOf(rd)
	}
	return sum > f.limit
}

func (f *fetch) request() *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.MaxBytes, req.IsolationLevel = math.MaxInt32, isolationLevel(f.readCommitted)
	if f.oversubscribed() {
		req.MaxBytes = int32(f.limit)
	}
	req.SessionEpoch = -1 // a session would take a slot in the broker's cache from a real consumer
	// Only a read from tiered storage waits. Every other partition has data, so the broker answers at once.
	req.MinBytes, req.MaxWaitMillis = 1, 500
	for _, rd := range f.reads {
		t := rd.log.topic
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != t.name {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: t.name, TopicID: t.id})
		}
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.CurrentLeaderEpoch, wanted.FetchOffset = rd.log.index, rd.log.leaderEpoch, rd.offset
		wanted.PartitionMaxBytes = int32(f.limitOf(rd))
		last := &req.Topics[len(req.Topics)-1]
		last.Partitions = append(last.Partitions, wanted)
	}
	return req
}

// fetch gives each read its answer or an error. A read that the reply leaves out gets neither.
func (s *session) fetch(ctx context.Context, f *fetch) {
	resp, errs := call[*kmsg.FetchResponse](ctx, s, f.broker, f.request())
	f.errs = errs
	err := errs.code(resp.ErrorCode)
	waiting, names := make(map[topicPartition]*read, len(f.reads)), map[[16]byte]string{}
	for _, rd := range f.reads {
		rd.err, waiting[rd.log.key()], names[rd.log.topic.id] = err, rd, rd.log.topic.name
	}
	if err != nil {
		return
	}
	for _, t := range resp.Topics {
		if t.Topic == "" { // from version 13, a reply names topics by id
			t.Topic = names[t.TopicID]
		}
		for i, answer := range t.Partitions {
			if rd := waiting[topicPartition{t.Topic, answer.Partition}]; rd != nil {
				rd.err = errs.code(answer.ErrorCode)
				if rd.err == nil {
					rd.answer = &t.Partitions[i]
				}
			}
		}
	}
}

// handleReply charges the budget, passes each answer to its handler, and raises minBytes where nothing came.
func (r *reader) handleReply(f *fetch) {
	answered := filter(f.reads, func(rd *read) bool { return rd.answer != nil && len(rd.answer.RecordBatches) > 0 })
	for _, rd := range answered {
		r.left -= int64(len(rd.answer.RecordBatches))
	}
	served := len(answered) > 0 && f.readCommitted && f.oversubscribed() && dropUnverifiedBatches(answered[len(answered)-1].answer)
	var unserved []*read
	for _, rd := range f.reads {
		next := rd.offset
		if rd.answer != nil {
			next, rd.err = rd.handle(rd.answer)
			if errors.Is(rd.err, errInvalidBatch) {
				rd.err = f.errs.fail(rd.err)
			}
			served = served || next > rd.offset || rd.err != nil || rd.askAgain
		}
		if size := rd.log.topic.largestBatch; size > 0 {
			r.smallestBatch = min(size, cmp.Or(r.smallestBatch, size))
		}
		if rd.err == nil && next == rd.offset && !rd.askAgain {
			unserved = append(unserved, rd)
		}
		rd.askAgain = false
	}
	for _, rd := range unserved {
		if !rd.log.topic.tiered { // there a reply serves only its first remote partition, whatever the limits
			rd.minBytes = max(min(typicalMaxBatch, 4*max(rd.limit, rd.minBytes)), rd.log.topic.largestBatch)
		}
		if !served { // below the end of a log, a broker should always send at least one whole batch
			rd.err = errEmptyReply
			rd.emptyReplies++
		}
	}
}
