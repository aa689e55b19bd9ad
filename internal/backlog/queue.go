package backlog

import "time"

// MaxQueueItems is the most items that a snapshot lists. It is NiFi's own limit.
const MaxQueueItems = 100

// Snapshot is a queue's size and the items at its head, taken at one instant.
type Snapshot struct {
	// Size is exact. A queue that can only guess, as SQS does, leaves it unknown and gives Estimate.
	Size     Counts `json:"size,omitzero"`
	Estimate Counts `json:"estimate,omitzero"`
	// Listed tells an empty list from a snapshot of the size alone.
	Listed bool        `json:"listed,omitempty"`
	Items  []QueueItem `json:"items,omitempty"`
}

// QueueItem describes one queued FlowFile. It holds no content.
type QueueItem struct {
	ID        string    `json:"id"`
	Name      string    `json:"name,omitempty"`
	Position  int       `json:"position"`
	Size      Count     `json:"size,omitzero"`
	QueuedAt  time.Time `json:"queuedAt,omitzero"`
	Penalized bool      `json:"penalized,omitempty"`
	Node      string    `json:"node,omitempty"`
}

// Head is the first items of a queue. It may be empty.
type Head struct {
	Items []QueueItem
}

// Reading gives a snapshot as its queue's one part. A size that is only approximate is at least zero.
// The item at the head is the position, so a queue that nothing takes from stalls.
func (s *Snapshot) Reading(of Reporter) Reading {
	r := Reading{ID: of.String(), Backlog: Backlog{Counts: s.Size, Precision: Exact}, Estimate: s.Estimate, Basis: Reported}
	if !s.Size.Known() {
		r.Backlog = Backlog{Counts: Counts{FlowFiles: Of(0)}, Precision: AtLeast}
	}
	for _, item := range s.Items {
		r.OldestWaiting = earliest(r.OldestWaiting, item.QueuedAt)
	}
	if len(s.Items) > 0 {
		r.Position = s.Items[0].ID
	}
	if len(s.Items) > 0 && int64(len(s.Items)) < s.Size.Items().n {
		r.AgePrecision = AtLeast // a queue need not be in order of age
	}
	return r
}

// Head returns the listed items, or nil if only the size was read.
func (s *Snapshot) Head() *Head {
	if !s.Listed {
		return nil
	}
	return &Head{s.Items}
}

// Snapshot gives a queue's successful measurement as the API shows it.
func (m *Measurement) Snapshot() (s Snapshot) {
	if p := m.Parts[0]; p.Backlog.Precision == Exact {
		s.Size = p.Backlog.Counts
	} else {
		s.Estimate = p.Estimate
	}
	if m.Head != nil {
		s.Listed, s.Items = true, m.Head.Items
	}
	return s
}
