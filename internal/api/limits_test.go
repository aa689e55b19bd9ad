package api_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/catalog"
	"sourcebacklog/internal/wire"
	"sourcebacklog/test/support/harness"
)

// These tests spell out the figures of docs/limits.md, so that neither changes without the other.

func TestIDsAndNamesWorkAtTheirLimitsAndAreRefusedBeyond(t *testing.T) {
	const yaml = `{sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}, processors: [{id: %s, pushed: true}]}`
	longest := strings.Repeat("x", 200)
	if _, err := catalog.Parse("long.yaml", fmt.Appendf(nil, yaml, longest+"x")); err == nil || !strings.Contains(err.Error(), "200") {
		t.Errorf("an id of 201 characters gave %v", err)
	}
	harness.Run(t, fmt.Sprintf(yaml, longest), func(t *testing.T, r *harness.Harness) {
		r.Push(longest, longest, whole(`"recordCount":1`))
		expectProblem(r, 400, wire.CodeBadRequest, "1 to 200", "PUT", "/processors/"+longest+"/nodes/x"+longest, whole(""))

		fits := strings.Repeat("y", 1000-len("main."))
		for _, group := range []string{fits, fits + "y", strings.Repeat("\xff", 255)} {
			r.Cluster.Set(group, 1)
		}
		r.Poll(1)
		for _, id := range []string{longest, "main." + fits, "main." + strings.Repeat("~FF", 255)} {
			r.Summary(id)
		}
		if failed := harness.Call[wire.List](r, 200, "GET", "/processors", "").Sources; len(failed) != 1 || !strings.Contains(failed[0].Error, "too long") {
			t.Errorf("a discovered id of 1,001 characters gave %+v", failed)
		}
	})
}

func TestASnapshotHoldsAHundredItems(t *testing.T) {
	run(t, flows, func(_ *testing.T, r *harness.Harness) {
		const path = "/connectors/flow/queues/out/nodes/a"
		snapshot := func(n int) string {
			return `{"size":{"flowFileCount":500},"items":[` + strings.Join(slices.Repeat([]string{`{"id":"a"}`}, n), ",") + `]}`
		}
		harness.Call[wire.Receipt](r, 200, "PUT", path, snapshot(100))
		expectProblem(r, 400, wire.CodeBadRequest, "100", "PUT", path, snapshot(101))
	})
}

func TestASummaryNamesAHundredMissingPartsAndCountsAll(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("orders", make([]int64, 151)...)
		for _, p := range r.Cluster.Groups["orders"][1:] {
			p.Broken = "no leader"
		}
		r.Poll(1)
		s, row := r.Summary("orders"), harness.Call[wire.List](r, 200, "GET", "/processors?component=orders", "").Processors[0]
		if len(s.Missing) != 100 || s.MissingCount != 150 || len(row.Missing) != 1 || row.MissingCount != 150 {
			t.Errorf("the summary names %d of %d, and the list %d of %d", len(s.Missing), s.MissingCount, len(row.Missing), row.MissingCount)
		}
	})
}

func TestATaskHasFourFifthsOfTheIntervalAtItsSource(t *testing.T) {
	for interval, want := range map[string]time.Duration{"5s": 15 * time.Second, "1m": 48 * time.Second, "1h": 4 * time.Minute} {
		run(t, "interval: "+interval+flows, func(t *testing.T, r *harness.Harness) {
			r.Cluster.Measuring = func(ctx context.Context, _ source.Request) {
				if deadline, _ := ctx.Deadline(); time.Until(deadline) != want {
					t.Errorf("with an interval of %s it has %s", interval, time.Until(deadline))
				}
			}
			if r.Poll(1); r.Cluster.Measures == 0 {
				t.Error("nothing was measured")
			}
		})
	}
}

func TestASilenceWhosePatternWouldCompileLargeGets400(t *testing.T) {
	run(t, flows, func(_ *testing.T, r *harness.Harness) {
		body := `{"match": {"name": "(` + strings.Repeat("a", 980) + `){1000}"}, "until": "2000-01-01T01:00:00Z"}`
		expectProblem(r, 400, wire.CodeBadRequest, "the limit is 2000", "POST", "/silences", body)
	})
}
