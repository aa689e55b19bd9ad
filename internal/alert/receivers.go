package alert

import (
	"cmp"
	"slices"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify/kinds"
)

// KindReceiverFailing is the finding on a receiver that does not take its messages.
const KindReceiverFailing backlog.Kind = "RECEIVER_FAILING"

// ReceiverState is how deliveries to one receiver have gone.
type ReceiverState struct {
	Name string
	// Destination lets its alerts be closed once it has left the config, which was at RemovedAt.
	Destination config.Destination
	RemovedAt   time.Time
	// BusyUntil keeps other sweeps from sending: a batch is on its way, or the receiver asked for a pause.
	BusyUntil time.Time
	// Failures counts every delivery that has failed, and FailedAt is the last.
	Failures int64
	FailedAt time.Time
	// FailingSince and Error are set while none gets through, or while it refuses some, as Refusing then says.
	FailingSince time.Time
	Error        string
	Refusing     bool
	// VanishedAt is when it was last told of vanished consumers.
	VanishedAt time.Time
}

func (r ReceiverState) traits() kinds.Traits { return kinds.Of(r.Destination.Type) }

func (r ReceiverState) isDown() bool { return !r.FailingSince.IsZero() && !r.Refusing }

// ReceiverHealth is what there is to show of one receiver.
type ReceiverHealth struct {
	Name     string
	Failures int64
	Failing  bool
	// Waiting counts the alerts of which it has something still to hear.
	Waiting int
}

// ReceiverHealth lists the receivers in the config, in order of name. The log may be nil.
func (l *NotificationLog) ReceiverHealth() (all []ReceiverHealth) {
	waiting := map[string]int{}
	for _, incident := range l.AllIncidents() {
		for _, a := range incident.Alerts {
			if a.hasNews() {
				waiting[a.Receiver]++
			}
		}
	}
	for key, r := range cmp.Or(l, &NotificationLog{}).Receivers {
		if r.RemovedAt.IsZero() {
			all = append(all, ReceiverHealth{Name: r.Name, Failures: r.Failures, Failing: !r.FailingSince.IsZero(), Waiting: waiting[key]})
		}
	}
	slices.SortFunc(all, func(a, b ReceiverHealth) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Untold names the receivers that have news of an incident still to hear.
func (l *NotificationLog) Untold(incident *Incident) (names []string) {
	for _, a := range incident.Alerts {
		if name := l.Receivers[a.Receiver].Name; a.hasNews() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (a *Alert) hasNews() bool {
	return a.isPending(a.Trouble) && !a.Trouble.Repeats || a.isPending(a.End) && !a.End.Repeats
}

// evaluateReceivers tells of a receiver that keeps failing, and only to those with no match: it is no other team's trouble.
func (e *evaluation) evaluateReceivers() {
	named := map[string]bool{}
	for _, r := range e.audiences[1:] {
		named[r.Name] = true
		subject, state := Subject{OnReceiver, r.Name}, e.log.Receivers[r.Key]
		if state.FailingSince.IsZero() {
			e.end(subject, Notice{State: Recovered, Headline: "receiver " + r.Name + " takes messages again"})
			continue
		}
		if state.FailedAt.Sub(state.FailingSince) < e.grace() {
			continue
		}
		headline := "receiver " + r.Name + " takes no messages"
		if state.Refusing {
			headline = "receiver " + r.Name + " refuses some messages"
		}
		isFor := func(to *audience) bool { return to != r && to.hasNoMatch() && !e.log.Receivers[to.Key].isDown() }
		f := backlog.Finding{Kind: KindReceiverFailing, Since: state.FailingSince, Text: state.Error}
		e.tellOf(e.raise(subject), f, isFor, func(*audience) Notice {
			return Notice{Headline: headline, Cause: state.Error, Command: "backlog notify --test " + r.Name}
		})
	}
	for _, subject := range e.openSubjects(OnReceiver) {
		if !named[subject.Name] {
			e.end(subject, Notice{State: Retired, Headline: "receiver " + subject.Name + " is no longer in the config"})
		}
	}
}
