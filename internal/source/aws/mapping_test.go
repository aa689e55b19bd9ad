package aws_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/test/support/accounttest"
	fake "sourcebacklog/test/support/fake/aws"
)

const (
	discovering = "sources: {a: {type: aws, discover: true}}"
	onClicks    = "a.lambda.count.kinesis.clicks"
)

// withMapping runs a test on a function that has kept pace with its stream for ten minutes.
func withMapping(t *testing.T, test func(*testing.T, *accounttest.World, *fake.Stream, *fake.Mapping)) {
	t.Helper()
	accounttest.Run(t, discovering, func(t *testing.T, w *accounttest.World) {
		stream := w.CreateStream("clicks", 2)
		m := w.CreateMapping("count", stream.ARN)
		w.Each(10, func() { stream.Write(0, 10); m.Invoked(200 * time.Millisecond) })
		w.Want(onClicks, backlog.CaughtUp)
		test(t, w, stream, m)
	})
}

func TestAFunctionOnAStreamThatGoesQuietWakesNobody(t *testing.T) {
	withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
		w.Poll(20)
		w.Each(3, func() { stream.Write(0, 10); m.Invoked(time.Second); w.Poll(12) })
		w.Want(onClicks, backlog.CaughtUp)
		w.WantTold()
	})
}

func TestADisabledMappingIsStoppedOnceDataWaitsAndRecoversWhenItIsRead(t *testing.T) {
	withMapping(t, func(t *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
		m.Set("State", "Disabled")
		w.Poll(15)
		w.Want(onClicks, backlog.CaughtUp, "has been disabled since")
		stream.Write(1, 30)
		w.Poll(1)
		w.Want(onClicks, backlog.Stopped, "function count has been disabled")
		w.TakeReads()
		w.Each(19, func() { stream.Write(1, 30) })
		s := w.Want(onClicks, backlog.Stopped)
		if n := s.ItemCount.OrZero(); n < 500 || n > 600 || s.AgeSeconds.OrZero() < 20*60 || *s.RetentionUsed != 0.014 || len(w.TakeReads()) > 0 {
			t.Errorf("got %+v", s.Figures)
		}
		w.WantTold("TROUBLE " + onClicks)

		m.Set("State", "Enabled").Invoked(20 * time.Minute) // it reads them all within that minute
		w.Poll(30)
		w.Want(onClicks, backlog.CaughtUp)
		w.WantTold("RECOVERED " + onClicks)
	})
}

func TestAMappingThatWasJustDisabledIsStoppedBeforeCloudWatchShowsIt(t *testing.T) {
	withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
		m.Set("State", "Disabled")
		w.Each(1, func() { stream.Write(0, 10) })
		w.Want(onClicks, backlog.Stopped)
		w.Each(8, func() { stream.Write(0, 10) })
		w.WantTold("TROUBLE " + onClicks)
	})
}

func TestOneLookFindsAMappingThatWasDisabledLongAgo(t *testing.T) {
	for _, denied := range []string{"", "cloudwatch", "kinesis"} {
		accounttest.Run(t, discovering, func(t *testing.T, w *accounttest.World) {
			stream := w.CreateStream("clicks", 1)
			m := w.CreateMapping("count", stream.ARN)
			stream.Write(0, 5)
			m.Invoked(time.Second)
			time.Sleep(time.Hour)
			m.Set("State", "Disabled")
			stream.Write(0, 40)
			time.Sleep(6 * time.Hour)
			w.Deny(denied)
			w.Poll(1)
			s := w.Want(onClicks, backlog.Stopped, denied)
			if periods := w.TakeMeter().Periods; periods > 500 {
				t.Errorf("it asked for %d periods", periods)
			}
			if s.AgeSeconds.OrZero() < 6*3600 || s.AgeSeconds.OrZero() > 7*3600+60 || denied != "cloudwatch" && s.ItemCount != backlog.Of(40) {
				t.Errorf("with %q denied, got %+v", denied, s.Figures)
			}
		})
	}
}

func TestWritesSinceAMappingWasDisabledAreCountedOnceAndOnlyWhileTheyAreKept(t *testing.T) {
	accounttest.Run(t, discovering, func(t *testing.T, w *accounttest.World) {
		live, dead := w.CreateStream("clicks", 1), w.CreateStream("dead", 1)
		w.CreateMapping("count", live.ARN).Set("State", "Disabled")
		w.CreateMapping("old", dead.ARN).Set("State", "Disabled")
		dead.Write(0, 9)
		time.Sleep(48 * time.Hour)
		for range 300 {
			live.Write(0, 1)
			time.Sleep(time.Minute)
		}
		w.Poll(10)
		if s := w.Want(onClicks, backlog.Stopped); s.ItemCount != backlog.Of(300) {
			t.Errorf("got %+v", s.Figures)
		}
		w.Want("a.lambda.old.kinesis.dead", backlog.CaughtUp, "disabled")
	})
}

func TestAFailingMappingShowsItsLastResultAndStallsOnce(t *testing.T) {
	for seed := range uint64(4) {
		withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
			since, rng, result := time.Now(), rand.New(rand.NewPCG(seed, 1)), 0
			w.Each(39, func() {
				stream.Write(0, 10)
				m.Invoked(time.Since(since) + time.Duration(rng.IntN(55))*time.Second)
				result++ // its other shard still works
				m.Set("LastProcessingResult", []string{"OK", "PROBLEM: Function call failed"}[result%2])
			})
			w.Want(onClicks, backlog.Stalled, "last gave the result PROBLEM: Function call failed")
			w.WantTold("TROUBLE " + onClicks)
		})
	}
}

func TestRecordsThatExpireUnderAFailingFunctionAreNoProgress(t *testing.T) {
	withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
		m.Set("MaximumRecordAgeInSeconds", 1800).Set("LastProcessingResult", "PROBLEM: Function call failed")
		since, rng := time.Now(), rand.New(rand.NewPCG(1, 1))
		w.Each(60, func() {
			stream.Write(0, 10)
			m.Invoked(min(time.Since(since), 29*time.Minute) + time.Duration(rng.IntN(55))*time.Second)
		})
		w.Want(onClicks, backlog.Stalled, "records are expiring")
		w.WantTold("TROUBLE " + onClicks)
	})
}

func TestAFunctionThatIsNoLongerInvokedStallsThoughItsMappingSaysOK(t *testing.T) {
	withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, _ *fake.Mapping) {
		w.Each(19, func() { stream.Write(0, 10) })
		w.Want(onClicks, backlog.Stalled, "IncomingRecords")
	})
}

func TestAFilterThatPassesOverEveryRecordIsNoStall(t *testing.T) {
	withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
		m.Set("FilterCriteria", map[string]any{"Filters": []any{map[string]string{"Pattern": "{}"}}})
		w.Each(30, func() { stream.Write(0, 10) })
		w.Want(onClicks, backlog.CaughtUp, "not being invoked")
		w.WantTold()
	})
}

func TestAFunctionThatWorksThroughABurstFallsBehindAndDoesNotStall(t *testing.T) {
	withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
		stream.Write(0, 1000)
		since := time.Now()
		w.Each(30, func() { m.Invoked(time.Since(since) * 99 / 100) })
		w.Want(onClicks, backlog.FallingBehind)
		w.WantTold()
	})
}

func TestOneMetricForSeveralStreamsIsSaidAndAskedOnce(t *testing.T) {
	accounttest.Run(t, discovering, func(t *testing.T, w *accounttest.World) {
		onStream := w.CreateMapping("count:live", w.CreateStream("clicks", 1).ARN)
		w.CreateMapping("count:live", fake.ARN("dynamodb", "table/orders/stream/2026-01-01T00:00:00.000"))
		w.Each(5, func() { onStream.Invoked(5 * time.Minute) })
		w.TakeMeter()
		w.Poll(1)
		s := w.Want("a.lambda.count~3Alive.dynamodb.orders", backlog.Behind, "the worst of clicks, orders")
		if s.Name != "lambda.count:live.dynamodb.orders" || s.AgeSeconds != backlog.Of(300) || w.TakeMeter().Metrics != 4 { // its lag, and three that say why
			t.Errorf("got %+v", s)
		}
	})
}

func TestADisabledMappingOnATableIsStoppedByItsWrites(t *testing.T) {
	accounttest.Run(t, discovering, func(_ *testing.T, w *accounttest.World) {
		m := w.CreateMapping("audit", fake.ARN("dynamodb", "table/orders/stream/2026-01-01T00:00:00.000"))
		m.Invoked(time.Second)
		w.Poll(2)
		m.Set("State", "Disabled")
		w.Each(4, func() { w.AddMetric("AWS/DynamoDB", "ConsumedWriteCapacityUnits", 3, "TableName", "orders") })
		w.Want("a.lambda.audit.dynamodb.orders", backlog.Stopped, "the table has had writes")
	})
}

func TestAFailingMappingWithNoMetricIsNotCaughtUp(t *testing.T) {
	accounttest.Run(t, discovering, func(_ *testing.T, w *accounttest.World) {
		w.CreateMapping("count", w.CreateStream("clicks", 1).ARN).Set("LastProcessingResult", "PROBLEM: Access denied")
		w.Poll(1)
		w.Want(onClicks, backlog.Unknown, "PROBLEM: Access denied")
		w.Deny("cloudwatch")
		w.Poll(1)
		w.Want(onClicks, backlog.Unknown, "PROBLEM: Access denied", "allow cloudwatch:GetMetricData")
	})
}

func TestAQueueNamesItsFunctionAndIsStoppedWithItsMapping(t *testing.T) {
	const yaml = discovering + "\nrules: [{match: {name: sqs.nightly}, runsEvery: 24h}]"
	accounttest.Run(t, yaml, func(t *testing.T, w *accounttest.World) {
		q, nightly := w.CreateQueue("jobs"), w.CreateQueue("nightly").Send(1)
		m := w.CreateMapping("worker", q.ARN)
		w.CreateMapping("batch", nightly.ARN).Set("State", "Disabled")
		w.Poll(1)
		if s := w.Want("a.sqs.jobs", backlog.CaughtUp); s.Name != "lambda.worker.sqs.jobs" {
			t.Errorf("its name is %s", s.Name)
		}
		m.Set("State", "Disabled")
		q.Send(3)
		w.Poll(1)
		w.Want("a.sqs.jobs", backlog.Stopped, "function worker has been disabled")
		w.WantTold("TROUBLE a.sqs.jobs")
	})
}

func TestAKafkaMappingGivesItsFunctionsNameToTheGroup(t *testing.T) {
	const yaml = `
sources: {a: {type: aws, discover: true, labelsFromTags: [team]}, main: {type: kafka, brokers: h, discover: true}}
rules: [{match: {labels: {team: search}}, alarm: {records: 1}}, {match: {name: chosen}, labels: {by: group}}]`
	accounttest.Run(t, yaml, func(t *testing.T, w *accounttest.World) {
		cluster := fake.ARN("kafka", "cluster/main/1")
		m := w.CreateMapping("indexer", cluster)
		w.Tag(fake.ARN("lambda", "function:indexer"), "team", "search")
		w.CreateMapping("mailer", cluster).Set("AmazonManagedKafkaEventSourceConfig", map[string]string{"ConsumerGroupId": "chosen"})
		for _, group := range []string{m.UUID, "chosen", "other"} {
			w.Cluster.Set(group, 5)
		}
		w.Work(w.Plan())
		if s := w.Summary("main." + m.UUID); s.Name != "indexer" || len(s.Breaches) != 1 {
			t.Errorf("before any sweep, got %+v", s)
		}
		w.Deny("lambda")
		w.Poll(6)
		w.WantListed("main."+m.UUID+" function=indexer,team=search", "main.chosen by=group,function=mailer", "main.other")
	})
}
