package wire

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"sourcebacklog/internal/backlog"
)

// Push is the body of PUT /processors/{id}/nodes/{node}. It has one of Backlog, Parts and Error.
type Push struct {
	// Backlog is the node's whole backlog, taken as disjoint from other nodes'. An absent precision is AT_LEAST.
	Backlog *Backlog     `json:"backlog,omitempty"`
	Parts   []PushedPart `json:"parts,omitzero"`
	// Error is why the node cannot tell its backlog now.
	Error string `json:"error,omitempty"`
	// FetchErrorTotal is the consumer's own counter, which may start again from zero.
	FetchErrorTotal backlog.Count `json:"fetchErrorTotal,omitzero"`
}

// PushedPart is a node's view of one partition or shard. It needs Backlog or MillisBehindLatest.
type PushedPart struct {
	ID                 string        `json:"id"`
	Backlog            *Backlog      `json:"backlog,omitempty"`
	MillisBehindLatest backlog.Count `json:"millisBehindLatest,omitzero"`
	OldestWaiting      time.Time     `json:"oldestWaiting,omitzero"`
	// Position lets a stall be noticed: it changes whenever the consumer makes progress.
	Position string `json:"position,omitempty"`
}

// Receipt answers a push.
type Receipt struct {
	ReceivedAt string `json:"receivedAt"`
}

// maxPushedText bounds a pushed id, position or name.
const maxPushedText = 256

// Measurement checks a push that was received at that time, and returns it as backlog.Advance takes it.
func (p *Push) Measurement(from backlog.Reporter, at time.Time) (m backlog.Measurement, readings []backlog.Reading, err error) {
	m.ErrorCounter = p.FetchErrorTotal
	switch {
	case p.FetchErrorTotal.OrZero() < 0:
		return m, nil, fmt.Errorf("fetchErrorTotal is negative: %s", p.FetchErrorTotal)
	case p.Backlog != nil && p.Parts == nil && p.Error == "":
		b, err := p.Backlog.value()
		if err != nil {
			return m, nil, fmt.Errorf("backlog: %w", err)
		}
		m.Whole, readings = true, []backlog.Reading{{ID: from.Node, Backlog: b, Basis: backlog.Reported}}
		if !b.Known() && b.LastCaughtUp.IsZero() {
			m.Failure = &backlog.Failure{Cause: backlog.NotMeasured, Reason: "the node has no value at present"}
		}
	case p.Backlog == nil && p.Parts != nil && p.Error == "":
		readings = make([]backlog.Reading, len(p.Parts))
		for i, part := range p.Parts {
			if readings[i], err = part.reading(at); err != nil {
				return m, nil, fmt.Errorf("parts[%d]: %w", i, err)
			}
		}
	case p.Backlog == nil && p.Parts == nil && p.Error != "":
		m.Failure = &backlog.Failure{Cause: backlog.Failed, Reason: p.Error}
	default:
		return m, nil, errors.New("the body must have exactly one of backlog, parts and error")
	}
	return m, readings, backlog.ValidateReadings(readings)
}

func (b *Backlog) value() (v backlog.Backlog, err error) {
	v.Counts = backlog.Counts{FlowFiles: b.FlowFileCount, Bytes: b.ByteCount, Records: b.RecordCount}
	v.Precision = cmp.Or(b.Precision, backlog.AtLeast)
	if b.LastCaughtUp != "" {
		if v.LastCaughtUp, err = time.Parse(time.RFC3339, b.LastCaughtUp); err != nil {
			return v, fmt.Errorf("lastCaughtUp %.100q is not a time such as 2026-12-25T08:00:00Z", b.LastCaughtUp)
		}
	}
	return v, cmp.Or(checkYear("lastCaughtUp", v.LastCaughtUp), v.Validate())
}

// checkYear refuses a time that could not be written back as RFC 3339 in UTC.
func checkYear(name string, t time.Time) error {
	if year := t.UTC().Year(); !t.IsZero() && (year < 1970 || year > 9999) {
		return fmt.Errorf("%s is not between the years 1970 and 9999", name)
	}
	return nil
}

func (p *PushedPart) reading(at time.Time) (r backlog.Reading, err error) {
	r = backlog.Reading{
		ID: p.ID, Basis: backlog.Reported, OldestWaiting: p.OldestWaiting, MillisBehindLatest: p.MillisBehindLatest,
		Position: p.Position, Consumer: backlog.Attached,
	}
	if p.Backlog != nil {
		if r.Backlog, err = p.Backlog.value(); err != nil {
			return r, fmt.Errorf("backlog: %w", err)
		}
	}
	behind, timed := p.MillisBehindLatest.Get()
	switch {
	case p.ID == "" || len(p.ID) > maxPushedText || len(p.Position) > maxPushedText:
		return r, fmt.Errorf("it needs an id, and its id and position may each have %d bytes", maxPushedText)
	case behind < 0 || behind > at.UnixMilli():
		return r, fmt.Errorf("millisBehindLatest is negative, or overflows the time since 1970: %d", behind)
	case r.Backlog.Known():
	case !timed:
		return r, errors.New("it needs a count in backlog, or millisBehindLatest")
	case behind == 0:
		r.Backlog.Records, r.Backlog.Precision = backlog.Of(0), backlog.Exact
	default: // time behind proves no number of records: the stretch may be empty
		r.Backlog.Records, r.Backlog.Precision = backlog.Of(0), backlog.AtLeast
	}
	if r.Backlog.Drained() {
		r.OldestWaiting = time.Time{}
	} else if behind > 0 {
		reached := at.Add(-time.Duration(behind) * time.Millisecond)
		r.OldestWaiting = cmp.Or(r.OldestWaiting, reached)
		r.Done, r.End = backlog.Of(reached.UnixMilli()), backlog.Of(at.UnixMilli())
	}
	return r, checkYear("oldestWaiting", p.OldestWaiting)
}
