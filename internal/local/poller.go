package local

import (
	"context"
	"fmt"
	"time"

	"sourcebacklog/internal/backlog"
)

// Poller measures the components that its options name, as often as it is asked. It remembers each poll for the next, in memory.
type Poller struct{ checker *checker }

// NewPoller takes the interval at which Poll will be called.
func NewPoller(opts CheckOptions, interval time.Duration) (*Poller, error) {
	c, err := newChecker(opts, interval)
	if err != nil {
		return nil, err
	}
	return &Poller{c}, nil
}

// Poll measures them all. A failure to measure is part of a measurement, not an error.
func (p *Poller) Poll(ctx context.Context) error { return p.checker.measure(ctx) }

// Measurement returns a polled processor's latest, or nil if it has none.
func (p *Poller) Measurement(ctx context.Context, id string) (*backlog.Measurement, error) {
	inputs, err := p.checker.store.Inputs(ctx, id)
	if err == nil {
		err = inputs.Unreadable
	}
	if err != nil {
		return nil, fmt.Errorf("reading the measurement of %s: %w", id, err)
	}
	if len(inputs.Measurements) == 0 {
		return nil, nil
	}
	return inputs.Measurements[0], nil
}

// Close ends its connections to sources.
func (p *Poller) Close() { p.checker.reporter.Close() }
