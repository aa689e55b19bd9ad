package backlog

import "slices"

// Status answers "is it keeping pace?".
type Status string

// The statuses. A component has the first of these that fits.
const (
	Unknown       Status = "UNKNOWN"
	Stopped       Status = "STOPPED"
	Stalled       Status = "STALLED"
	Blocked       Status = "BLOCKED"
	LosingData    Status = "LOSING_DATA"
	CaughtUp      Status = "CAUGHT_UP"
	FallingBehind Status = "FALLING_BEHIND"
	CatchingUp    Status = "CATCHING_UP"
	KeepingPace   Status = "KEEPING_PACE"
	Behind        Status = "BEHIND"
)

// Statuses lists every status, worst first.
func Statuses() []Status {
	return []Status{Unknown, Stopped, Stalled, Blocked, LosingData, FallingBehind, Behind, CatchingUp, KeepingPace, CaughtUp}
}

// Rank orders statuses: the worst is 0.
func (s Status) Rank() int { return slices.Index(Statuses(), s) }

// Green reports whether the status says that all is well.
func (s Status) Green() bool { return s == CaughtUp || s == KeepingPace }

// Stuck reports whether data waits and cannot, or does not, move.
func (s Status) Stuck() bool { return s == Stopped || s == Stalled || s == Blocked }

// Critical reports whether the status is trouble by itself, whatever the thresholds.
func (s Status) Critical() bool { return s == Unknown || s == LosingData || s.Stuck() }
