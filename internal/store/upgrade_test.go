package store_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sourcebacklog/internal/store"
	"sourcebacklog/internal/store/bolt"
	"sourcebacklog/internal/wire"
	"sourcebacklog/test/support/harness"
)

var writeIncident = flag.Bool("write-incident", false, "write the present format's incident; never replace one that has been released")

// The incident is a deployment that is upgraded in the middle of trouble. Each format's copy of it was written
// by the release that introduced the format, once to a data folder and once to DynamoDB.
const (
	incidentPolls  = 40
	incidentConfig = `
sources:
  main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}
  landing: {type: s3, bucket: landing}
  sqs: {type: sqs}
processors:
  - {id: orders, source: main, group: orders, alarm: {records: 5}}
  - {id: muted, source: main, group: muted, alarm: {records: 5}}
  - {id: files, source: landing, prefix: in/, position: drain}
connectors:
  - id: flow
    processors: [orders, files]
    includeQueues: true
    queues: [{id: out, pushed: true}, {id: retry, source: sqs, queue: retry}]`
)

// setIncident puts the sources as they are at one of the incident's polls.
func setIncident(r *harness.Harness, poll int64) {
	r.Cluster.Groups = map[string][]*harness.Partition{
		"orders":  {{Commit: 60 * poll, End: 100 * poll}},
		"muted":   {{End: 50}},
		"files":   {{}},
		"stalled": {{End: 7}},
		"healthy": {{Commit: poll, End: poll}},
	}
	if poll < 30 {
		r.Cluster.Groups["vanished"] = []*harness.Partition{{Commit: poll, End: poll + 90}}
	}
	r.Cluster.Queued = 40
}

func pollIncident(r *harness.Harness, now *time.Time, poll int64) {
	*now = now.Add(time.Minute)
	setIncident(r, poll)
	r.Do("PUT", "/connectors/flow/queues/out/nodes/a", `{"size":{"flowFileCount":3},"items":[{"id":"x","position":1}]}`)
	r.Work(r.Plan())
	r.Sweep()
}

func incidentAnswers(r *harness.Harness) map[string]any {
	return answersTo(r, "/processors", "/connectors", "/connectors/flow/queues", "/connectors/flow/backlog/history",
		"/processors/orders/backlog/history", "/processors/main.vanished/backlog/history", "/processors/main.stalled/backlog/parts")
}

func TestAnUpgradeDuringAnIncidentLosesNothingAndSendsNothingAgain(t *testing.T) {
	if *writeIncident {
		recordIncident(t)
	}
	for format := 1; format <= store.Format; format++ {
		for _, backend := range []string{"bolt", "dynamodb"} {
			t.Run(fmt.Sprint("format ", format, " on ", backend), func(t *testing.T) {
				now := sampleTime()
				name := fmt.Sprint("testdata/incident", format)
				r := harness.New(t, incidentConfig, nil, func() time.Time { return now })
				if stored := gunzip(t, name+"."+backend+".gz"); backend == "bolt" {
					useFile(r, incidentConfig, stored, &now)
				} else {
					r.Must(r.DB.Import(stored))
				}
				var want map[string]any
				r.Must(json.Unmarshal(gunzip(t, name+".answers.gz"), &want))
				if format == 1 { // its sparkline left out the FlowFiles of a connector that also had records
					delete(want["/connectors"].(map[string]any)["connectors"].([]any)[0].(map[string]any), "trend")
				}
				if err := within(want, incidentAnswers(r)); err != nil {
					t.Error(err)
				}

				history := func() []wire.Point {
					return harness.Call[wire.History](r, 200, "GET", "/processors/orders/backlog/history", "").Points
				}
				first := history()[0]
				r.Sweep()
				for poll := range int64(35) {
					pollIncident(r, &now, incidentPolls+poll)
				}
				if sent := r.Recorder.TakeMessages(); len(sent) > 0 {
					t.Errorf("sent again: %+v", sent)
				}
				if got := history()[0]; got != first {
					t.Errorf("history began with %+v, and now with %+v", first, got)
				}
				if r.Summary("muted").MutedUntil == "" || r.Summary("main.stalled").Status != "STALLED" {
					t.Error("the mute or the stall was forgotten")
				}
				if p := harness.Call[wire.Problem](r, 502, "GET", "/processors/main.vanished/backlog", ""); p.LastKnown.Estimate.Records.OrZero() != 90 {
					t.Errorf("the vanished group shows %+v", p.LastKnown)
				}

				// The alert is still open, so its end is news.
				now = now.Add(time.Minute)
				r.Cluster.Groups["stalled"][0].Commit = 7
				r.Work(r.Plan())
				r.Sweep()
				if sent := r.Recorder.TakeMessages(); len(sent) != 1 || sent[0].Subject != "main.stalled is out of trouble" {
					t.Errorf("sent %+v", sent)
				}
			})
		}
	}
}

func recordIncident(t *testing.T) {
	name := fmt.Sprint("testdata/incident", store.Format)
	for _, backend := range []string{"bolt", "dynamodb"} {
		now := sampleTime().Add(-incidentPolls * time.Minute)
		r := harness.New(t, incidentConfig, nil, func() time.Time { return now })
		export := r.DB.Export
		if backend == "bolt" {
			export = useFile(r, incidentConfig, nil, &now)
		}
		r.Do("PUT", "/processors/muted/mute", `{"until":"2026-12-26T00:00:00Z"}`)
		for poll := range int64(incidentPolls) {
			pollIncident(r, &now, poll)
		}
		for _, m := range r.Recorder.TakeMessages() {
			t.Log(m.Subject)
		}
		answers, err := json.Marshal(incidentAnswers(r))
		stored, exportErr := export()
		r.Must(errors.Join(err, exportErr))
		writeGzip(t, name+".answers.gz", answers)
		writeGzip(t, name+"."+backend+".gz", stored)
	}
}

// useFile moves a harness to a bbolt file that holds stored. It returns a function that closes the file and reads it.
func useFile(r *harness.Harness, config string, stored []byte, now *time.Time) func() ([]byte, error) {
	path := filepath.Join(r.T.TempDir(), "backlog.db")
	r.Must(os.WriteFile(path, stored, 0o600))
	table, err := bolt.Open(path)
	r.Must(err)
	r.T.Cleanup(func() { _ = table.Close() })
	r.Store = store.New(table, func() time.Time { return *now }, slog.New(slog.NewJSONHandler(r.Recorder, nil)))
	r.Deploy(config)
	return func() ([]byte, error) {
		r.Must(table.Close())
		return os.ReadFile(path)
	}
}

func writeGzip(t *testing.T, path string, data []byte) {
	var packed bytes.Buffer
	gz := gzip.NewWriter(&packed)
	_, err := gz.Write(data)
	if err := errors.Join(err, gz.Close(), os.WriteFile(path, packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}
