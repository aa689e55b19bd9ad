package kinesis

import (
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/kinesis/kinesisconfig"
	fake "sourcebacklog/test/support/fake/kinesis"
)

type dimensions = map[string]string

func TestAMeteredConsumerIsAsFarBehindAsItsMetricSays(t *testing.T) {
	for _, c := range []struct {
		target          kinesisconfig.Target
		namespace, name string
		dimensions      dimensions
	}{
		{kinesisconfig.Target{LambdaFunction: "f"}, "AWS/Lambda", "IteratorAge", dimensions{"FunctionName": "f"}},
		{kinesisconfig.Target{FanOutConsumer: "c"}, "AWS/Kinesis", "SubscribeToShardEvent.MillisBehindLatest", dimensions{"StreamName": "web-clicks", "ConsumerName": "c"}},
		{kinesisconfig.Target{FlinkApplication: "a"}, "AWS/KinesisAnalytics", "millisBehindLatest", dimensions{"Application": "a", "Flow": "Input", "Id": "web_clicks"}},
		{kinesisconfig.Target{Metric: &kinesisconfig.Metric{Namespace: "N", Name: "Lag", Dimensions: dimensions{"a": "b"}}}, "N", "Lag", dimensions{"a": "b"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			withFixture(t, fake.Options{}, 1, func(r *fixture) {
				r.service.CreateStream("web-clicks", 1)
				r.target, r.source.spec.Stream = &c.target, "web-clicks"
				for _, value := range []float64{500_000, 90_000, -1} {
					r.service.PutMetric(c.namespace, c.name, c.dimensions, value)
					time.Sleep(time.Minute)
				}
				got := r.poll(">=0/0")[0]
				if got.MillisBehindLatest != backlog.Of(90_000) || time.Since(got.OldestWaiting) != 90*time.Second || got.Basis != backlog.Reported ||
					got.AgePrecision != backlog.Estimated || got.RetentionSeconds != backlog.Of(24*3600) {
					r.Errorf("got %+v", got)
				}
				r.service.PutMetric(c.namespace, c.name, c.dimensions, 0)
				r.poll("0/0")
				if calls := r.service.Calls("GetRecords") + r.service.Calls("GetShardIterator"); calls > 0 {
					r.Errorf("made %d calls on shards", calls)
				}
			})
		})
	}
}

func TestASilentMetricIsZeroOnlyIfNothingWasLeftUnread(t *testing.T) {
	withFixture(t, fake.Options{}, 1, func(r *fixture) {
		r.target = &kinesisconfig.Target{LambdaFunction: "f"}
		write := func(n float64) {
			r.service.PutMetric("AWS/Kinesis", "IncomingRecords", dimensions{"StreamName": "clicks"}, n)
		}
		invoke := func(age time.Duration) {
			r.service.PutMetric("AWS/Lambda", "IteratorAge", dimensions{"FunctionName": "f"}, float64(age.Milliseconds()))
		}
		after := func(pause time.Duration, want string) {
			r.Helper()
			time.Sleep(pause)
			if got := r.poll(want)[0]; got.Waiting() {
				r.Errorf("silence passed for a backlog: %+v", got)
			}
		}
		write(0)
		after(time.Hour, "0/0") // never written to

		write(5)
		after(10*time.Minute, ">=0/0") // never invoked
		invoke(time.Second)
		after(10*time.Minute, "0/0") // at the tip, then idle

		write(5)
		invoke(15 * time.Minute)
		after(10*time.Hour, ">=0/0") // died while behind, and the stream fell quiet long ago
		r.wantText(r.poll()[0].Note, "AWS/Lambda IteratorAge has no recent data point")
	})
}

func TestALongRetentionDoesNotHideWhatCameInTheHourThatTheConsumerDied(t *testing.T) {
	withFixture(t, fake.Options{Retention: 30 * 24 * time.Hour}, 1, func(r *fixture) {
		r.target = &kinesisconfig.Target{LambdaFunction: "f"}
		r.service.PutMetric("AWS/Lambda", "IteratorAge", dimensions{"FunctionName": "f"}, 100)
		time.Sleep(10 * time.Minute)
		r.poll("0/0")

		r.service.PutMetric("AWS/Kinesis", "IncomingRecords", dimensions{"StreamName": "clicks"}, 5)
		time.Sleep(10 * time.Minute)
		r.poll(">=0/0")
	})
}

func TestRecordsOlderThanCloudWatchsMinutesStillCount(t *testing.T) {
	withFixture(t, fake.Options{Retention: 30 * 24 * time.Hour}, 1, func(r *fixture) {
		r.target = &kinesisconfig.Target{LambdaFunction: "f"}
		r.service.PutMetric("AWS/Kinesis", "IncomingRecords", dimensions{"StreamName": "clicks"}, 5)
		time.Sleep(20 * 24 * time.Hour)
		r.poll(">=0/0")
		time.Sleep(11 * 24 * time.Hour)
		r.wantText(r.poll(">=0/0")[0].Note, "have expired")
		r.poll(">=0/0")
		r.service.PutMetric("AWS/Lambda", "IteratorAge", dimensions{"FunctionName": "f"}, 100)
		time.Sleep(10 * time.Minute)
		r.poll("0/0")
	})
}

// The metrics of a stream that another account shares stay in that account, so here it has none, however busy it is.
func TestAStreamThatMayBeAnotherAccountsIsNotTakenForIdle(t *testing.T) {
	const arn = "arn:aws:kinesis:us-east-1:" + fake.Account + ":stream/clicks"
	for role, want := range map[string]string{
		"":                                 ">=0/0",
		"arn:aws:iam::999999999999:role/r": ">=0/0",
		"arn:aws:iam::" + fake.Account + ":role/r": "0/0",
	} {
		withFixture(t, fake.Options{}, 1, func(r *fixture) {
			r.target = &kinesisconfig.Target{FanOutConsumer: "c"}
			r.source = New(&kinesisconfig.Source{Stream: arn, AWS: config.AWS{RoleARN: role}}, r.awsConfig(), r.source.env)
			if got := r.poll(want)[0]; !got.Backlog.Drained() {
				r.wantText(got.Note, "account "+fake.Account, "roleArn")
			}
		})
	}
}

func TestARefusedMetricIsNotSilence(t *testing.T) {
	for _, code := range []string{"AccessDenied", "Forbidden"} {
		t.Run(code, func(t *testing.T) {
			withFixture(t, fake.Options{}, 1, func(r *fixture) {
				r.target = &kinesisconfig.Target{LambdaFunction: "f"}
				r.service.Fail("GetMetricData", code, "refused")
				r.wantText(r.failure(), "cloudwatch:GetMetricData", "allow")
			})
		})
	}
}

// status polls, and gives the status that the processor would have.
func (r *fixture) status() (backlog.Status, backlog.Reading) {
	r.Helper()
	now, parts := time.Now(), r.poll()
	rules := &backlog.Rules{Interval: time.Minute, StallAfter: 10 * time.Minute}
	m := backlog.Advance(&backlog.Rules{}, nil, backlog.Measurement{StartedAt: now}, parts, nil)
	return backlog.SummarizeProcessor(rules, nil, backlog.Inputs{Measurements: []*backlog.Measurement{m}}, now).Status, parts[0]
}

func (r *fixture) wantStatus(want backlog.Status, note string) backlog.Reading {
	r.Helper()
	got, part := r.status()
	if got != want {
		r.Errorf("at %s, got %s, want %s: %+v", time.Now().Format(time.TimeOnly), got, want, part)
	}
	r.wantText(part.Note, note)
	return part
}

func (r *fixture) incoming(n float64) {
	r.service.PutMetric("AWS/Kinesis", "IncomingRecords", dimensions{"StreamName": "clicks"}, n)
}

func TestAConsumerThatFallsSilentWhileBehindIsUnknownWithItsLastLag(t *testing.T) {
	for name, c := range map[string]struct {
		target kinesisconfig.Target
		metric kinesisconfig.Metric
	}{
		"lambda": {kinesisconfig.Target{LambdaFunction: "f"}, kinesisconfig.Metric{Namespace: "AWS/Lambda", Name: "IteratorAge", Dimensions: dimensions{"FunctionName": "f"}}},
		"fan-out": {kinesisconfig.Target{FanOutConsumer: "c"}, kinesisconfig.Metric{
			Namespace: "AWS/Kinesis", Name: "SubscribeToShardEvent.MillisBehindLatest", Dimensions: dimensions{"StreamName": "clicks", "ConsumerName": "c"}}},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, fake.Options{}, 1, func(r *fixture) {
				r.target = &c.target
				r.incoming(50_000)
				for minute := range 41 {
					r.service.PutMetric(c.metric.Namespace, c.metric.Name, c.metric.Dimensions, float64(minute*60_000))
					time.Sleep(time.Minute)
				}
				time.Sleep(19 * time.Minute)
				if got := r.wantStatus(backlog.Unknown, "40m behind"); got.MillisBehindLatest != backlog.Of(40*60_000) {
					r.Errorf("got %+v", got)
				}
				time.Sleep(48 * time.Hour)
				r.wantStatus(backlog.Unknown, "have expired")
			})
		})
	}
}

func TestAFunctionsBatchingWindowIsNeitherCaughtUpNorTrouble(t *testing.T) {
	withFixture(t, fake.Options{}, 1, func(r *fixture) {
		r.target = &kinesisconfig.Target{LambdaFunction: "f"}
		r.incoming(1)
		time.Sleep(5 * time.Minute)
		r.service.PutMetric("AWS/Lambda", "IteratorAge", dimensions{"FunctionName": "f"}, 300_400)
		time.Sleep(time.Hour)
		r.wantStatus(backlog.Behind, "batching window")
	})
}

func TestAGaugeOfZeroIsCaughtUpOnlyWithASignOfProgress(t *testing.T) {
	lag := kinesisconfig.Metric{Namespace: "AWS/KinesisAnalytics", Name: "millisBehindLatest", Dimensions: dimensions{"Application": "a", "Flow": "Input", "Id": "clicks"}}
	out := kinesisconfig.Metric{Namespace: "AWS/KinesisAnalytics", Name: "numRecordsOutPerSecond", Dimensions: dimensions{"Application": "a"}}
	// run plays so many minutes in which the gauge is stuck, and records arrive and are taken at those rates.
	run := func(r *fixture, minutes int, gauge, arriving, taken float64) {
		for range minutes {
			r.service.PutMetric(lag.Namespace, lag.Name, lag.Dimensions, gauge)
			r.service.PutMetric(out.Namespace, out.Name, out.Dimensions, taken)
			r.incoming(arriving)
			time.Sleep(time.Minute)
		}
	}
	for name, target := range map[string]kinesisconfig.Target{"Flink": {FlinkApplication: "a"}, "any other": {Metric: &lag, ProgressMetric: &out}} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, fake.Options{}, 1, func(r *fixture) {
				r.target = &target
				run(r, 10, 0, 100, 2)
				r.wantStatus(backlog.CaughtUp, "")
				run(r, 30, 0, 0, 0)
				r.wantStatus(backlog.CaughtUp, "idle")
				run(r, 1, 0, 50_000, 0)
				r.wantStatus(backlog.Behind, "do not show yet")
				run(r, 5, 0, 0, 0)
				r.wantStatus(backlog.Unknown, "numRecordsOutPerSecond shows no recent progress")
				run(r, 25*60, 0, 0, 0)
				r.wantStatus(backlog.Unknown, "have expired")
				run(r, 1, 0, 100, 2)
				r.wantStatus(backlog.CaughtUp, "")
				run(r, 10, 2000, 100, 0) // blocked again, this time two seconds behind
				r.wantStatus(backlog.Unknown, "no recent progress")
			})
		})
	}
	t.Run("with no metric of progress", func(t *testing.T) {
		withFixture(t, fake.Options{}, 1, func(r *fixture) {
			r.target = &kinesisconfig.Target{Metric: &lag}
			run(r, 10, 0, 100, 2)
			r.wantStatus(backlog.Behind, "set progressMetric")
		})
	})
}
