package wire

import (
	"errors"
	"fmt"
	"time"

	"sourcebacklog/internal/backlog"
)

// Queues answers GET /connectors/{id}/queues.
type Queues struct {
	Queues []Queue `json:"queues"`
}

// Queue is one snapshot; a pushed queue has one for each node. One with Error has no figures.
type Queue struct {
	ID      string `json:"id"`
	Node    string `json:"node,omitempty"`
	TakenAt string `json:"takenAt,omitempty"`
	Error   string `json:"error,omitempty"`
	// Note says why the size is not exact.
	Note string `json:"note,omitempty"`
	// Listable says that its items can be listed on request.
	Listable bool `json:"listable,omitempty"`
	backlog.Snapshot
}

// NewListedQueue answers POST /connectors/{id}/queues/{queue}/listing.
func NewListedQueue(id string, snapshot backlog.Snapshot, at time.Time) Queue {
	return Queue{ID: id, TakenAt: instant(at), Listable: true, Snapshot: snapshot}
}

// QueuePush is the body of PUT /connectors/{id}/queues/{queue}/nodes/{node}.
type QueuePush struct {
	Size  backlog.Counts      `json:"size"`
	Items []backlog.QueueItem `json:"items,omitzero"`
}

// Measurement checks a pushed snapshot, and returns it as backlog.Advance takes it.
func (p *QueuePush) Measurement(from backlog.Reporter, _ time.Time) (backlog.Measurement, []backlog.Reading, error) {
	snapshot := backlog.Snapshot{Size: p.Size, Listed: p.Items != nil, Items: p.Items}
	return backlog.Measurement{Head: snapshot.Head()}, []backlog.Reading{snapshot.Reading(from)}, p.validate()
}

func (p *QueuePush) validate() error {
	if err := p.Size.Validate(); err != nil {
		return fmt.Errorf("size: %w", err)
	}
	switch queued := p.Size.FlowFiles.Or(p.Size.Records); {
	case !queued.Known():
		return errors.New("size needs flowFileCount or recordCount")
	case len(p.Items) > backlog.MaxQueueItems:
		return fmt.Errorf("there are %d items, and the limit is %d: list the head of the queue", len(p.Items), backlog.MaxQueueItems)
	case int64(len(p.Items)) > queued.OrZero():
		return fmt.Errorf("there are %d items, but size says that %s are queued", len(p.Items), queued)
	}
	for i, item := range p.Items {
		if item.ID == "" || item.Size.OrZero() < 0 || max(len(item.ID), len(item.Name), len(item.Node)) > maxPushedText {
			return fmt.Errorf("items[%d] needs an id, a size that is not negative, and no text over %d bytes", i, maxPushedText)
		}
		if err := checkYear("queuedAt", item.QueuedAt); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}
