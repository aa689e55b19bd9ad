package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/wire"
	"sourcebacklog/test/support/harness"
)

func TestASummaryHasTheDesignedShape(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("orders", 0, 0)
		r.Poll(1)
		r.Cluster.Set("orders", 1000, 25)
		r.Poll(5)
		expectJSON(t, harness.Call[any](r, 200, "GET", "/processors/orders/backlog?timezone=Europe/Paris", ""), `{
			"id": "orders", "name": "orders", "type": "kafka", "source": "main", "supportsBacklogReporting": true,
			"status": "BEHIND", "measuredAt": "2000-01-01T00:06:00Z", "worstPart": "t/0",
			"backlog": {"recordCount": 1025, "formattedRecordCount": "1,025", "byteCount": 102500, "formattedByteCount": "100.1 KB",
				"lastCaughtUp": "2000-01-01T00:01:00Z", "formattedLastCaughtUp": "5 mins ago", "precision": "EXACT"},
			"localLastCaughtUp": "2000-01-01 01:01:00 +01:00 CET", "estimate": {"recordCount": 1025, "byteCount": 102500},
			"itemCount": 1025, "basis": "counted", "ageSeconds": 240, "agePrecision": "AT_LEAST", "stuckSince": "2000-01-01T00:02:00Z",
			"offsetLag": 1025, "consumeRate": 0, "produceRate": 3.4166666666666665, "idleSeconds": 240, "lastArrival": "2000-01-01T00:02:00Z",
			"fetchErrorTotal": 0, "fetchErrorRate": 0, "missing": []}`)
	})
}

func TestWhereThereIsNoFigureTheStatusSaysWhy(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		expectProblem(r, 503, wire.CodeNotMeasured, "not measured yet", "GET", "/processors/orders/backlog", "")
		expectProblem(r, 409, wire.CodeNotSupported, "no source", "GET", "/processors/sink/backlog", "")
		expectProblem(r, 409, wire.CodeNotSupported, "no processor", "POST", "/connectors/idle/backlog-requests", "")
		expectProblem(r, 404, wire.CodeNotFound, "among the connectors", "GET", "/connectors/orders/backlog", "")
		expectProblem(r, 400, wire.CodeBadRequest, "IANA", "GET", "/processors/orders/backlog?timezone=Mars", "")

		delete(r.Cluster.Groups, "refunds")
		r.Poll(1)
		expectProblem(r, 502, wire.CodeReportingFailed, `group "refunds": not found`, "GET", "/processors/refunds/backlog", "")
		r.Cluster.Down = harness.ErrRefused
		r.Poll(1)
		for _, path := range []string{"/processors/orders/backlog", "/processors/orders/backlog/parts", "/connectors/flow/backlog"} {
			if p := expectProblem(r, 502, wire.CodeReportingFailed, "connection refused", "GET", path, ""); p.LastKnown.Backlog.RecordCount != backlog.Of(1025) {
				t.Errorf("%s: lastKnown is %+v", path, p.LastKnown.Backlog)
			}
		}

		r.Cluster.Down = nil
		r.Poll(1)
		time.Sleep(3*time.Minute + time.Second) // with no poll and no sweep
		expectProblem(r, 503, wire.CodeNotMeasured, "stale", "GET", "/processors/orders/backlog", "")
		expectProblem(r, 503, wire.CodeNotMeasured, "stale", "GET", "/connectors/flow/backlog", "")
		if e := harness.Call[wire.List](r, 200, "GET", "/processors", "").Processors[1]; e.ID != "orders" || e.Status != backlog.Unknown || e.Backlog != nil {
			t.Errorf("the list shows %+v", e)
		}
	})
}

func TestListsAndPartsArePaged(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("orders", 0, 5, 9, 0, 0)
		r.Cluster.Groups["orders"][3].Broken = "no leader"
		r.Poll(2)
		var got []string
		for token := ""; got == nil || token != ""; {
			page := harness.Call[wire.List](r, 200, "GET", "/processors?limit=3&pageToken="+token, "")
			for _, e := range page.Processors {
				got = append(got, e.ID)
			}
			token = page.NextPageToken
		}
		if want := []string{"jet", "orders", "refunds", "sink"}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		if only := harness.Call[wire.List](r, 200, "GET", "/processors?component=refunds", "").Processors; len(only) != 1 || only[0].ID != "refunds" {
			t.Errorf("asking for one gave %+v", only)
		}
		got = nil
		for token := ""; got == nil || token != ""; {
			page := harness.Call[wire.Parts](r, 200, "GET", "/connectors/flow/backlog/parts?limit=2&pageToken="+token, "")
			for _, p := range page.Parts {
				got = append(got, p.Processor+":"+p.ID+p.Error)
			}
			token = page.NextPageToken
		}
		if want := []string{"orders:t/3no leader", "orders:t/2", "orders:t/1", "orders:t/0", "refunds:t/0", "orders:t/4"}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		expectJSON(t, harness.Call[wire.List](r, 200, "GET", "/connectors", "").Connectors[0].Trend, `[14, 14]`)
		expectProblem(r, 400, wire.CodeBadRequest, "from 1 to 1000", "GET", "/processors?limit=1001", "")
		expectProblem(r, 400, wire.CodeBadRequest, "from is after to", "GET", "/processors/orders/backlog/history?from=2001-01-01T00:00:00Z", "")
	})
}

func TestAConnectorSumsItsProcessorsAndNamesThoseThatFail(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("refunds", 5)
		r.Poll(1)
		if s := harness.Call[wire.Summary](r, 200, "GET", "/connectors/flow/backlog", ""); s.Backlog.RecordCount != backlog.Of(1030) || s.Backlog.Precision != backlog.Exact {
			t.Errorf("got %+v", s.Backlog)
		}
		delete(r.Cluster.Groups, "refunds")
		r.Poll(11)
		s := harness.Call[wire.Summary](r, 200, "GET", "/connectors/flow/backlog", "")
		if s.Backlog.RecordCount != backlog.Of(1025) || s.Backlog.Precision != backlog.AtLeast || s.Missing[0].ID != "refunds" || s.Status != backlog.Stalled {
			t.Errorf("got %+v", s)
		}
	})
}

func TestQueuesStandBesideTheBacklogUnlessIncluded(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		const snapshot = `{"size":{"flowFileCount":3,"byteCount":30},"items":[{"id":"a","position":1,"size":10}]}`
		r.Cluster.Queued = 40
		r.Poll(1)
		r.Push("jet", "n1", `{"backlog":{"flowFileCount":2,"byteCount":20,"precision":"EXACT"}}`)
		for _, connector := range []string{"flow", "whole"} {
			harness.Call[wire.Receipt](r, 200, "PUT", "/connectors/"+connector+"/queues/out/nodes/n1", snapshot)
		}
		r.Stream()
		if s := harness.Call[wire.Summary](r, 200, "GET", "/connectors/flow/backlog", ""); s.Backlog.FlowFileCount.Known() || s.Queued.FlowFiles != backlog.Of(3) {
			t.Errorf("got %+v, with %+v queued", s.Backlog, s.Queued)
		}
		// SQS only guesses, so it adds to the estimate, and the sum cannot be exact.
		s := harness.Call[wire.Summary](r, 200, "GET", "/connectors/whole/backlog", "")
		if s.Backlog.FlowFileCount != backlog.Of(5) || s.Backlog.Precision != backlog.AtLeast || s.Estimate.FlowFiles != backlog.Of(45) {
			t.Errorf("got %+v, estimated %+v", s.Backlog, s.Estimate)
		}
		expectJSON(t, harness.Call[any](r, 200, "GET", "/connectors/whole/queues", ""), `{"queues": [
			{"id": "out", "node": "n1", "takenAt": "2000-01-01T00:01:00Z", "listed": true,
			 "size": {"flowFileCount": 3, "byteCount": 30}, "items": [{"id": "a", "position": 1, "size": 10}]},
			{"id": "retry", "takenAt": "2000-01-01T00:01:00Z", "estimate": {"flowFileCount": 40}}]}`)

		r.Poll(4)
		if q := harness.Call[wire.Queues](r, 200, "GET", "/connectors/flow/queues", "").Queues[0]; q.Size.Known() || !strings.Contains(q.Error, "silent") {
			t.Errorf("a silent node's queue shows %+v", q)
		}
		expectProblem(r, 400, wire.CodeBadRequest, "size says that 0", "PUT", "/connectors/flow/queues/out/nodes/n1", `{"size":{"flowFileCount":0},"items":[{"id":"a"}]}`)
		expectProblem(r, 409, wire.CodeNotSupported, "takes no pushes", "PUT", "/connectors/whole/queues/retry/nodes/n1", snapshot)
		expectProblem(r, 404, wire.CodeNotFound, "no queue", "PUT", "/connectors/whole/queues/other/nodes/n1", snapshot)
	})
}

func TestAPeekIsCutAndLoggedWithItsCallerAndNeverItsContent(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		for query, want := range map[string]backlog.PeekOptions{
			"":                               {Count: 10},
			"count=1&showServerMarker=true":  {Count: 1, ShowServerMarker: true},
			"count=1&showTxnAborted=true":    {Count: 1, ShowTxnAborted: true},
			"count=100&showTxnUncommitted=1": {Count: 100, ShowTxnUncommitted: true},
			"count=1&transactionIsolationLevel=READ_UNCOMMITTED": {Count: 1, ShowTxnUncommitted: true, ShowTxnAborted: true},
			"part=3&transactionIsolationLevel=READ_COMMITTED":    {Count: 10, Part: "3", ReadCommitted: true},
		} {
			m := harness.Call[wire.Messages](r, 200, "GET", "/processors/orders/peek?"+query, "").Messages[0]
			if *m.Key != fmt.Sprintf("%+v", want) || m.PayloadEncoding != "base64" || !m.Truncated || len(*m.Payload) > backlog.MaxPeekBytes*4/3 {
				t.Errorf("%q gave key %q, and %d bytes of %s", query, *m.Key, len(*m.Payload), m.PayloadEncoding)
			}
		}
		if log := r.Recorder.Log(); strings.Count(log, `"msg":"peek","audit":true,"caller":"`+harness.Admin) != 6 || strings.Contains(log, "secret") {
			t.Errorf("the log is %s", log)
		}
		expectProblem(r, 400, wire.CodeBadRequest, "from 1 to 100", "GET", "/processors/orders/peek?count=101", "")
		expectProblem(r, 409, wire.CodeNotSupported, "no source", "GET", "/processors/jet/peek", "")
		r.Cluster.Down = harness.ErrRefused
		expectProblem(r, 502, wire.CodeReportingFailed, "refused", "GET", "/processors/orders/peek", "")
	})
}

func TestAMuteNeedsATimeWithinThirtyDaysAndCanBeEnded(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		for _, body := range []string{`{}`, `{"until":"1999-12-31T00:00:00Z"}`, `{"until":"2000-03-01T00:00:00Z"}`} {
			expectProblem(r, 400, wire.CodeBadRequest, "next 30 days", "PUT", "/processors/orders/mute", body)
		}
		harness.Call[wire.Mute](r, 200, "PUT", "/processors/orders/mute", `{"until":"2000-01-02T01:00:00+01:00"}`)
		if r.Poll(1); r.Summary("orders").MutedUntil != "2000-01-02T00:00:00Z" {
			t.Error("it is not muted")
		}
		harness.Call[any](r, 204, "DELETE", "/processors/orders/mute", "")
		if r.Stream(); r.Summary("orders").MutedUntil != "" {
			t.Error("it is still muted")
		}
	})
}

func TestAConsumerThatIsKnownOnlyByAMetricCannotBePeekedAt(t *testing.T) {
	run(t, `{sources: {k: {type: kinesis, stream: clicks}}, processors: [{id: p, source: k, lambdaFunction: f}]}`, func(_ *testing.T, r *harness.Harness) {
		expectProblem(r, 409, wire.CodeNotSupported, "no position", "GET", "/processors/p/peek", "")
	})
}
