package kafka

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// simulatedLog is a partition's timestamps, in order, and the offset of the record next in line.
type simulatedLog struct {
	millis []int64
	commit int
}

var simulatedNow = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func secondsAgo(seconds float64) int64 { return simulatedNow.UnixMilli() - int64(seconds*1000) }

// arrive adds records that come at random between two ages, burst at a time.
func (l *simulatedLog) arrive(r *rand.Rand, from, to, perSecond float64, burst int) {
	for age := from; age > to; age -= r.ExpFloat64() / perSecond * float64(burst) {
		l.millis = append(l.millis, slices.Repeat([]int64{secondsAgo(age)}, burst)...)
	}
}

// trafficShape draws one partition of a topic. pace and lag are the topic's, from 0 to 1.
type trafficShape func(r *rand.Rand, pace, lag float64) simulatedLog

// behind is traffic of uneven pace across partitions, whose consumer is up to that many seconds behind.
func behind(seconds, perSecond float64, burst int) trafficShape {
	return func(r *rand.Rand, pace, lag float64) (l simulatedLog) {
		l.arrive(r, 2*seconds+60, 0, perSecond*(0.2+pace)*math.Exp(r.NormFloat64()/2), burst)
		l.commit, _ = slices.BinarySearch(l.millis, secondsAgo(seconds*(0.1+0.9*lag)*(0.5+r.Float64()/2)))
		l.commit = min(l.commit, len(l.millis)-1)
		return l
	}
}

// surge is a trickle that has been consumed, and then a rush that waits, which ended that many seconds ago.
func surge(ended float64) trafficShape {
	return func(r *rand.Rand, pace, lag float64) (l simulatedLog) {
		began, n := (2+40*lag)*(0.5+r.Float64()/2), int(40+100*pace)
		for i := range 8 {
			l.millis = append(l.millis, secondsAgo(ended+60-(60-began)*float64(i)/8))
		}
		for i := range n {
			l.millis = append(l.millis, secondsAgo(ended+began*float64(n-i)/float64(n)))
		}
		l.commit = 8
		return l
	}
}

// oneForgotten is a healthy consumer, but for a partition on which a few records have waited for an hour.
func oneForgotten(r *rand.Rand, pace, lag float64) (l simulatedLog) {
	if r.IntN(20) > 0 {
		return behind(5, 20, 1)(r, pace, lag)
	}
	l.arrive(r, 7200, 3600, 0.1, 1)
	l.commit = len(l.millis) - 3
	return l
}

func TestTheTimeIndexFindsEachTopicsAgeInFewLookups(t *testing.T) {
	t.Parallel()
	const topics, partitions = 200, 20
	for _, c := range []struct {
		name  string
		shape trafficShape
		// lookups is the most for each partition, on average.
		lookups float64
		rounds  int
	}{
		{"keeping pace", behind(5, 20, 1), 1.2, 10},
		{"a minute behind", behind(60, 5, 1), 1.4, 17},
		{"two hours behind", behind(7200, 0.2, 1), 1.5, 18},
		{"in bursts", behind(600, 1, 50), 1.9, 25},
		{"a trickle", behind(600, 0.02, 1), 1.7, 20},
		{"a surge", surge(0), 1.3, 8},
		{"a surge that has ended", surge(6), 1.4, 14},
		{"one partition forgotten", oneForgotten, 2, 26},
	} {
		r, logs, oldest := rand.New(rand.NewPCG(1, 2)), map[*partition]simulatedLog{}, map[*target]int64{}
		var parts []*groupPartition
		for range topics {
			tg, top := &target{listsPastTransactions: true}, &topic{topicConfig: topicConfig{cleanup: cleanupDelete}}
			pace, lag := r.Float64(), r.Float64()
			oldest[tg] = math.MaxInt64
			for range partitions {
				l := c.shape(r, pace, lag)
				p := &partition{topic: top, high: int64(len(l.millis)), producersSeen: true}
				logs[p], oldest[tg] = l, min(oldest[tg], l.millis[l.commit])
				parts = append(parts, &groupPartition{log: p, target: tg, count: newOffsetCount(int64(l.commit), p.high, nil)})
			}
		}
		lookups := 0
		index := newTimeIndex(parts, simulatedNow, func(asked []*partition, timeOf func(*partition) int64, answered answerFunc) {
			lookups += len(asked)
			for _, p := range asked {
				if i, _ := slices.BinarySearch(logs[p].millis, timeOf(p)); i < len(logs[p].millis) {
					answered(p, int64(i), logs[p].millis[i], nil)
				} else {
					answered(p, -1, -1, nil)
				}
			}
		})
		index.search(t.Context())

		found := map[*target]int64{}
		for _, gp := range parts {
			at, _ := gp.age.result()
			if at.IsZero() {
				t.Fatalf("%s: a partition has no age", c.name)
			}
			found[gp.target] = max(found[gp.target], simulatedNow.Sub(at).Milliseconds())
		}
		for tg, millis := range oldest {
			age := simulatedNow.UnixMilli() - millis
			if off := max(found[tg]-age, age-found[tg]); off > max(minToleranceMillis, age/toleranceDivisor) {
				t.Errorf("%s: an age of %d ms was found as %d", c.name, age, found[tg])
			}
		}
		each := float64(lookups) / topics / partitions
		if t.Logf("%s: %.2f lookups a partition, in %d rounds", c.name, each, index.rounds); each > c.lookups || index.rounds > c.rounds {
			t.Errorf("%s: want at most %g lookups and %d rounds", c.name, c.lookups, c.rounds)
		}
	}
}
