package backlog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const aDay = 24 * 60

func healthy() *log { return &log{produce: 100, consume: 500, commitEvery: 5, phase: 2} }

func TestASawToothIsNoTrend(t *testing.T) {
	// Some of these beat against the poll, and so look like a ramp an hour long.
	for _, every := range []int{5, 7, 30, 59, 61, 90, 119, 300, 307} {
		t.Run(fmt.Sprint("a commit every ", every, "s"), func(t *testing.T) {
			d := newDay(t, &log{produce: 100, consume: 500, commitEvery: every, phase: 1})
			d.run(1 + 2*every/60) // until it has been seen to commit
			d.expectHealthy(aDay)
		})
	}
}

func TestASawToothOnAStandingBacklogIsNoTrend(t *testing.T) {
	for _, every := range []int{5, 61, 307} {
		l := &log{produce: 100, commitEvery: every, phase: 1}
		d := newDay(t, l)
		d.run(120)
		l.consume = 100
		d.run(60)
		d.expect(aDay, KeepingPace)
	}
}

func TestPartitionsThatCommitOutOfStepKeepPaceThroughADaysTraffic(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var logs []*log
	for range 6 {
		logs = append(logs, &log{consume: 1000, commitEvery: 300, phase: rng.IntN(300)})
	}
	d := newDay(t, logs...)
	d.each = func(second int) {
		for _, l := range logs {
			l.produce = (105 + 100*math.Sin(2*math.Pi*float64(second)/86400)) * 2 * rng.Float64()
		}
	}
	d.run(11)
	d.expectHealthy(aDay)
}

func TestABusyConsumerHasARecentLastCaughtUpThoughNeverAtZero(t *testing.T) {
	d := newDay(t, healthy())
	d.expect(60, Behind, KeepingPace)
	if got, want := d.summary.Backlog.LastCaughtUp, d.now().Add(-time.Minute); !got.Equal(want) {
		t.Errorf("lastCaughtUp is %s, want %s", got, want)
	}
	if consume, produce := d.summary.Rates(); *consume != 100 || *produce != 100 {
		t.Errorf("rates are %v and %v, want 100", *consume, *produce)
	}
}

// A rise shows once it has reached three commits' worth, so the slower the rise, the later.
func TestASlowConsumerIsFallingBehindAndStaysSo(t *testing.T) {
	for _, c := range []struct {
		pace          float64
		every, within int
	}{{50, 5, 3}, {50, 300, 15}, {90, 7, 5}, {90, 61, 30}, {98, 47, 250}, {80, 307, 30}} {
		t.Run(fmt.Sprintf("at %v%%, committing every %ds", c.pace, c.every), func(t *testing.T) {
			l := &log{produce: 100, consume: 500, commitEvery: c.every, phase: 1}
			d := newDay(t, l)
			d.run(60)
			l.consume = c.pace
			if changes := slices.Compact(d.run(c.within)); len(changes) > 3 && c.pace < 98 {
				t.Errorf("on the way it went %v", changes)
			}
			d.expect(aDay, FallingBehind)
		})
	}
}

func TestLastCaughtUpIsNeverLaterThanTheTruth(t *testing.T) {
	l := &log{produce: 100, consume: 60, commitEvery: 7}
	d := newDay(t, l)
	var last time.Time
	for range 600 {
		d.run(1)
		at := d.summary.Backlog.LastCaughtUp
		if at.Before(last) || !at.IsZero() && math.Floor(l.ended[int(at.Sub(t0)/time.Second)-1]) > l.commit {
			t.Fatalf("at %s lastCaughtUp is %s, after %s", d.now(), at, last)
		}
		last = at
	}
	if last.Sub(t0) < 3*time.Hour { // in truth it is six hours in
		t.Errorf("lastCaughtUp is only %s", last)
	}
}

func TestABurstIsCaughtUpWithAndItsEndForetold(t *testing.T) {
	l := healthy()
	d := newDay(t, l)
	d.run(60)
	l.end += 1.2e6 // 50 minutes' work, at 400 a second net
	d.expect(20, Behind, CatchingUp)
	if got := d.summary.SecondsToDrain().OrZero(); got < 29*60 || got > 31*60 {
		t.Errorf("time to drain is %ds, want 30 minutes", got)
	}
	d.expect(aDay, CatchingUp, KeepingPace)
}

func TestASlowDrainDoesNotFlap(t *testing.T) {
	d := newDay(t, &log{end: 1e6, produce: 100, consume: 105, commitEvery: 47})
	d.run(60)
	d.expect(aDay, CatchingUp)
}

func TestAConsumerThatStopsLosingGroundKeepsPace(t *testing.T) {
	l := &log{produce: 100, consume: 50, commitEvery: 5}
	d := newDay(t, l)
	d.run(2)
	d.expect(60, Behind, FallingBehind)
	l.consume = 100
	d.expect(aDay, FallingBehind, Behind, KeepingPace)
}

func TestOneRecordOnAnIdlePartitionIsNoStall(t *testing.T) {
	l := &log{consume: 10, commitEvery: 300, phase: 10}
	d := newDay(t, l)
	d.expect(aDay, CaughtUp)
	if s := d.summary; s.AgeSeconds != Of(0) || !s.OldestWaiting.IsZero() || !s.Backlog.LastCaughtUp.Equal(d.now()) {
		t.Errorf("idle and drained: %+v", s.Figures)
	}
	l.end++
	d.expect(60, Behind, CaughtUp)
}

// Its burst makes one commit's worth so large that the rise which follows is no trend.
func TestAConsumerThatDiesAfterCatchingUpIsNotKeepingPace(t *testing.T) {
	l := &log{end: 1e5, produce: 1, commitEvery: 5, phase: 2}
	d := newDay(t, l)
	d.run(1)
	l.consume = 1e6
	d.run(2)
	l.consume, l.detached = 0, true
	if got := d.run(8); slices.Contains(got[3:], KeepingPace) {
		t.Errorf("it went %v", got)
	}
}

func TestADeadConsumerStaysStoppedWhenRetentionOvertakesIt(t *testing.T) {
	l := healthy()
	d := newDay(t, l)
	d.run(60)
	caughtUp := d.summary.Backlog.LastCaughtUp
	l.consume, l.detached = 0, true
	if at := slices.Index(d.expect(60, Behind, FallingBehind, Stopped), Stopped); at != 9 {
		t.Errorf("STOPPED came at poll %d, want 10 minutes after the position last moved", at+1)
	}
	d.each = func(int) { l.start = min(l.end, max(l.start, l.commit)+150) }
	d.expect(120, Stopped)
	l.produce = 0
	d.expect(aDay, Stopped)
	s := d.summary
	if !s.Backlog.Drained() || s.LostToRetention.OrZero() != int64(l.end-l.commit) || !s.Backlog.LastCaughtUp.Equal(caughtUp) || s.LastRetentionLoss.IsZero() {
		t.Errorf("with all expired: %+v", s.Figures)
	}

	consumed := s.Consumed
	l.consume, l.detached = 500, false
	d.expect(10, CaughtUp)
	if d.summary.Consumed != consumed {
		t.Errorf("skipping what was lost counted as %d consumed", d.summary.Consumed.n-consumed.n)
	}
}

func TestExpiryOfATrailingMarkerIsNoStall(t *testing.T) {
	l := &log{end: 100, commit: 100}
	d := newDay(t, l)
	d.expect(5, CaughtUp)
	for range 30 {
		r := l.reading("t/0")
		r.End, r.LostToRetention, r.Consumer = Of(101), Of(1), Detached
		if d.second += 60; d.measurement.Parts[0].End != r.End {
			r.LostToRetention = Of(0) // the marker is written first, and expires later
		}
		d.measurement = Advance(&d.rules, d.measurement, Measurement{ConfigHash: "d", StartedAt: d.now()}, []Reading{r}, nil)
		if got := d.measurement.Parts[0].status(&d.rules); got != CaughtUp {
			t.Fatalf("it is %s", got)
		}
	}
}

func TestOneStuckPartitionStallsABusyProcessor(t *testing.T) {
	stuck := &log{end: 1}
	d := newDay(t, healthy(), stuck, healthy())
	d.run(2)
	d.expect(60, Behind, Stalled)
	if d.summary.WorstPart != "t/1" {
		t.Errorf("the worst part is %q", d.summary.WorstPart)
	}
}

func TestAHungTransactionBlocks(t *testing.T) {
	l := healthy()
	d := newDay(t, l)
	d.each = func(int) { l.stable = max(0, l.end-300) } // transactions that are open, but end
	d.run(minLevelPolls)
	d.expectHealthy(120)
	d.each = nil
	d.expect(aDay, CaughtUp, FallingBehind, Blocked)
	l.stable = -1
	d.expect(aDay, Behind, CatchingUp, KeepingPace)
}

func TestReplayedTimestampsDoNotLookDaysOld(t *testing.T) {
	l := healthy()
	d := newDay(t, l)
	d.run(60)
	l.skew = -72 * time.Hour
	d.expectHealthy(aDay)
	if s := d.summary; s.AgeSeconds != Of(60) || d.now().Sub(s.OldestWaiting) < 72*time.Hour {
		t.Errorf("age is %s, of a record stamped %s", s.AgeSeconds, s.OldestWaiting)
	}
}

func TestFutureTimestampsDoNotHideAStall(t *testing.T) {
	l := healthy()
	l.skew = 72 * time.Hour
	d := newDay(t, l)
	d.run(60)
	if age := d.summary.AgeSeconds; age != Of(0) {
		t.Errorf("age is %s", age)
	}
	l.consume = 0
	d.run(30)
	if s := d.summary; s.Status != Stalled || s.AgeSeconds != Of(1800) {
		t.Errorf("it is %s, with age %s", s.Status, s.AgeSeconds)
	}
}

func TestARewindIsNotedAndIsNoConsumption(t *testing.T) {
	l := healthy()
	d := newDay(t, l)
	d.run(600)
	consumed, caughtUp := d.summary.Consumed, d.summary.Backlog.LastCaughtUp
	l.read, l.commit = 0, 0
	d.run(1)
	if s := d.summary; !s.LastRewind.Equal(d.now()) || s.Consumed != consumed || !s.Backlog.LastCaughtUp.Equal(caughtUp) {
		t.Errorf("after a rewind: %+v %+v", s.Activity, s.Backlog)
	}
	d.expect(300, Behind, CatchingUp, KeepingPace)
}

func TestPollingEachSecondSeesNoTrendInSlowCommits(t *testing.T) {
	d := newDay(t, &log{produce: 100, consume: 500, commitEvery: 45, phase: 1})
	d.rules.Interval = time.Second
	d.run(100) // until the first commits, a rise is all that can be seen
	d.expectHealthy(7200)
}
