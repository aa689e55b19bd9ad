package incidents

import (
	"fmt"
	"slices"
)

// The codes of a diagnosis that Kafka can show.
const (
	crashLoop       = "CRASH_LOOP"
	noConsumers     = "NO_CONSUMERS"
	openTransaction = "OPEN_TRANSACTION"
	stuckAll        = "STUCK_ALL"
	stuckMember     = "STUCK_MEMBER"
	stuckPartition  = "STUCK_PARTITION"
	replay          = "REPLAY"
	hotPartition    = "HOT_PARTITION"
	slowMember      = "SLOW_MEMBER"
	inputSurge      = "INPUT_SURGE"
	consumerSlowed  = "CONSUMER_SLOWED"
	undersized      = "UNDERSIZED"
)

// fault is a kind of incident.
type fault struct {
	name string
	// weight is how likely it is beside the others. It is 0 for a service on which it cannot happen, or would have no clear cause.
	weight int
	// begin does the damage, and fills in the incident.
	begin func(*service, *incident)
}

func (s *service) faults() []fault {
	if s.runsEvery > 0 {
		return []fault{{"missed runs", 1, missRuns}}
	}
	when := func(possible bool, weight int) int {
		if possible {
			return weight
		}
		return 0
	}
	busy := s.traffic != sparse
	hasPeers := s.joins && len(s.holders()) > 1
	canOverload := busy && s.spare < 8
	return []fault{
		{"stop", 3, stop},
		{"hang", 3, hang},
		{"member hangs", when(busy && hasPeers, 5), hangMember},
		{"poison", when(len(s.partitions) > 1, 3), poison},
		{"partition added", when(busy && !s.joins, 6), addPartition},
		{"crash loop", when(s.joins, 2), crashRepeatedly},
		{"rebalance storm", when(busy && s.joins, 2), rebalanceStorm},
		{"harmless churn", when(s.joins && s.spare > 3, 2), churn},
		{"open transaction", 2, holdTransaction},
		{"rewind", when(canOverload, 4), rewind},
		{"hot partition", when(canOverload && len(s.partitions) >= 4, 5), heatPartition},
		{"slow member", when(busy && hasPeers, 5), slowOneMember},
		{"surge", when(canOverload, 5), surge},
		{"slowdown", when(busy, 4), slowDown},
		{"skip", when(busy, 3), slowDownAndSkip},
		{"producer dies", when(s.alarmsOnIdle, 20), killProducer},
	}
}

// codeWhenStopped is what a service that does not run at all looks like. One that never joins has no members to lose.
func (s *service) codeWhenStopped() string {
	if s.joins {
		return noConsumers
	}
	return stuckAll
}

func missRuns(s *service, in *incident) {
	in.code, in.length = s.codeWhenStopped(), s.runsEvery+s.dice.from(20*minute, 50*minute)
}

func stop(s *service, in *incident) {
	in.code = s.codeWhenStopped()
	if s.retention == shortRetention && s.dice.chance(0.6) {
		in.length = shortRetention + s.dice.from(10*minute, 20*minute)
	}
	if s.dice.chance(0.5) {
		in.detail = "killed"
		for _, m := range s.members {
			s.crash(m)
		}
	}
	s.scaleTo(0)
	in.repair = func() { s.scaleTo(s.replicas) }
}

// hang stops the work, and not the poll loop, so the members stay in the group.
func hang(s *service, in *incident) {
	in.code, s.capacity = stuckAll, 0
}

func hangMember(s *service, in *incident) {
	m := pick(s.dice, s.holders()...)
	m.speed = 0
	in.code, in.detail = stuckMember, fmt.Sprintf("it holds %d", len(m.partitions))
	if len(m.partitions) == 1 {
		in.code = stuckPartition
	}
	in.repair = func() { s.restart(m.slot) }
}

func poison(s *service, in *incident) {
	p := pick(s.dice, s.partitions...)
	p.poisoned = true
	in.code, in.repair = stuckPartition, func() { p.poisoned = false }
}

// addPartition adds one that is seen empty before it is written to. The job finds it only when it restarts.
func addPartition(s *service, in *incident) {
	t := s.topics[0]
	p := t.addPartition(t.partitions[0].rate*s.dice.between(0.1, 0.2), s.now)
	p.unnoticed, p.heat = true, 0
	s.partitions = append(s.partitions, p)
	s.after(s.dice.from(70, 170), func() { p.heat = 1 })
	in.code = stuckPartition
	in.repair = func() {
		p.unnoticed = false
		s.stopAndStart(s.dice.from(10, 60), s.sizeMembers) // the assignment changes, and the spare capacity must not
	}
}

func crashRepeatedly(s *service, in *incident) {
	life, backOff := s.dice.from(5, 50), s.dice.from(5, 40)
	in.code, in.detail = crashLoop, fmt.Sprintf("lives %ds, backs off %ds", life, backOff)
	s.failsToStart = true
	var die func(*member)
	die = func(m *member) {
		if !in.active() {
			return
		}
		s.crash(m)
		s.after(backOff+s.dice.IntN(5), func() {
			if in.active() {
				next := s.join(m.slot)
				s.after(life+s.dice.IntN(5), func() { die(next) })
			}
		})
	}
	for _, m := range s.members {
		die(m)
	}
	in.repair = func() {
		s.failsToStart = false
		s.scaleTo(s.replicas)
	}
}

// crashBeforeFirstCommit starts a service that is to read all that arrives from now on.
func crashBeforeFirstCommit(s *service, in *incident) {
	for _, p := range s.partitions {
		p.jumpTo(float64(p.end))
	}
	s.failsToStart = true
	s.scaleTo(s.replicas)
	crashRepeatedly(s, in)
}

func churn(s *service, in *incident) {
	every := 2*s.rebalanceTime + s.dice.from(3, 10)
	in.detail = fmt.Sprintf("a member rejoins each %ds", every)
	var rejoin func()
	rejoin = func() {
		if in.active() {
			s.restart(s.dice.IntN(s.replicas))
			s.after(every+s.dice.IntN(3), rejoin)
		}
	}
	rejoin()
}

func rebalanceStorm(s *service, in *incident) {
	s.limitPace(s.dice.between(0, 0.1))
	churn(s, in)
	in.code = crashLoop
}

// holdTransaction leaves a transaction open on one partition or on all, while other producers go on.
func holdTransaction(s *service, in *incident) {
	held := s.partitions
	if s.dice.chance(0.5) {
		held = []*partition{pick(s.dice, held...)}
	}
	for _, p := range held {
		p.transactions = append(p.transactions, p.writeOne())
	}
	in.code, in.detail = openTransaction, fmt.Sprintf("on %d", len(held))
	in.repair = func() {
		for _, p := range held {
			p.markers = append(p.markers, p.writeOne())
		}
	}
}

// rewind resets the offsets to earlier: where retention is short, to nearly the oldest data. It needs no repair.
func rewind(s *service, in *incident) {
	back := s.dice.from(10*minute, 55*minute)
	if s.retention == shortRetention {
		back = s.dice.from(48*minute, 57*minute)
	}
	in.code, in.detail, in.length = replay, fmt.Sprintf("by %dm", back/minute), max(in.length, 25*minute)
	s.stopAndStart(s.dice.from(10, 90), func() {
		for _, p := range s.partitions {
			p.reset(int64(p.ends[s.now-back]), s.now)
			p.rewoundAt = s.now
		}
	})
}

// heatPartition sends one partition more than a whole member can take, and at least five times its usual.
func heatPartition(s *service, in *incident) {
	p := pick(s.dice, s.partitions...)
	p.heat = max(5, s.capacity*s.dice.scale(1.3, 6)/p.rate) / s.season()
	in.code, in.detail = hotPartition, fmt.Sprintf("%.0fx", p.heat)
	in.repair = func() { p.heat = 1 }
}

func slowOneMember(s *service, in *incident) {
	m, pace := pick(s.dice, s.holders()...), s.dice.between(0.1, 0.7)
	m.speed = pace * m.load() * s.season() / s.capacity
	in.code, in.detail = slowMember, fmt.Sprintf("to %.0f%% of its input", 100*pace)
	in.repair = func() { s.restart(m.slot) }
}

// surge overloads every member.
func surge(s *service, in *incident) {
	lightest, _ := s.loads()
	s.input = s.dice.scale(1.3, 4) * s.capacity / (lightest * s.season())
	in.code, in.detail, in.overload = inputSurge, fmt.Sprintf("%.1fx", s.input), true
}

// limitPace leaves even the member with the least to do able to take only that share of its input.
func (s *service) limitPace(share float64) (detail string) {
	lightest, _ := s.loads()
	s.capacity = share * lightest * s.season()
	return fmt.Sprintf("to %.0f%% of input", 100*share)
}

func slowDown(s *service, in *incident) {
	in.code, in.detail, in.overload = consumerSlowed, s.limitPace(s.dice.between(0.1, 0.9)), true
}

// undersize begins before the first poll, so that nothing is seen to change.
func undersize(s *service, in *incident) {
	in.code, in.detail, in.overload = undersized, s.limitPace(s.dice.between(0.3, 0.9)), true
	in.length = s.dice.from(45*minute, 90*minute)
	if s.dice.chance(0.5) {
		in.overload = false
		endWithSkip(s, in)
	}
}

// slowDownAndSkip ends with the offsets being reset to latest.
func slowDownAndSkip(s *service, in *incident) {
	in.code, in.detail = consumerSlowed, s.limitPace(s.dice.scale(0.01, 0.3))
	in.length = max(in.length, 20*minute)
	endWithSkip(s, in)
}

func endWithSkip(s *service, in *incident) {
	pace := s.capacity * float64(s.replicas)
	in.repair = func() {
		s.stopAndStart(s.dice.from(5, 60), func() {
			for _, p := range s.partitions {
				in.skipped += p.reset(p.end, s.now)
			}
		})
		in.bigSkip = in.skipped > 2*skipFactor*pace*float64(s.cycle()+pollEvery)
		in.plainSkip = in.bigSkip && in.code == undersized
	}
}

func killProducer(s *service, in *incident) {
	s.input, in.idle = 0, true
}

func (s *service) drawFault() fault {
	var lots []fault
	for _, f := range s.faults() {
		lots = append(lots, slices.Repeat([]fault{f}, f.weight)...)
	}
	return pick(s.dice, lots...)
}
