package backlog

import (
	"testing"
	"time"
)

func TestIdleRunsOnlyWhileArrivalsCanBeSeen(t *testing.T) {
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	rules := &Rules{Interval: time.Minute, StallAfter: 10 * time.Minute}
	var m *Measurement
	for minute, step := range []struct {
		reading Reading
		idle    Count
	}{
		{Reading{Quiet: true}, Of(0)},
		{Reading{Quiet: true}, Of(60)},
		{Reading{LastArrival: start.Add(90 * time.Second)}, Of(30)},
		{Reading{Quiet: true}, Of(90)},
		{Reading{}, Count{}},
		{Reading{Quiet: true}, Of(0)},
	} {
		r := step.reading
		r.ID, r.Backlog = "shard", Backlog{Counts: Counts{Records: Of(0)}, Precision: Exact}
		m = Advance(rules, m, Measurement{StartedAt: start.Add(time.Duration(minute) * time.Minute)}, []Reading{r}, nil)
		if got := m.Parts[0].figures().IdleSeconds; got != step.idle {
			t.Errorf("in minute %d it has been idle for %s seconds, want %s", minute, got, step.idle)
		}
	}
}
