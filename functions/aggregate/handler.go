package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"sourcebacklog/internal/store"
)

type aggregator interface {
	Refresh(ctx context.Context, ids []string) (failed []string, err error)
	Announce(ctx context.Context) error
	Sweep(ctx context.Context) error
}

type handler struct {
	aggregator aggregator
	// news is the aggregator's signal that a refresh has changed what fires.
	news <-chan struct{}
	log  *slog.Logger
}

// event has the fields of both events. Each sets only its own.
type event struct {
	Time time.Time `json:"time"` // the schedule's
	events.DynamoDBEvent
}

func (h handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	var e event
	if err := json.Unmarshal(payload, &e); err != nil {
		return nil, fmt.Errorf("reading the event: %w", err)
	}
	switch {
	case len(e.Records) > 0:
		reply := h.refresh(ctx, e.Records)
		h.announce(ctx)
		return json.Marshal(reply)
	case !e.Time.IsZero():
		return []byte("{}"), h.aggregator.Sweep(ctx)
	}
	return nil, errors.New("the event is neither a schedule's nor a stream's")
}

// refresh summarises each component that the records name, once. Lambda
// sends the batch again from the first record that is given back.
func (h handler) refresh(ctx context.Context, records []events.DynamoDBEventRecord) events.DynamoDBEventResponse {
	first := map[string]int{}
	for i, r := range slices.Backward(records) {
		if id, ok := store.ComponentOf(key(r, "pk"), key(r, "sk")); ok {
			first[id] = i
		}
	}
	failed, err := h.aggregator.Refresh(ctx, slices.Sorted(maps.Keys(first)))
	if err != nil {
		h.log.ErrorContext(ctx, "refresh failed", "components", len(failed), "error", err)
	}
	if len(failed) == 0 {
		return events.DynamoDBEventResponse{}
	}
	from := len(records)
	for _, id := range failed {
		from = min(from, first[id]) // 0 for a connector that no record names
	}
	return events.DynamoDBEventResponse{BatchItemFailures: []events.DynamoDBBatchItemFailure{{ItemIdentifier: records[from].Change.SequenceNumber}}}
}

// announce sends any news before the function is frozen. If that fails, the next sweep sends it.
func (h handler) announce(ctx context.Context) {
	select {
	case <-h.news:
		if err := h.aggregator.Announce(ctx); err != nil {
			h.log.ErrorContext(ctx, "left news to the next sweep", "error", err)
		}
	default:
	}
}

func key(r events.DynamoDBEventRecord, name string) string {
	if value := r.Change.Keys[name]; value.DataType() == events.DataTypeString {
		return value.String()
	}
	return ""
}
