package backlog

import (
	"math"
	"slices"
	"time"
)

// The trend's constants, in polls.
const (
	// A change over the last few polls, from the fewest to the most, is called at once if it is clear.
	minClearPolls, maxClearPolls = 3, 10
	// ratePolls is how many a rate is averaged over, unless the status rests on another number.
	ratePolls = 5
	// minLevelPolls is how many must show a backlog to be level before that is keeping pace.
	minLevelPolls = 7
)

// Shares of what flows through. When commits beat against the polls, the backlog seems to drift by up to `clearShare` for many polls.
const clearShare, levelShare = 0.07, 0.02

// Trend is what is remembered of a backlog's course. It is empty while nothing waits but what is uncommitted.
type Trend struct {
	// Polls is how many the status rests on. The rates are over the same polls, so the two cannot disagree.
	Polls int
	// Slope is how fast the course rises, each second.
	Slope float64
	// ByFlow says that the course is what arrived less what was consumed. Otherwise it is that of the backlog or its age.
	ByFlow bool
	// Since is the first poll of this spell behind, and ProducedThen the total that had arrived by the one before.
	Since        time.Time
	ProducedThen Count
	// Disturbed is the last poll of the spell at which the consumer stood still, or its members changed.
	Disturbed time.Time
	Drift     Drift
}

// Drift follows a change that is too slow to be clear within the recent polls.
type Drift struct {
	// Slope is that of the last move from one mark to the next, which took Leg. It is 0 once the next is long overdue.
	Slope float64
	Leg   time.Duration
	// Level is the last mark, which was at At.
	Level float64
	At    time.Time
}

// course is the recent points that have a figure, read as one rising or falling level.
type course struct {
	rules         *Rules
	points        []Point
	byFlow, byAge bool
	// cycle is the time between commits.
	cycle time.Duration
	// since is when this spell behind began.
	since time.Time
}

func (s *Summary) course(rules *Rules, byFlow bool) course {
	c := course{rules: rules, points: s.measured()}
	if last := s.LastPoint(); byFlow && last.Consumed.known && last.Produced.known {
		c.byFlow = true
		c.points = slices.DeleteFunc(c.points, func(p Point) bool { return !p.Consumed.known || !p.Produced.known })
	}
	c.byAge = !slices.ContainsFunc(c.points, func(p Point) bool { return p.Estimate.Positive() })
	return c
}

func (c course) level(p Point) float64 {
	switch {
	case c.byFlow:
		return float64(p.Produced.n - p.Consumed.n)
	case c.byAge:
		return float64(p.AgeSeconds.n)
	}
	return float64(p.Level().n)
}

// ago returns the point that many polls before the last.
func (c course) ago(polls int) Point { return c.points[len(c.points)-1-polls] }

func (c course) polls() int { return len(c.points) - 1 }

// rise is the change over the last polls.
func (c course) rise(polls int) float64 { return c.level(c.ago(0)) - c.level(c.ago(polls)) }

// flow is how much went through in the last polls, or 0 where that is not known.
func (c course) flow(polls int) float64 {
	if !c.byFlow {
		return 0
	}
	from, to := c.ago(polls), c.ago(0)
	return float64(max(to.Produced.n-from.Produced.n, to.Consumed.n-from.Consumed.n))
}

// noise is how far the level jumps and comes back, as it does at each commit.
// One spike may be a burst or a restart, so it takes the second largest.
func (c course) noise() float64 {
	var changes []float64
	for i := 1; i < len(c.points); i++ {
		before, after := c.points[i-1], c.points[i]
		change := c.level(after) - c.level(before)
		if c.byFlow {
			change = float64(after.Consumed.n - before.Consumed.n)
		}
		if !c.byFlow || !before.Status.Green() {
			changes = append(changes, change*min(1, c.rules.Interval.Seconds()/after.At.Sub(before.At).Seconds()))
		}
	}
	var largest, second float64
	for i := 1; i+1 < len(changes); i++ {
		up, down := changes[i]-changes[i-1], changes[i]-changes[i+1]
		if spike := min(math.Abs(up), math.Abs(down)); up*down > 0 {
			largest, second = max(largest, spike), max(second, min(largest, spike))
		}
	}
	if commitsSeldom := c.cycle >= c.rules.Interval*3/2; commitsSeldom && c.polls() > 0 {
		return max(second, c.flow(c.polls())/float64(c.polls())) // when it committed is known only to within a poll
	}
	return second
}

func directionOf(rise float64) Status {
	if rise > 0 {
		return FallingBehind
	}
	return CatchingUp
}

// clear returns the direction over the fewest polls that show one, in both their halves and beyond the noise.
func (c course) clear(noise float64) (direction Status, polls int) {
	cyclePolls := int(c.cycle / c.rules.Interval)
	most := max(maxClearPolls, 3*cyclePolls)
	if !c.byFlow {
		most = MaxRecent
	}
	for polls := minClearPolls; polls <= min(most, c.polls()); polls++ {
		whole := c.rise(polls)
		lateShare := c.slope(polls/2) * float64(polls/2) / (c.slope(polls) * float64(polls))
		steady := lateShare >= 0.1 && lateShare <= 0.9
		if steady && math.Abs(whole) > noise+clearShare*c.flow(polls) {
			return directionOf(whole), polls
		}
	}
	return "", 0
}

// isLevel reports whether neither the backlog nor its age has changed, over all the recent polls or the last few.
func (c course) isLevel(noise float64) bool {
	if len(c.points) < minLevelPolls {
		return false
	}
	hasAged := c.hasAged()
	if !c.byFlow {
		return !hasAged || c.byAge
	}
	longLevel := math.Abs(c.rise(c.polls())) <= noise+levelShare*c.flow(c.polls())
	latelyLevel := math.Abs(c.rise(ratePolls)) <= noise+3*clearShare*c.flow(ratePolls)
	behindThroughout := len(c.points) >= MaxRecent*2/3 && !c.points[0].At.Before(c.since)
	return longLevel && latelyLevel && behindThroughout && !hasAged
}

// hasAged reports whether the oldest data is getting older, as it does when one small part falls behind while the sum is level.
func (c course) hasAged() bool {
	oldest := func(points []Point) (seconds int64) {
		for _, p := range points {
			seconds = max(seconds, p.AgeSeconds.n)
		}
		return seconds
	}
	half, age := len(c.points)/2, c.ago(0).AgeSeconds.n
	onePoll := int64((c.rules.Interval + c.rules.slack()).Seconds())
	oneCommit := max(onePoll, int64((c.cycle + c.rules.slack()).Seconds()))
	wasYounger := slices.ContainsFunc(c.points, func(p Point) bool { return p.AgeSeconds.known && age-p.AgeSeconds.n > oneCommit })
	return wasYounger || oldest(c.points[half:]) > oldest(c.points[:half])+onePoll
}

// next moves the mark each time that the level has changed by more than commits could explain.
func (d Drift) next(c course, noise float64) Drift {
	now := c.ago(0)
	if !c.byFlow || c.polls() == 0 {
		return Drift{}
	}
	rise, since := c.level(now)-d.Level, now.At.Sub(d.At)
	mark := noise + 1.5*c.flow(c.polls())/float64(c.polls())
	switch {
	case d.At.IsZero(), math.Abs(rise) > 2*mark: // that is no drift
		return Drift{Level: c.level(now), At: now.At}
	case math.Abs(rise) > mark:
		return Drift{Slope: rounded(rise/since.Seconds(), 4), Leg: since, Level: c.level(now), At: now.At}
	case since > 3*d.Leg:
		d.Slope, d.Leg = 0, 0
	}
	return d
}

// slope is the change each second, over the last polls.
func (c course) slope(polls int) float64 {
	return c.rise(polls) / c.ago(0).At.Sub(c.ago(polls).At).Seconds()
}

// status is that of a component with more waiting than is uncommitted. It also gives the polls and the slope that it rests on.
func (c course) status(drift Drift, noise float64) (_ Status, polls int, slope float64) {
	if direction, polls := c.clear(noise); direction != "" {
		return direction, polls, c.slope(polls)
	}
	all := c.polls()
	few := min(all, minClearPolls)
	hasTurned := c.rise(few)*drift.Slope < 0 && math.Abs(c.rise(few)) > noise+clearShare*c.flow(few)
	isSlow := math.Abs(drift.Slope)*c.ago(0).At.Sub(c.ago(all).At).Seconds() <= 2*clearShare*c.flow(all)
	switch {
	case drift.Slope != 0 && isSlow && !hasTurned:
		return directionOf(drift.Slope), all, drift.Slope
	case drift.Slope == 0 && c.isLevel(noise):
		return KeepingPace, all, c.slope(all)
	}
	return Behind, 0, 0
}
