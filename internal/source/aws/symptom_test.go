package aws_test

import (
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/test/support/accounttest"
	fake "sourcebacklog/test/support/fake/aws"
)

// wantDiagnosis takes an empty code for none.
func wantDiagnosis(w *accounttest.World, id string, code backlog.Code, words string) {
	w.T.Helper()
	var got backlog.Code
	var said string
	if d := w.Summary(id).Diagnosis; d != nil {
		got, said = d.Code, d.Text+". "+d.Advice
	}
	if got != code || !strings.Contains(said, words) {
		w.T.Errorf("got the diagnosis %q (%s), want %q with %q", got, said, code, words)
	}
}

func TestAFunctionOnAStreamIsDiagnosedByItsOwnMetrics(t *testing.T) {
	for name, c := range map[string]struct {
		minute func(m *fake.Mapping, behind time.Duration)
		code   backlog.Code
		words  string
	}{
		"throttled on every call": {
			func(m *fake.Mapping, behind time.Duration) { m.Called(behind, fake.IsThrottled) },
			backlog.FunctionThrottled, "function count was throttled on 3 of 3 calls in 3m",
		},
		"throttled on half": {
			func(m *fake.Mapping, behind time.Duration) { m.Called(behind, fake.IsThrottled); m.Invoked(behind / 2) },
			backlog.FunctionThrottled, "3 of 6 calls",
		},
		"failing": {
			func(m *fake.Mapping, behind time.Duration) { m.Called(behind, fake.Fails) },
			backlog.FunctionFailing, "function count failed on 3 of 3 calls in 3m",
		},
		"failing on one shard of many": {
			func(m *fake.Mapping, behind time.Duration) {
				m.Set("LastProcessingResult", "PROBLEM: Function call failed").Called(behind, fake.Fails)
				for range 99 {
					m.Invoked(time.Second)
				}
			},
			backlog.FunctionFailing, "3 of 300 calls",
		},
		"slow, with the odd error": {
			func(m *fake.Mapping, behind time.Duration) {
				m.Called(behind/2, fake.Fails)
				for range 99 {
					m.Invoked(behind / 2)
				}
			},
			"", "",
		},
		"not called at all": {func(*fake.Mapping, time.Duration) {}, backlog.StuckAll, "no progress has been seen"},
	} {
		t.Run(name, func(t *testing.T) {
			withMapping(t, func(_ *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
				since := time.Now()
				w.Each(18, func() { stream.Write(0, 10); c.minute(m, time.Since(since)) })
				wantDiagnosis(w, onClicks, c.code, c.words)

				m.Set("LastProcessingResult", "OK")
				w.Each(8, func() { stream.Write(0, 10); m.Invoked(200 * time.Millisecond) })
				w.Want(onClicks, backlog.CaughtUp)
				wantDiagnosis(w, onClicks, "", "")
			})
		})
	}
}

func TestAFunctionOnAQueueIsDiagnosedByItsOwnMetrics(t *testing.T) {
	for name, c := range map[string]struct {
		succeed, others int
		outcome         fake.Outcome
		code            backlog.Code
		words           string
	}{
		"throttled":         {0, 10, fake.IsThrottled, backlog.FunctionThrottled, "function worker:live was throttled on 30 of 30 calls"},
		"failing on most":   {2, 8, fake.Fails, backlog.FunctionFailing, "failed on 24 of 30 calls"},
		"only slow":         {2, 0, fake.Fails, "", ""},
		"not called at all": {0, 0, fake.Fails, backlog.StuckAll, "no progress has been seen"},
	} {
		t.Run(name, func(t *testing.T) {
			accounttest.Run(t, discovering, func(_ *testing.T, w *accounttest.World) {
				q := w.CreateQueue("jobs")
				m := w.CreateMapping("worker:live", q.ARN)
				w.Each(12, func() { m.Deliver(q.Send(10), c.succeed, fake.Succeeds); m.Deliver(q, c.others, c.outcome) })
				for range 4 { // some of these polls do not read the metrics
					w.Each(1, func() { m.Deliver(q.Send(10), c.succeed, fake.Succeeds); m.Deliver(q, c.others, c.outcome) })
					wantDiagnosis(w, "a.sqs.jobs", c.code, c.words)
				}
			})
		})
	}
}

func TestAFunctionThatKeepsPaceIsNotAskedWhy(t *testing.T) {
	withMapping(t, func(t *testing.T, w *accounttest.World, stream *fake.Stream, m *fake.Mapping) {
		q := w.CreateQueue("jobs").Send(5)
		onQueue := w.CreateMapping("worker", q.ARN)
		minute := func() {
			stream.Write(0, 10)
			m.Called(time.Second, fake.Fails)
			m.Invoked(time.Second)
			onQueue.Deliver(q.Send(10), 10, fake.Succeeds)
		}
		w.Each(12, minute)
		w.TakeMeter()
		w.Each(10, minute)
		if got := w.TakeMeter().Metrics; got != 15 {
			t.Errorf("ten polls read %d metrics, want the stream's one and the queue's two at every second", got)
		}
		wantDiagnosis(w, onClicks, "", "")
	})
}

func TestAQueueThatSomethingElseReadsIsNotSaidToHaveNoConsumer(t *testing.T) {
	accounttest.Run(t, discovering, func(_ *testing.T, w *accounttest.World) {
		q := w.CreateQueue("jobs")
		w.CreateMapping("old", q.ARN).Set("State", "Disabled")
		w.Each(20, func() { q.Send(10).Consume(5) })
		wantDiagnosis(w, "a.sqs.jobs", "", "")
	})
}
