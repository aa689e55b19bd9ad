package backlog

import (
	"math"
	"slices"
	"time"
)

// The trend's constants, in polls.
const (
	minPolls        = 7 // before any trend is called
	minHighs        = 6 // new highs, before a rise is called falling behind
	commitStepPolls = 15
	minTrendTimeout = 10
	maxTrendTimeout = 120
)

// Trend follows the backlog's level from poll to poll.
//
// Lag rises and falls with each commit, so a trend is reported only when lag has moved by more than two
// commits' worth from its last high or low. The trend lasts until it is reversed by as much, or stops making new highs or lows.
type Trend struct {
	// Direction is a trend's status, or BEHIND after a rise that is too young to call. It is empty at first.
	Direction Status
	Low       Extreme
	High      Extreme
	// Highs counts the new highs since Low.
	Highs int
	// CommitStep is one commit's worth: the most that was recently consumed between two polls.
	CommitStep Extreme
	// CommitInterval is the time between the last two steps, and LastStepAt the time of the last.
	CommitInterval time.Duration
	LastStepAt     int64
	// ByAge says that the level is the age, since nothing is counted.
	ByAge bool
}

// Extreme is a level, and its time in Unix milliseconds.
type Extreme struct {
	Level float64
	At    int64
}

func (e Extreme) until(later Extreme) time.Duration {
	return time.Duration(later.At-e.At) * time.Millisecond
}

// status is that of a component with data waiting. Good news needs evidence (credible): the consumer
// has been seen to move, no part is missing, and the figure is not capped by the read budget.
func (t Trend) status(credible bool) Status {
	if t.Direction == "" || t.Direction != FallingBehind && !credible {
		return Behind
	}
	return t.Direction
}

func (t Trend) level(p Point) float64 {
	if t.ByAge {
		return float64(p.AgeSeconds.n)
	}
	return float64(p.Level().n)
}

// next takes in the last of points, which are the recent ones that have a figure.
func (t Trend) next(rules *Rules, points []Point) Trend {
	last := points[len(points)-1]
	if last.Estimate.Positive() || last.AgeSeconds.n > 0 {
		if byAge := !slices.ContainsFunc(points, func(p Point) bool { return p.Estimate.Positive() }); byAge != t.ByAge {
			t = Trend{ByAge: byAge}
		}
	}
	now := Extreme{t.level(last), last.At.UnixMilli()}
	t.measureCommitStep(rules, points, now)
	if t.Low.At == 0 || now.Level < t.Low.Level {
		t.Low, t.Highs = now, 0
	}
	if t.High.At == 0 || now.Level > t.High.Level {
		t.High = now
		t.Highs++
	}
	if t.Direction == "" && len(points) < minPolls {
		return t
	}
	return t.setDirection(rules, now)
}

// setDirection decides the direction.
func (t Trend) setDirection(rules *Rules, now Extreme) Trend {
	rose := now.Level-t.Low.Level > 2*t.CommitStep.Level
	fell := t.High.Level-now.Level > 2*t.CommitStep.Level
	rising := t.Direction == FallingBehind || t.Direction == Behind
	switch {
	case now.Level <= t.CommitStep.Level,
		rising && t.High.until(now) > t.trendTimeout(rules),
		t.Direction == CatchingUp && t.Low.until(now) > t.trendTimeout(rules):
		t.Direction, t.Low, t.High, t.Highs = KeepingPace, now, now, 0
	case fell && t.Direction != CatchingUp:
		t.Direction, t.Low, t.Highs = CatchingUp, now, 0
	case rose && t.Direction == CatchingUp:
		t.Direction, t.High, t.Highs = Behind, now, 1
	case rose && t.Highs >= minHighs:
		t.Direction = FallingBehind
	case rose && !rising:
		t.Direction, t.High = Behind, now
	case t.Direction == "":
		t.Direction = KeepingPace
	}
	return t
}

// trendTimeout is how long a trend may go without a new extreme: longer than a commit
// interval, and long enough for a slow drift to outgrow one commit's worth.
func (t Trend) trendTimeout(rules *Rules) time.Duration {
	var toMoveOneStep float64
	if moved := t.High.Level - t.Low.Level; moved > 0 {
		toMoveOneStep = math.Abs(float64(t.Low.until(t.High))) * t.CommitStep.Level / moved
	}
	slow := time.Duration(min(2*toMoveOneStep, float64(maxTrendTimeout*rules.Interval)))
	return max(minTrendTimeout*rules.Interval, 2*t.CommitInterval, slow)
}

func (t *Trend) measureCommitStep(rules *Rules, points []Point, now Extreme) {
	memory := max(commitStepPolls*rules.Interval, rules.StallAfter*3/2)
	if t.CommitStep.until(now) > memory {
		t.CommitStep = Extreme{}
	}
	pace := medianSpacing(rules, points)
	for i := 1; i < len(points); i++ {
		before, after := points[i-1], points[i]
		if before.Consumed.known != after.Consumed.known && before.Precision != after.Precision {
			continue // a member went missing or came back, which is no commit
		}
		step := Extreme{t.level(before) - t.level(after), after.At.UnixMilli()}
		if before.Consumed.known && after.Consumed.known && !t.ByAge {
			step.Level = max(step.Level, float64(after.Consumed.n-before.Consumed.n))
		}
		if span := after.At.Sub(before.At); span > pace*3/2 {
			step.Level *= float64(pace) / float64(span) // several commits fall into a gap between polls
		}
		if step.Level > 0 && step.Level >= t.CommitStep.Level && step.until(now) <= memory {
			t.CommitStep = step
		}
		if step.Level > 0 && step.At == now.At {
			if t.LastStepAt != 0 {
				t.CommitInterval = min(Extreme{At: t.LastStepAt}.until(now), rules.StallAfter)
			}
			t.LastStepAt = now.At
		}
	}
}

// medianSpacing is the median time between points, which exceeds the interval where polls are slow.
func medianSpacing(rules *Rules, points []Point) time.Duration {
	if len(points) < 2 {
		return rules.Interval
	}
	spans := make([]time.Duration, len(points)-1)
	for i := range spans {
		spans[i] = points[i+1].At.Sub(points[i].At)
	}
	slices.Sort(spans)
	return max(rules.Interval, spans[(len(spans)-1)/2])
}
