package aggregate

import (
	"context"
	"time"
)

const (
	// maxGather is how long news waits for the rest of its poll, so that one fault in many components is one message.
	maxGather = 5 * time.Second
	// announceAttempts bounds the waits for another sweep to finish sending. What is left goes with the next Sweep.
	announceAttempts = 3
)

func (a *Aggregator) signalNews() {
	select {
	case a.News <- struct{}{}:
	default:
	}
}

// Announce sends what Refresh has found, without waiting for the next Sweep. It takes the stored summaries
// as they are, so it costs much less than a sweep, and it publishes no metrics.
func (a *Aggregator) Announce(ctx context.Context) error {
	for range announceAttempts {
		select {
		case <-time.After(min(maxGather, a.Config.Interval/4)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if deferred, err := a.sweep(ctx, true); err != nil || !deferred {
			return err
		}
	}
	return nil
}
