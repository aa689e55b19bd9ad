package kafka

import (
	"context"
	"math"
	"slices"
	"time"
)

const (
	// maxIndexRounds and maxIndexTime limit a poll's search. Only many groups far apart on one partition come near them.
	maxIndexRounds = 128
	maxIndexTime   = 10 * time.Second
	// maxLeaders is how many of a topic's partitions are searched alone. Each saves lookups, and costs rounds.
	maxLeaders = 2
	// farBehind is the age beyond which a fetch should confirm what the index says.
	farBehind = 2 * time.Minute
)

// timeIndex finds ages without fetching, by asking the brokers for the first offset at or after a time.
//
// A request can name a partition only once, so the search goes in rounds, and each answer serves all the groups on
// that partition. Only a group's oldest partition of a topic decides its age. So the one that seems oldest is searched, and
// one lookup on each of the others then shows whether it is older still. That is repeated among those that are, and the few
// that are then left are searched together.
type timeIndex struct {
	ask    askIndex
	now    int64
	topics []*topicSearch
	// open are the topics that still need lookups.
	open   []*topicSearch
	rounds int
	spent  time.Duration
}

// topicSearch is the search for one processor's oldest partition of one topic.
type topicSearch struct {
	parts []*groupPartition
	// oldest is the earliest time before which some partition's next record is known to have been written.
	oldest int64
	// leader is the partition whose age is being found. The others are then compared with that age, which is bar.
	leader  *ageSearch
	bar     int64
	leaders int
}

// askIndex looks up a time on each of the partitions. It may pass on the answers for different partitions at once.
type askIndex func(logs []*partition, timeOf func(*partition) int64, answered answerFunc)

func (s *session) askIndex(ctx context.Context) askIndex {
	return func(logs []*partition, timeOf func(*partition) int64, answered answerFunc) {
		byBroker(logs, leaderOf, func(broker int32, logs []*partition) { s.askOffsets(ctx, broker, logs, false, timeOf, answered) })
	}
}

func newTimeIndex(behind []*groupPartition, now time.Time, ask askIndex) *timeIndex {
	index := &timeIndex{ask: ask, now: now.UnixMilli()}
	var ts *topicSearch
	for _, gp := range behind { // a target's partitions of a topic are together
		if ts == nil || ts.parts[0].target != gp.target || ts.parts[0].log.topic != gp.log.topic {
			ts = &topicSearch{bar: math.MaxInt64}
			index.topics = append(index.topics, ts)
		}
		ts.parts = append(ts.parts, gp)
		if !gp.count.complete() && !gp.hasHead() {
			gp.age = newAgeSearch(gp, ts, index.now)
		}
	}
	return index
}

// search runs rounds until every age is known well enough.
func (x *timeIndex) search(ctx context.Context) {
	x.open = slices.Clone(x.topics)
	for x.rounds < maxIndexRounds && x.spent < maxIndexTime && ctx.Err() == nil {
		began := time.Now()
		if !x.round() {
			break
		}
		x.rounds, x.spent = x.rounds+1, x.spent+time.Since(began)
	}
	for _, ts := range x.topics {
		ts.findOldest()
	}
}

// lookup is one partition's entry in a round.
type lookup struct {
	// chosen is the search that picks the time, and all are those that learn from the answer.
	chosen *ageSearch
	all    []*ageSearch
	millis int64
}

func (x *timeIndex) round() (asked bool) {
	lookups := map[*partition]*lookup{}
	var logs []*partition
	x.open = slices.DeleteFunc(x.open, func(ts *topicSearch) bool {
		candidates := ts.candidates()
		for _, a := range candidates {
			switch l := lookups[a.part.log]; {
			case l == nil:
				lookups[a.part.log], logs = &lookup{chosen: a}, append(logs, a.part.log)
			case a.width() > l.chosen.width():
				l.chosen = a
			}
		}
		return candidates == nil
	})
	if logs == nil {
		return false
	}
	for _, ts := range x.open {
		for _, gp := range ts.parts {
			if l := lookups[gp.log]; l != nil && gp.age != nil {
				l.all = append(l.all, gp.age)
			}
		}
	}
	for _, l := range lookups {
		l.millis = l.chosen.nextLookup()
	}
	x.ask(logs, func(p *partition) int64 { return lookups[p].millis }, func(p *partition, offset, millis int64, err error) {
		l := lookups[p]
		for _, a := range l.all {
			a.learn(l.millis, indexEntry{offset, millis}, err)
		}
	})
	return true
}

func (ts *topicSearch) findOldest() {
	ts.oldest = math.MaxInt64
	for _, gp := range ts.parts {
		if head, found := gp.count.head(); found && head.firstMillis > 0 {
			ts.oldest = min(ts.oldest, head.firstMillis)
		} else if !found && gp.age.wanted() && (gp.age.finished() || gp.age.bounded) {
			ts.oldest = min(ts.oldest, gp.age.before)
		}
	}
}

// candidates returns the searches that need another lookup now.
func (ts *topicSearch) candidates() (asking []*ageSearch) {
	ts.findOldest()
	if ts.leader == nil || ts.leader.finished() || !ts.leader.wanted() {
		ts.leader, ts.bar = nil, ts.oldestKnown()
	}
	var oldestSeeming *ageSearch
	comparing := false
	for _, gp := range ts.parts {
		switch a := gp.age; {
		case !a.wanted() || gp.hasHead() || a.finished():
		case gp.stuck() || a == ts.leader: // an operator will look at a stuck partition's own age
			asking = append(asking, a)
		case ts.leader != nil || a.noOlderThan(ts.bar):
		case a.needsComparing() || ts.leaders >= maxLeaders:
			asking, comparing = append(asking, a), true
		case oldestSeeming == nil || a.seemsOlderThan(oldestSeeming):
			oldestSeeming = a
		}
	}
	if oldestSeeming != nil && !comparing {
		ts.leader, ts.leaders, asking = oldestSeeming, ts.leaders+1, append(asking, oldestSeeming)
	}
	return asking
}

// oldestKnown is the earliest time among the partitions whose own age is known.
func (ts *topicSearch) oldestKnown() int64 {
	oldest := int64(math.MaxInt64)
	for _, gp := range ts.parts {
		if head, found := gp.count.head(); found && head.firstMillis > 0 {
			oldest = min(oldest, head.firstMillis)
		} else if !found && gp.age.wanted() && gp.age.finished() && gp.age.bounded {
			oldest = min(oldest, gp.age.before)
		}
	}
	return oldest
}
