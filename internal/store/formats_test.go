package store_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"sourcebacklog/test/support/harness"
)

const sampleConfig = `
sources:
  main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}
  clicks: {type: kinesis, stream: clicks}
  landing: {type: s3, bucket: landing}
  events: {type: pulsar, url: "http://127.0.0.1:1"}
processors:
  - {id: orders, source: main, group: orders, topics: [t], alarm: {records: 5}}
  - {id: jet, pushed: true}
  - {id: a, source: clicks, checkpointTable: my-app}
  - {id: b, source: landing, prefix: in/, position: drain}
  - {id: c, source: events, topic: "persistent://public/default/t", subscription: s}
connectors: [{id: flow, processors: [orders, jet], queues: [{id: out, pushed: true}]}]`

// answersTo returns the API's reply to each path.
func answersTo(r *harness.Harness, paths ...string) map[string]any {
	all := map[string]any{}
	for _, path := range paths {
		all[path] = harness.Call[any](r, 200, "GET", path, "")
	}
	return all
}

// within returns the first place where got lacks, or differs from, something in want. A later release may add fields.
func within(want, got any) error {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key, value := range want {
			if key == "actions" { // the caller's, from the config and not from the store
				continue
			}
			if err := within(value, got[key]); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			return fmt.Errorf("%d items became %d", len(want), len(got))
		}
		for i := range want {
			if err := within(want[i], got[i]); err != nil {
				return fmt.Errorf("%d: %w", i, err)
			}
		}
	default:
		if want != got {
			return fmt.Errorf("%v became %v", want, got)
		}
	}
	return nil
}

func sampleTime() time.Time { return time.Date(2026, 12, 25, 8, 0, 0, 0, time.UTC) }

// The sample has a processor of each type, so it also fails if a config hash changes.
func TestWhatFormat1StoredForEachTypeOfSourceIsStillReadWhole(t *testing.T) {
	now := sampleTime()
	r := harness.New(t, sampleConfig, nil, func() time.Time { return now })
	useFile(r, sampleConfig, gunzip(t, "testdata/format1.db.gz"), &now)
	var want any
	text, err := os.ReadFile("testdata/format1.json")
	r.Must(errors.Join(err, json.Unmarshal(text, &want)))
	got := answersTo(r, "/processors", "/connectors", "/processors/orders/backlog/parts", "/processors/jet/backlog/parts",
		"/processors/orders/backlog/history", "/connectors/flow/queues")
	if err := within(want, got); err != nil {
		t.Error(err)
	}
	r.Sweep()
	if sent := r.Recorder.TakeMessages(); len(sent) > 0 {
		t.Errorf("sent again: %+v", sent)
	}
}

func gunzip(t *testing.T, path string) []byte {
	t.Helper()
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	gz, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(gz)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
