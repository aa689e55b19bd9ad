package local

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/aggregate"
	"sourcebacklog/internal/api"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/test/support/harness"
)

// simulate runs a pipeline on the harness's sources for a time, and calls during while it does.
func simulate(r *harness.Harness, dir string, lasting time.Duration, during func(*Pipeline)) {
	r.Config.Webhook = &config.Webhook{URL: "env:HOOK"}
	p, err := open(Options{Config: r.Config, Dir: dir, Log: slog.New(slog.DiscardHandler)}, r.Cluster.Open,
		func(source.Secrets) aggregate.Receivers { return r.Recorder })
	r.Must(err)
	ctx, stop := context.WithTimeout(r.T.Context(), lasting)
	defer stop()
	ended := make(chan error)
	go func() { ended <- p.Run(ctx) }()
	during(p)
	r.Must(<-ended)
	r.Must(p.Close())
}

func subjects(r *harness.Harness) (all []string) {
	for _, m := range r.Recorder.TakeMessages() {
		all = append(all, m.Subject)
	}
	return all
}

func TestARestartAfterDowntimeAnnouncesOnlyWhatStaysSilent(t *testing.T) {
	const yaml = `
interval: %s
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"]}}
processors: [{id: p, source: main, group: g}, {id: live, pushed: true}, {id: dead, pushed: true}]`
	for _, interval := range []time.Duration{time.Second, time.Minute, time.Hour} {
		harness.Run(t, fmt.Sprintf(yaml, interval), func(t *testing.T, r *harness.Harness) {
			dir := t.TempDir()
			push := func(p *Pipeline, id string) {
				body := strings.NewReader(`{"backlog":{"recordCount":0,"precision":"EXACT"}}`)
				p.Handler().ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(api.WithIAMCaller(t.Context(), harness.Admin), "PUT", "/processors/"+id+"/nodes/a", body))
			}
			r.Cluster.Set("g", 0)
			simulate(r, dir, interval, func(p *Pipeline) { push(p, "live"); push(p, "dead") })

			time.Sleep(10 * time.Hour)
			r.Cluster.Measuring = func(context.Context, source.Request) { time.Sleep(5 * time.Second) }
			lasting := max(4*interval, 40*time.Second)
			simulate(r, dir, lasting, func(p *Pipeline) {
				for range lasting / interval {
					time.Sleep(interval)
					push(p, "live")
				}
			})
			if got := subjects(r); !slices.Equal(got, []string{"dead is UNKNOWN"}) {
				t.Errorf("at an interval of %s it sent %q", interval, got)
			}
		})
	}
}

func TestTasksThatWaitTheirTurnAreNotDroppedAsOverdue(t *testing.T) {
	harness.Run(t, `{interval: 1s, sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}}`, func(t *testing.T, r *harness.Harness) {
		for i := range concurrentTasks*1000 + 1 {
			r.Cluster.Set(fmt.Sprint("g", i), 0)
		}
		r.Cluster.Measuring = func(context.Context, source.Request) { time.Sleep(1100 * time.Millisecond) }
		if simulate(r, t.TempDir(), 2*time.Second, func(*Pipeline) {}); r.Cluster.Measures != concurrentTasks+1 {
			t.Errorf("%d tasks were begun", r.Cluster.Measures)
		}
	})
}

func TestAMessageFollowsThePollThatProvesItWithoutWaitingForTheSweep(t *testing.T) {
	const yaml = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"]}}
processors: [{id: p, source: main, group: g, alarm: {records: 10, for: 1m}}]`
	harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("g", 50)
		simulate(r, t.TempDir(), time.Minute+20*time.Second, func(*Pipeline) {}) // it polls at 0 s and 60 s, and sweeps at 30 s
		if got := subjects(r); !slices.Equal(got, []string{"p is past its alarm threshold"}) {
			t.Errorf("within 20 s of the second poll it sent %q", got)
		}
	})
}
