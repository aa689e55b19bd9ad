package incidents

import (
	"fmt"
	"strings"
)

// skipFactor is how many times its capacity a consumer must advance for that to be a skip, and not a fast catch-up.
const skipFactor = 10

// incident is one fault, from its start until the broker shows that the service is well again.
type incident struct {
	name, detail string
	// code is the first diagnosis whose evidence holds. It is empty where the service does not fall behind.
	code string
	// overload says that more members would help, and idle that nothing arrives.
	overload, idle bool
	// scales says that the operator will run as many members as consumersNeeded says.
	scales bool
	// skipped is the records that the repair jumped over. bigSkip says that they are twice skipFactor times its pace.
	// plainSkip says that it has also never been faster, so that a mended consumer's catching up is no explanation.
	skipped            float64
	bigSkip, plainSkip bool

	// repair, if set, undoes what restoring the input and the capacity does not.
	repair                      func()
	began, length, repairedAt   int
	hasEnded, repairIsPostponed bool
}

// active reports whether the fault is still there. The incident may be nil.
func (in *incident) active() bool { return in != nil && in.repairedAt == none }

// outstanding reports whether the fault or its backlog is still there. The incident may be nil.
func (in *incident) outstanding() bool { return in != nil && !in.hasEnded }

func (in *incident) String() string {
	if in == nil {
		return "no incident yet"
	}
	words := []string{in.name}
	if in.detail != "" {
		words = append(words, "("+in.detail+")")
	}
	words = append(words, fmt.Sprintf("from poll %d", pollAt(in.began)))
	if !in.active() {
		words = append(words, fmt.Sprintf("to %d", pollAt(in.repairedAt)))
	}
	return strings.Join(words, " ")
}

// pollAt is the number of the first poll after that second.
func pollAt(second int) int { return (second - firstPoll + pollEvery - 1) / pollEvery }

func (s *service) drawIncident() {
	switch {
	case s.now > runLength-30*minute:
	case s.deploying || s.state == stateRebalancing || s.runsEvery > 0 && s.state != stateEmpty:
		s.after(minute, s.drawIncident)
	default:
		s.suffer(s.drawFault())
	}
}

func (s *service) suffer(f fault) {
	in := &incident{name: f.name, began: s.now, length: s.dice.from(18*minute, 55*minute), repairedAt: none}
	if s.dice.chance(0.15) {
		in.length = s.dice.from(3*minute, 9*minute)
	}
	s.incident = in
	f.begin(s, in)
	// Nobody could be asked to foresee the next half hour of a daily curve.
	in.scales = in.overload && s.joins && s.traffic != daily && s.dice.chance(0.8)
	s.after(in.length, func() {
		if !in.repairIsPostponed {
			s.repair()
		}
	})
}

// scaleOut runs that many members, and leaves the fault as it is for a while.
func (s *service) scaleOut(replicas, seconds int) {
	s.incident.repairIsPostponed = true
	s.scaleTo(min(max(replicas, 1), maxPartitions))
	s.after(seconds, s.repair)
}

func (s *service) repair() {
	in := s.incident
	in.repairedAt = s.now
	s.input, s.capacity = 1, s.usualCapacity
	if in.repair != nil {
		in.repair()
	}
	if len(s.members) < s.replicas && in.repairIsPostponed {
		s.scaleTo(s.replicas)
	}
	s.awaitRecovery()
}

// awaitRecovery ends the incident once its backlog has gone, a commit has said so, and two polls have seen that.
func (s *service) awaitRecovery() {
	in := s.incident
	if s.deploying || s.longestWait() > pollEvery/2 {
		s.after(5, s.awaitRecovery)
		return
	}
	s.after(s.commitEvery+2*pollEvery, func() {
		in.hasEnded = true
		if in.repairIsPostponed {
			s.scaleTo(s.replicas)
		}
		s.after(2*s.cycle()+s.dice.from(25*minute, 50*minute), s.drawIncident)
	})
}
