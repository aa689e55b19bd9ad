package kafka_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sourcebacklog/internal/source/kafka"
	fake "sourcebacklog/test/support/fake/kafka"
	"sourcebacklog/test/support/harness"
	"sourcebacklog/test/support/kafkacases"
)

func TestAFirstPollOfABusyFleetSamplesOnePartitionOfEachTopicAndLooksUpTheRest(t *testing.T) {
	t.Parallel()
	l, cluster := kafkacases.NewFake(t)
	fleet, now := &fake.BusyFleet{Groups: 64, PartitionsEach: 10, Brokers: cluster.ListenAddrs()}, time.Now()
	l.Must(fleet.Create(t.Context()))
	l.Must(fleet.Advance(t.Context(), now))

	var mu sync.Mutex
	fetched, lookups := map[string]bool{}, 0
	cluster.Rewrite(func(resp kmsg.Response) {
		mu.Lock()
		defer mu.Unlock()
		switch resp := resp.(type) {
		case *kmsg.FetchResponse:
			for _, topic := range resp.Topics {
				for _, p := range topic.Partitions {
					fetched[fmt.Sprint(topic.TopicID, p.Partition)] = true
				}
			}
		case *kmsg.ListOffsetsResponse:
			for _, topic := range resp.Topics {
				lookups += len(topic.Partitions)
			}
		}
	})
	yaml := fmt.Sprintf("sources: {main: {type: kafka, brokers: [%q], discover: true, readBudget: 4MiB}}", fleet.Brokers[0])
	h := harness.New(t, yaml, kafka.Open, func() time.Time { return now })
	h.Work(h.Plan())
	for g := range fleet.Groups {
		_, err := fleet.Judge(h.Summary("main." + fleet.Group(g)))
		l.Must(err)
	}
	partitions := fleet.Groups * fleet.PartitionsEach
	lookups -= 3 * partitions // for the end, the start and the last stable offset
	if len(fetched) != fleet.Groups || lookups > partitions*5/4 {
		t.Errorf("%d partitions of %d topics took fetches from %d, and %d lookups by time", partitions, fleet.Groups, len(fetched), lookups)
	}
}
