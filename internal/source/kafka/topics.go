package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The timestamps by which ListOffsets asks for the two ends of a log.
const (
	latestOffset   = -1
	earliestOffset = -2
)

var errRecreated = errors.New("it was deleted or recreated during the poll")

// topic is what one poll knows of a topic. Every group that reads it shares this.
type topic struct {
	name string
	id   [16]byte
	// epoch is the id as Kafka's tools print it, and empty on brokers from before 2.8.
	epoch      string
	internal   bool
	err        error
	partitions []partition

	topicConfig
	gaps gapFlags
	// sample describes the topic's records. It is from an earlier poll until enough has been read in this one.
	sample sample
	read   sampler
	// largestBatch is the most bytes that one batch took in this poll.
	largestBatch int64
}

// partition is one log. Where err is nil, start ≤ stable ≤ high.
type partition struct {
	topic               *topic
	index               int32
	leader, leaderEpoch int32
	err                 error
	start, stable, high int64
	// producersSeen is whether the leader listed its producers, and transactional whether any of them has used a transaction.
	producersSeen, transactional bool
	// pending says that its leader has yet to answer the request that is under way.
	pending bool
	// seen is for distinct.
	seen   bool
	lookup lookup
}

func (p *partition) key() topicPartition { return topicPartition{p.topic.name, p.index} }

// distinct removes repeats in place.
func distinct(parts []*partition) []*partition {
	parts = slices.DeleteFunc(parts, func(p *partition) (repeated bool) {
		repeated, p.seen = p.seen, true
		return repeated
	})
	for _, p := range parts {
		p.seen = false
	}
	return parts
}

func leaderOf(p *partition) int32 { return p.leader }

func reachable(p *partition) bool { return p.err == nil }

// loadTopics describes the named topics, and all others too if asked. Every name is in the result.
func (s *session) loadTopics(ctx context.Context, names []string, all bool) (map[string]*topic, error) {
	topics := make(map[string]*topic, len(names))
	if all {
		if err := s.askMetadata(ctx, nil, topics); err != nil {
			return nil, err
		}
	}
	// A full listing hides what may not be described, so the names that it lacks are asked for.
	names = filter(names, func(name string) bool { return topics[name] == nil })
	if len(names) == 0 {
		return topics, nil
	}
	return topics, s.askMetadata(ctx, names, topics)
}

func (s *session) askMetadata(ctx context.Context, names []string, into map[string]*topic) error {
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = false
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	resp, errs := call[*kmsg.MetadataResponse](ctx, s, s.anyBroker, req)
	if err := errs.code(resp.ErrorCode); err != nil {
		return fmt.Errorf("describing topics: %w", err)
	}
	for _, answer := range resp.Topics {
		if answer.Topic != nil {
			into[*answer.Topic] = newTopic(errs, answer)
		}
	}
	for _, name := range names {
		if into[name] == nil {
			into[name] = &topic{name: name, err: errs.fail(errOmitted)}
		}
	}
	return nil
}

func newTopic(errs *errorCounter, answer kmsg.MetadataResponseTopic) *topic {
	t := &topic{name: *answer.Topic, id: answer.TopicID, internal: answer.IsInternal}
	if t.id != [16]byte{} {
		t.epoch = base64.RawURLEncoding.EncodeToString(t.id[:])
	}
	t.err = errs.code(answer.ErrorCode)
	if t.err == nil && len(answer.Partitions) == 0 {
		t.err = errs.fail(errors.New("the broker lists no partitions"))
	}
	t.partitions = make([]partition, len(answer.Partitions))
	for i := range t.partitions {
		t.partitions[i] = partition{topic: t, index: int32(i), err: errOmitted}
	}
	for _, described := range answer.Partitions {
		if described.Partition < 0 || int(described.Partition) >= len(t.partitions) {
			t.err = errs.fail(errors.New("the broker's list of partitions has holes"))
			break
		}
		p := &t.partitions[described.Partition]
		p.leader, p.leaderEpoch, p.err = described.Leader, described.LeaderEpoch, nil
		if p.leader < 0 { // any other error here is about followers
			p.err = errs.code(kerr.LeaderNotAvailable.Code)
		}
	}
	return t
}

// refreshLeaders looks up partitions again, and clears the error of each that now has a leader.
func (s *session) refreshLeaders(ctx context.Context, parts []*partition) {
	fresh := map[string]*topic{}
	for _, p := range parts {
		fresh[p.topic.name] = nil
	}
	if s.askMetadata(ctx, slices.Collect(maps.Keys(fresh)), fresh) != nil {
		return // the partitions keep their errors
	}
	for _, p := range parts {
		switch t := fresh[p.topic.name]; {
		case t.err != nil:
			p.err = t.err
		case t.id != p.topic.id || int(p.index) >= len(t.partitions):
			p.err = errRecreated
		default:
			now := t.partitions[p.index]
			p.leader, p.leaderEpoch, p.err = now.leader, now.leaderEpoch, now.err
		}
	}
}

// loadEnds reads each partition's high watermark. It stands in for the start and last stable offset until loadBounds.
func (s *session) loadEnds(ctx context.Context, parts []*partition) {
	s.askLeaders(ctx, parts, func(broker int32, parts []*partition) {
		s.listOffsets(ctx, broker, parts, latestOffset, false, func(p *partition, offset int64) {
			p.start, p.stable, p.high = offset, offset, offset
		})
	})
}

// loadBounds reads each partition's start and last stable offset. What arrived since loadEnds is left to the next poll.
func (s *session) loadBounds(ctx context.Context, parts []*partition) {
	s.askLeaders(ctx, parts, func(broker int32, parts []*partition) {
		s.listOffsets(ctx, broker, parts, earliestOffset, false, func(p *partition, offset int64) {
			p.start = min(offset, p.high)
		})
		s.listOffsets(ctx, broker, filter(parts, reachable), latestOffset, true, func(p *partition, offset int64) {
			p.stable = max(p.start, min(offset, p.high))
		})
	})
}

func (s *session) askLeaders(ctx context.Context, parts []*partition, ask func(broker int32, parts []*partition)) {
	withRetries(ctx, parts, func(p *partition) error { return p.err }, func(parts []*partition, again bool) {
		if again {
			s.refreshLeaders(ctx, parts)
		}
		byBroker(filter(parts, reachable), leaderOf, ask)
	})
}

// listOffsets asks each partition for one end of its log.
func (s *session) listOffsets(ctx context.Context, broker int32, parts []*partition, which int64, readCommitted bool, set func(*partition, int64)) {
	s.askOffsets(ctx, broker, parts, readCommitted, func(*partition) int64 { return which }, func(p *partition, offset, _ int64, err error) {
		p.err = err
		if err == nil {
			set(p, offset)
		}
	})
}

// answerFunc takes a partition's answer to ListOffsets. The offset is negative only where no record is as late as a real timestamp.
type answerFunc func(p *partition, offset, timestamp int64, err error)

// askOffsets sends one ListOffsets request, and passes on each partition's answer or error.
func (s *session) askOffsets(ctx context.Context, broker int32, parts []*partition, readCommitted bool, timestampOf func(*partition) int64, answered answerFunc) {
	if len(parts) == 0 {
		return
	}
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel, req.TimeoutMillis = isolationLevel(readCommitted), int32(requestTimeout.Milliseconds()/2)
	waiting := markPending(parts)
	for t, run := range groupBy(parts, topicOf) {
		wanted := kmsg.ListOffsetsRequestTopic{Topic: t.name, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, len(run))}
		for i, p := range run {
			wanted.Partitions[i] = kmsg.ListOffsetsRequestTopicPartition{Partition: p.index, CurrentLeaderEpoch: p.leaderEpoch, Timestamp: timestampOf(p)}
		}
		req.Topics = append(req.Topics, wanted)
	}
	resp, errs := call[*kmsg.ListOffsetsResponse](ctx, s, broker, req)
	for _, t := range resp.Topics {
		topic := waiting[t.Topic]
		for _, answer := range t.Partitions {
			if p := topic.take(answer.Partition, broker); p != nil {
				err := errs.code(answer.ErrorCode)
				if err == nil && answer.Offset < 0 && timestampOf(p) < 0 {
					err = errs.fail(errOmitted)
				}
				answered(p, answer.Offset, answer.Timestamp, err)
			}
		}
	}
	for _, p := range parts {
		if p.topic.take(p.index, broker) != nil {
			answered(p, -1, -1, errs.fail(errOmitted))
		}
	}
}

// markPending notes that a request names these partitions, and returns their topics by name.
func markPending(parts []*partition) map[string]*topic {
	topics := map[string]*topic{}
	for i, p := range parts {
		p.pending = true
		if i == 0 || parts[i-1].topic != p.topic {
			topics[p.topic.name] = p.topic
		}
	}
	return topics
}

// take returns a partition the first time that its leader's reply names it, and otherwise nil. The topic may be nil.
func (t *topic) take(index, broker int32) *partition {
	if t == nil || index < 0 || int(index) >= len(t.partitions) {
		return nil
	}
	p := &t.partitions[index]
	if p.leader != broker || !p.pending {
		return nil
	}
	p.pending = false
	return p
}

func isolationLevel(readCommitted bool) int8 {
	if readCommitted {
		return 1
	}
	return 0
}

func topicOf(p *partition) *topic { return p.topic }
