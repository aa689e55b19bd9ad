package kafka_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/kafka/kafkaconfig"
	fake "sourcebacklog/test/support/fake/kafka"
	"sourcebacklog/test/support/kafkacases"
	"sourcebacklog/test/support/servers"
	"sourcebacklog/test/support/sourcetest"
)

const fiveWaiting = "EXACT 5 records 50 bytes counted lag=5"

// twoPartitions has five records wait on each of two partitions. The second alone is on the broker that it returns.
func twoPartitions(t *testing.T, options ...kfake.Opt) (l *kafkacases.Fixture, cluster *fake.Cluster, broker int32) {
	t.Parallel()
	l, cluster = kafkacases.NewFake(t, options...)
	l.CreateTopic(l.Name, 2)
	coordinator := cluster.CoordinatorFor(l.Name)
	broker = (coordinator + 1) % 3
	for partition, leader := range []int32{coordinator, broker} {
		l.Produce(int32(partition), 5)
		l.Commit(int32(partition), 0)
		l.Must(cluster.MoveTopicPartition(l.Name, int32(partition), leader))
	}
	return l, cluster, broker
}

func rewrite[R kmsg.Response](cluster *fake.Cluster, change func(R)) {
	cluster.Rewrite(func(resp kmsg.Response) {
		if typed, ok := resp.(R); ok {
			change(typed)
		}
	})
}

func wantFetchErrors(t *testing.T, p *kafkacases.Poller, want int64) {
	t.Helper()
	if got := p.Env.FetchErrors.Swap(0); got != want {
		t.Errorf("%d fetch errors were counted, want %d", got, want)
	}
}

func TestLeaderlessPartitionFailsAlone(t *testing.T) {
	l, cluster, _ := twoPartitions(t)
	rewrite(cluster, func(resp *kmsg.MetadataResponse) {
		for _, topic := range resp.Topics {
			for i, p := range topic.Partitions {
				if p.Partition == 1 {
					topic.Partitions[i].Leader, topic.Partitions[i].ErrorCode = -1, kerr.LeaderNotAvailable.Code
				}
			}
		}
	})
	parts := l.Poller(l.Spec()).Parts()
	l.Want(parts[:1], fiveWaiting)
	l.WantText(parts[1].ID+parts[1].Error, l.Name+"/1", "no leader")
}

func TestDeadBrokerFailsOnlyItsPartitionsAndIsCounted(t *testing.T) {
	l, cluster, broker := twoPartitions(t)
	warm := l.Poller(l.Spec())
	warm.Parts()
	cluster.Kill(broker)
	for _, poller := range []*kafkacases.Poller{warm, l.Poller(l.Spec())} {
		for range 4 { // the client takes each broker in turn as the first to ask
			parts := poller.Parts()
			l.Want(parts[:1], fiveWaiting)
			l.WantText(parts[1].Error, fmt.Sprint("broker ", broker), cluster.ListenAddrs()[broker], "TCP")
			if poller.Env.FetchErrors.Swap(0) == 0 {
				t.Error("no fetch error was counted")
			}
		}
	}
	_, err := sourcetest.Listed(t, warm.Source)
	l.WantText(err, "listing groups", fmt.Sprint("broker ", broker))
}

func TestSilentBrokerLeavesTimeForTheOthers(t *testing.T) {
	l, cluster, broker := twoPartitions(t)
	cluster.Silence(broker)
	poller := l.Poller(l.Spec())
	for timeout := 2 * time.Second; ; timeout *= 2 { // only a loaded machine needs a second try
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		results, err := poller.Measure(ctx)
		cancel()
		if err == nil && results[0].Err == nil && kafkacases.Describe(results[0].Parts[0]) == fiveWaiting {
			l.WantText(results[0].Parts[1].Error, fmt.Sprint("broker ", broker), "timeout")
			return
		}
		if timeout > kafkacases.Timeout/4 {
			t.Fatalf("got %+v, %v", results, err)
		}
	}
}

func TestUnreachableClusterNamesTheHop(t *testing.T) {
	t.Parallel()
	l, _ := kafkacases.NewFake(t)
	address := fmt.Sprint("127.0.0.1:", servers.FreePort(t))
	poller := l.Poller(kafkaconfig.NewSource(address))
	_, err := poller.Measure(t.Context()) // with no deadline, this ends only because a refusal is final
	l.WantText(err, address, "TCP: connection refused")
	wantFetchErrors(t, poller, 2)
}

func TestUnreachableAdvertisedAddressIsAnOutageThatNamesIt(t *testing.T) {
	l, cluster := oneBroker(t, 1)
	port := int32(servers.FreePort(t))
	rewrite(cluster, func(resp *kmsg.MetadataResponse) { resp.Brokers[0].Port = port })
	_, err := l.Poller(l.Spec()).Measure(t.Context())
	l.WantText(err, fmt.Sprint("advertised as 127.0.0.1:", port), "TCP")
}

func TestConnectionsLostBetweenPollsAreReplaced(t *testing.T) {
	l, cluster, _ := twoPartitions(t)
	poller := l.Poller(l.Spec())
	poller.Parts()
	poller.Targets[0].Previous = nil
	cluster.Disconnect()
	l.Want(poller.Parts(), fiveWaiting, fiveWaiting)
}

func TestMovedLeadersAndCoordinatorsAreFollowed(t *testing.T) {
	for key, code := range map[kmsg.Key]*kerr.Error{
		kmsg.FindCoordinator: kerr.CoordinatorNotAvailable,
		kmsg.DescribeGroups:  kerr.CoordinatorLoadInProgress,
		kmsg.OffsetFetch:     kerr.NotCoordinator,
		kmsg.ListOffsets:     kerr.NotLeaderForPartition,
	} {
		t.Run(key.Name(), func(t *testing.T) {
			l, cluster, _ := twoPartitions(t)
			cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: code})
			poller := l.Poller(l.Spec())
			l.Want(poller.Parts(), fiveWaiting, fiveWaiting)
			wantFetchErrors(t, poller, 1)
		})
	}
}

func TestOneGroupsACLErrorFailsThatGroupAlone(t *testing.T) {
	l, cluster, _ := twoPartitions(t)
	l.CommitAs("payroll", l.Name, 0, 0)
	cluster.Fault(kfake.Fault{Group: "payroll", Err: kerr.GroupAuthorizationFailed, Count: -1})
	results := l.Poller(l.Spec(), kafkaconfig.Target{Group: "payroll"}, kafkaconfig.Target{}).Results()
	l.WantText(results[0].Err, `ACL: allow Describe on group "payroll"`)
	l.Want(results[1].Parts, fiveWaiting, fiveWaiting)
}

func TestWhatAReplyLeavesOutIsAFailureNotAZero(t *testing.T) {
	l, cluster, _ := twoPartitions(t)
	poller := l.Poller(l.Spec())
	rewrite(cluster, func(resp *kmsg.OffsetFetchResponse) { resp.Groups = nil })
	l.WantText(poller.Results()[0].Err, "left it out")
	wantFetchErrors(t, poller, 1)
	rewrite(cluster, func(resp *kmsg.ListOffsetsResponse) { resp.Topics[0].Partitions[0].Offset = -1 })
	for _, part := range poller.Parts() {
		l.WantText(part.Error, "left it out")
	}
	wantFetchErrors(t, poller, 2)
}

func TestBadFetchRepliesProveNothing(t *testing.T) {
	for name, test := range map[string]struct {
		spoil       func(batches []byte) []byte
		note        string
		fetchErrors int64
	}{
		"empty":   {func([]byte) []byte { return nil }, "no whole batch", 0},
		"cut off": {func(b []byte) []byte { return b[:40] }, "no whole batch", 0},
		"corrupt": {func(b []byte) []byte { b[30]++; return b }, "invalid record batch", 2},
	} {
		t.Run(name, func(t *testing.T) {
			l, cluster, _ := twoPartitions(t)
			rewrite(cluster, func(resp *kmsg.FetchResponse) {
				answer := &resp.Topics[0].Partitions[0]
				answer.RecordBatches = test.spoil(answer.RecordBatches)
			})
			poller := l.Poller(l.Spec())
			for _, part := range poller.Verified() {
				l.WantText(kafkacases.Describe(part)+part.Note, "AT_LEAST 0 records", test.note)
				if part.Estimate.Records != backlog.Of(5) {
					t.Errorf("want an estimate of 5: %+v", part)
				}
			}
			wantFetchErrors(t, poller, test.fetchErrors)
		})
	}
}

func TestReplyCutAfterWholeBatchesIsReadOn(t *testing.T) {
	l, cluster, _ := twoPartitions(t)
	l.Produce(0, 5)
	var cut atomic.Bool
	rewrite(cluster, func(resp *kmsg.FetchResponse) {
		if answer := &resp.Topics[0].Partitions[0]; answer.Partition == 0 && !cut.Swap(true) {
			answer.RecordBatches = answer.RecordBatches[:len(answer.RecordBatches)-1]
		}
	})
	l.Want(l.Poller(l.Spec()).Verified(), "EXACT 10 records 100 bytes counted lag=10", fiveWaiting)
}

func TestMissingPermissionsCostPrecisionAndSaySo(t *testing.T) {
	for name, test := range map[string]struct {
		denied      []kmsg.Key
		budget      config.Size
		note        string
		fetchErrors int64
	}{
		"Read":                 {[]kmsg.Key{kmsg.Fetch, kmsg.DescribeProducers}, 1 << 20, "allow Read", 2},
		"Read, with no budget": {[]kmsg.Key{kmsg.Fetch, kmsg.DescribeProducers}, 0, "Read on the topic", 0},
		"DescribeConfigs":      {[]kmsg.Key{kmsg.DescribeConfigs}, 0, "allow DescribeConfigs", 0},
	} {
		t.Run(name, func(t *testing.T) {
			l, cluster, _ := twoPartitions(t)
			cluster.Fault(kfake.Fault{Keys: test.denied, Err: kerr.TopicAuthorizationFailed, Count: -1})
			poller := l.Poller(l.Budget(test.budget))
			part := poller.Parts()[0]
			l.WantText(fmt.Sprint(kafkacases.Describe(part), " about ", part.Estimate.Records, part.Note), "AT_LEAST 0 records unknown bytes offsets lag=5 about 5", test.note)
			if part.OldestWaiting.IsZero() {
				t.Errorf("it has no age: %+v", part)
			}
			wantFetchErrors(t, poller, test.fetchErrors)
		})
	}
}

func TestOldBrokersAreAskedForOneGroupAtATime(t *testing.T) {
	t.Parallel()
	l, cluster := kafkacases.NewFake(t, kfake.MaxVersions(kversion.V2_7_0()))
	l.CreateTopic(l.Name, 1)
	l.Produce(0, 10)
	targets := []kafkaconfig.Target{{Group: "typo"}}
	for i := range int64(8) {
		targets = append(targets, kafkaconfig.Target{Group: fmt.Sprint("group-", i)})
		l.CommitAs(fmt.Sprint("group-", i), l.Name, 0, i)
	}
	poller := l.Poller(l.Spec(), targets...)
	results := poller.Results()
	l.WantText(results[0].Err, "not found")
	for i, result := range results[1:] {
		l.Want(result.Parts, fmt.Sprintf("EXACT %d records %[1]d0 bytes counted lag=%[1]d", 10-i))
	}
	if n := cluster.TakeTraffic().Requests[kmsg.OffsetFetch]; n != len(targets) {
		t.Errorf("%d groups took %d OffsetFetch requests", len(targets), n)
	}
	wantFetchErrors(t, poller, 0)
	l.WantText(l.Poller(l.Budget(0), targets[1]).Parts()[0].Note, "needs Kafka 2.8")
}
