package backlog

import (
	"slices"
	"time"
)

const (
	// MaxRecent is how many polls a summary remembers.
	MaxRecent = 30
	// ratePolls is the fewest polls over which a rate is averaged.
	ratePolls = 5
)

// Point is a component at one poll. One taken during a failure has only a time and a status.
type Point struct {
	At         time.Time
	Status     Status
	Estimate   Counts
	ItemCount  Count
	Precision  Precision
	AgeSeconds Count
	Consumed   Count
	Produced   Count
	// These say whether ItemCount, the bytes and the age are exact, lower bounds or estimates. They are empty where that is not known.
	ItemPrecision Precision
	BytePrecision Precision
	AgePrecision  Precision
	// Partial says that a part or a node gave no figure.
	Partial bool
	// Until is set where the point stands for several polls. It is the last of them before any poll was missed.
	Until time.Time
}

// Level is what a trend follows and a sparkline shows: the item count, or bytes where no items are counted.
func (p Point) Level() Count { return p.ItemCount.Or(p.Estimate.Bytes) }

// LastPoint is the newest of the recent points, or the zero Point. The summary may be nil.
func (s *Summary) LastPoint() Point {
	if s == nil || len(s.Recent) == 0 {
		return Point{}
	}
	return s.Recent[len(s.Recent)-1]
}

// recordPoint adds a point, without its status, and moves the trend on. It does so once an interval,
// however many pushes and requests come between. Totals that lack a member are left out,
// or its return would look like one huge commit.
func (s *Summary) recordPoint(rules *Rules, wholeTotals bool) {
	point := Point{At: s.MeasuredAt}
	switch {
	case s.Failure == nil:
		point.Estimate, point.ItemCount, point.Precision, point.AgeSeconds = s.Estimate, s.ItemCount, s.Backlog.Precision, s.AgeSeconds
		point.ItemPrecision, point.BytePrecision = s.precisionOf(s.Backlog.Records, s.Estimate.Records), s.precisionOf(s.Backlog.Bytes, s.Estimate.Bytes)
		point.ItemPrecision = weaker(point.ItemPrecision, s.precisionOf(s.Backlog.FlowFiles, s.Estimate.FlowFiles), Exact, AtLeast, Estimated)
		point.AgePrecision, point.Partial = s.AgePrecision, s.MissingCount > 0
		if wholeTotals {
			point.Consumed, point.Produced = s.Consumed, s.Produced
		}
	case s.Failure.Cause == Stale:
		point.At = s.StaleAt
	}
	if point.At.IsZero() || point.At.Sub(s.LastPoint().At) < rules.Interval*3/4 {
		return
	}
	if len(s.Recent) >= MaxRecent {
		s.Earlier = s.joinInStep(rules, s.Earlier, s.Recent[0])
	}
	s.Recent = append(slices.Clone(s.Recent[max(0, len(s.Recent)+1-MaxRecent):]), point)
	if s.Failure == nil && s.Status != Unknown {
		s.Trend = s.Trend.next(rules, s.measured())
	}
}

// precisionOf says what the best figure for a dimension is.
func (f *Figures) precisionOf(measured, best Count) Precision {
	if best != measured {
		return Estimated
	}
	return f.Backlog.Precision
}

// measured returns the recent points that have a figure.
func (s *Summary) measured() []Point {
	return slices.DeleteFunc(slices.Clone(s.Recent), func(p Point) bool { return p.Status == Unknown || p.Precision == "" })
}

// Rates are records consumed and produced a second, over the last few polls or the last
// commit cycle, whichever is longer. Each is nil where the source's positions do not count records.
func (s *Summary) Rates() (consume, produce *float64) {
	points := s.measured()
	if s.Failure != nil || len(points) < 2 {
		return nil, nil
	}
	last := points[len(points)-1]
	first := max(0, len(points)-1-ratePolls)
	for first > 0 && last.At.Sub(points[first].At) < s.Trend.CommitInterval {
		first--
	}
	rate := func(total func(Point) Count) *float64 {
		for _, p := range points[first : len(points)-1] {
			if from, to := total(p), total(last); from.known && to.known && to.n >= from.n {
				return new(float64(to.n-from.n) / last.At.Sub(p.At).Seconds())
			}
		}
		return nil
	}
	return rate(func(p Point) Count { return p.Consumed }), rate(func(p Point) Count { return p.Produced })
}

// SecondsToDrain is how long a component that is catching up will take, at its pace since its recent peak.
func (s *Summary) SecondsToDrain() Count {
	points := s.measured()
	if s.Status != CatchingUp || len(points) == 0 {
		return Count{}
	}
	last := points[len(points)-1]
	peak := last
	for _, p := range points {
		if s.Trend.level(p) >= s.Trend.level(peak) {
			peak = p
		}
	}
	drained := s.Trend.level(peak) - s.Trend.level(last)
	if drained <= 0 {
		return Count{}
	}
	const century = 100 * 365 * 86400
	return Of(int64(min(century, s.Trend.level(last)/drained*last.At.Sub(peak.At).Seconds())))
}
