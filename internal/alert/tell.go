package alert

import (
	"slices"
	"strconv"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// reminderSlack lets a sweep that starts a moment early send a reminder.
const reminderSlack = 5 * time.Second

// Alert is what one receiver knows of an incident, from when it is first told until it has heard the end.
type Alert struct {
	ID string
	// Receiver is its key. Lane is set for a receiver that keeps an alert for each severity.
	Receiver string
	Lane     backlog.Severity
	Identity
	// Key is what the receiver knows it by. Alerts that went in one message share one.
	Key string
	// Heard are the findings that it has been told of and that are not over, at their worst. See also inDoubt.
	Heard backlog.Findings
	// Severity is the worst that it has been told of.
	Severity backlog.Severity

	// Trouble and End are the last notices of each kind. Delivered is the revision of the last that got through.
	Trouble, End        *Notice
	Revision, Delivered int
	SentAt, FailedAt    time.Time
	// ResendEndUntil is set once the end has reached a receiver that must hear it several times.
	ResendEndUntil time.Time
}

// Identity is what never changes in an alert, since receivers know it by these.
type Identity struct {
	Subject
	Deployment, Source string
	Labels             config.Labels
	Since              time.Time
}

// Notice is what is said of an alert at one time. It is never changed.
type Notice struct {
	Revision int
	State    string
	At       time.Time
	Severity backlog.Severity
	// Repeats marks one that says nothing new.
	Repeats bool
	// Vanished marks a discovered consumer that has gone and left data.
	Vanished bool

	// Headline follows "is", after the id of Component. With no Component it is the whole line.
	Headline  string
	Component *Affected
	// The rest are for any other subject. Components are the first of the receiver's own that it affects.
	Cause, Command string
	Components     []Affected
	Count          int
}

func (a *Alert) isPending(n *Notice) bool { return n != nil && n.Revision > a.Delivered }

// isWaiting reports whether the receiver has something still to hear.
func (a *Alert) isWaiting() bool { return a.isPending(a.Trouble) || a.isPending(a.End) }

func (a *Alert) next(n Notice) *Notice {
	a.Revision++
	n.Revision = a.Revision
	return &n
}

func (a *Alert) queueEnd(n Notice, now time.Time) {
	n.At, n.Severity = now, a.Severity
	n.Vanished = n.State == Retired && a.Heard.Any(isVanished)
	if !a.isPending(a.Trouble) || a.Trouble.Repeats {
		a.Trouble = nil
	}
	a.End, a.Heard = a.next(n), nil
	if cameBackUntold := a.Key == "" && a.Trouble != nil && a.Trouble.Vanished && n.State == Recovered; cameBackUntold {
		a.Delivered = a.Revision // its message was being held, to go with others
	}
}

// story is how a subject stands for one receiver, in one lane.
type story struct {
	to   *audience
	lane backlog.Severity
	// held are the findings that keep its alert open. Audible are those of them that it may be told of now.
	held, audible backlog.Findings
}

// tell queues a notice if anything audible is worse than what the receiver has heard, or if a reminder is due.
func (e *evaluation) tell(incident *Incident, s story, describe func(news backlog.Findings) Notice) {
	a := incident.openAlert(s.to.Key, s.lane)
	if a == nil && len(s.audible) == 0 {
		return
	}
	if a == nil {
		a = e.newAlert(incident, s)
	}
	var news backlog.Findings
	a.Heard, news = hear(a.Heard, s.held, s.audible)
	if replacesUnsent := news != nil && a.hasNews(); replacesUnsent { // the receiver will hear only what this one says
		a.Heard, _ = hear(inDoubt(a.Heard), s.held, s.audible)
	}
	if news == nil && !e.reminderIsDue(a, s) {
		return
	}
	n := describe(news)
	n.State, n.At, n.Severity = InTrouble, e.Now, s.audible.Severity()
	n.Repeats, n.Vanished = news == nil, s.audible.Any(isVanished)
	if a.Severity != backlog.Critical {
		a.Severity = n.Severity
	}
	a.Trouble = a.next(n)
}

func (e *evaluation) reminderIsDue(a *Alert, s story) bool {
	wanted := s.to.repeat > 0 && len(s.audible) > 0
	return wanted && !a.isWaiting() && e.Now.Sub(a.SentAt).Abs() >= s.to.repeat-reminderSlack
}

func (e *evaluation) newAlert(incident *Incident, s story) *Alert {
	id := config.Hash(incident.ID, s.to.Key, string(s.lane), strconv.FormatInt(e.Now.UnixMilli(), 10))
	a := &Alert{
		ID: id, Receiver: s.to.Key, Lane: s.lane,
		Identity: Identity{Subject: incident.Subject, Deployment: e.Deployment, Source: incident.Source,
			Labels: incident.Labels, Since: e.Now},
	}
	incident.Alerts = append(incident.Alerts, a)
	return a
}

// tellOf keeps an incident on something other than a component. It has one finding, which is for the receivers that pass a test.
func (e *evaluation) tellOf(incident *Incident, f backlog.Finding, isFor func(*audience) bool, describe func(*audience) Notice) {
	f.Severity, f.Text = backlog.Critical, oneLine(f.Text)
	findings := backlog.Findings{f}
	incident.setFindings(findings)
	for _, to := range e.audiences {
		lanes := to.lanes(incident)
		s := story{to: to, lane: lanes[0], held: findings}
		if isFor(to) {
			s.audible = findings
		}
		e.tell(incident, s, func(backlog.Findings) Notice { return describe(to) })
	}
}

// queueResends says again what a receiver may have forgotten, or only one of its replicas has heard.
func (e *evaluation) queueResends() {
	type thread struct {
		Subject
		receiver string
		lane     backlog.Severity
	}
	hasLater := map[thread]bool{}
	for _, incident := range slices.Backward(e.log.Incidents) {
		for _, a := range slices.Backward(incident.Alerts) {
			every := e.log.Receivers[a.Receiver].traits().ResendEvery
			if every == 0 {
				continue
			}
			own := thread{a.Subject, a.Receiver, a.Lane}
			switch due := !a.isWaiting() && e.Now.Sub(a.SentAt).Abs() >= every; {
			case a.End != nil && hasLater[own] && !a.ResendEndUntil.IsZero(): // it would end the later one
				a.ResendEndUntil, a.Delivered = e.Now, a.Revision
			case due && a.End != nil && e.Now.Before(a.ResendEndUntil):
				a.End = a.next(repeatOf(a.End))
			case due && a.End == nil && a.Trouble != nil:
				a.Trouble = a.next(repeatOf(a.Trouble))
			}
			hasLater[own] = true
		}
	}
}

func repeatOf(n *Notice) Notice {
	again := *n
	again.Repeats = true
	return again
}

func isVanished(f *backlog.Finding) bool { return f.Kind == backlog.KindVanished }
