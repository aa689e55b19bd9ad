package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sourcebacklog/internal/config"
)

// closeWithin is how long a receiver that has left the config is tried, to close its alerts.
const closeWithin = time.Hour

// Successor is a receiver that takes over the alerts of one that has left the config.
type Successor struct {
	Key string
	// Unsure says that it may be another destination. It is then told again of what is open, under the same keys.
	Unsure bool
}

// Unclosed is an alert that may stay open at a receiver which has left the config.
type Unclosed struct {
	Receiver string
	Subject
	// Key is what the receiver knows it by.
	Key    string
	Reason string
}

// Removed returns the receivers that have just left the config, and those that have just joined it. The log may be nil.
func (l *NotificationLog) Removed(current []*config.Receiver) (removed, added []*config.Receiver) {
	known := cmp.Or(l, &NotificationLog{}).Receivers
	for _, key := range slices.Sorted(maps.Keys(known)) {
		stays := slices.ContainsFunc(current, func(r *config.Receiver) bool { return r.Key == key })
		if !stays && known[key].RemovedAt.IsZero() {
			removed = append(removed, known[key].Destination.Receiver(known[key].Name, key))
		}
	}
	for _, r := range current {
		if _, ok := known[r.Key]; !ok {
			added = append(added, r)
		}
	}
	return removed, added
}

// followReceivers brings the log in line with the config's receivers.
func (e *evaluation) followReceivers() {
	before := e.log.Receivers
	e.log.Receivers = map[string]ReceiverState{}
	for key, successor := range e.Successors {
		if _, taken := before[successor.Key]; !taken && !successor.Unsure {
			before[successor.Key] = before[key]
		}
	}
	for _, to := range e.audiences[1:] {
		state := before[to.Key]
		state.Name, state.Destination, state.RemovedAt = to.Name, to.Destination(), noTime
		e.log.Receivers[to.Key] = state
	}
	closing := map[string]ReceiverState{}
	for _, incident := range e.log.Incidents {
		incident.Alerts = slices.DeleteFunc(incident.Alerts, func(a *Alert) bool {
			if _, stays := e.log.Receivers[a.Receiver]; stays || a.Receiver == LogKey {
				return false
			}
			state := before[a.Receiver]
			if e.handOver(incident, a, state) {
				return false
			}
			expired := e.hasLasted(&state.RemovedAt, closeWithin)
			if !e.close(incident, a, state, expired) {
				return true
			}
			closing[a.Receiver] = state
			return false
		})
	}
	maps.Copy(e.log.Receivers, closing)
}

// handOver gives an alert to its receiver's successor, and reports whether there is one.
func (e *evaluation) handOver(incident *Incident, a *Alert, from ReceiverState) bool {
	successor, ok := e.Successors[a.Receiver]
	if !ok {
		return false
	}
	if successor.Unsure && a.End == nil {
		a.Heard = inDoubt(a.Heard)
		e.giveUp(incident, a, from, "its old reference no longer resolves; it is closed only if the new one is the same destination")
	}
	a.Receiver = successor.Key
	return true
}

// close ends an alert at a receiver that has left the config. It reports whether that is still to be sent.
func (e *evaluation) close(incident *Incident, a *Alert, at ReceiverState, expired bool) bool {
	switch {
	case a.End != nil && !a.isWaiting():
		return !expired
	case at.Destination.Type == "":
		e.giveUp(incident, a, at, "where it sent to is not recorded")
		return false
	case expired:
		e.giveUp(incident, a, at, at.Error)
		return false
	case a.End != nil:
		return true
	case a.Key == "": // nothing was ever sent
		return false
	}
	const why = "this receiver has left the config"
	n := Notice{State: Retired, Headline: incident.Kind + " " + incident.Name + " is " + notAlertedOn, Cause: why}
	if incident.Kind == OnComponent {
		n = Notice{State: Retired, Headline: notAlertedOn, Component: &Affected{ID: incident.Name, Name: incident.Name, Cause: why}}
	}
	a.Trouble = nil
	a.queueEnd(n, e.Now)
	return true
}

func (e *evaluation) giveUp(incident *Incident, a *Alert, at ReceiverState, reason string) {
	if a.Delivered > 0 && at.Name != "" {
		e.result.Unclosed = append(e.result.Unclosed, Unclosed{Receiver: at.Name, Subject: incident.Subject, Key: a.Key, Reason: reason})
	}
}
