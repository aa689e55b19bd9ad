package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sourcebacklog/internal/backlog"
)

// Limits on what is kept for a receiver that is down.
const (
	keepEndedFor = 7 * 24 * time.Hour
	// maxEnded is how many of one subject's ended alerts a receiver hears of late. They are the latest.
	maxEnded = 5
)

// NotificationLog holds the incidents and who has been told of them, so that each thing is sent once.
type NotificationLog struct {
	// Sweeps counts those that have changed the log, so that one can tell that another has overtaken it.
	Sweeps int64
	// Incidents are in the order of their opening. One that has ended stays until its receivers know, and it is archived.
	Incidents []*Incident
	// Receivers is by key.
	Receivers map[string]ReceiverState
	// FetchErrors holds each source's total, as far as it has been published.
	FetchErrors map[string]int64
	// NeverListed holds when each source that has never been listed was first noticed.
	NeverListed map[string]time.Time
}

// Clone returns a copy that can be changed. The log may be nil.
func (l *NotificationLog) Clone() *NotificationLog {
	c := *cmp.Or(l, &NotificationLog{})
	receivers := make(map[string]ReceiverState, len(c.Receivers))
	maps.Copy(receivers, c.Receivers)
	c.Incidents, c.Receivers = slices.Clone(c.Incidents), receivers
	for i, incident := range c.Incidents {
		c.Incidents[i] = incident.clone()
	}
	return &c
}

// AllIncidents returns them, open or not. The log may be nil.
func (l *NotificationLog) AllIncidents() []*Incident { return cmp.Or(l, &NotificationLog{}).Incidents }

// OpenFindings returns what each open incident holds of its component, by id. The log may be nil.
func (l *NotificationLog) OpenFindings() map[string]backlog.Open {
	open := map[string]backlog.Open{}
	for _, incident := range l.AllIncidents() {
		if incident.IsOpen() && incident.Kind == OnComponent {
			open[incident.Name] = backlog.Open{Findings: incident.Findings, SeenAlive: incident.SeenAlive}
		}
	}
	return open
}

// Finished returns the incidents that have ended, and of which nobody has more to hear. The log may be nil.
func (l *NotificationLog) Finished() (finished []*Incident) {
	for _, incident := range l.AllIncidents() {
		if incident.isFinished() {
			finished = append(finished, incident)
		}
	}
	return finished
}

func (l *NotificationLog) dropArchived(archived map[string]bool) {
	l.Incidents = slices.DeleteFunc(l.Incidents, func(i *Incident) bool { return i.isFinished() && archived[i.ID] })
}

// prune drops the ended alerts that need no more sending, and those past the limits.
func (l *NotificationLog) prune(now time.Time) {
	type series struct {
		Subject
		receiver string
	}
	ended := map[series]int{}
	for _, incident := range slices.Backward(l.Incidents) {
		for i, a := range slices.Backward(incident.Alerts) {
			if a.End == nil {
				continue
			}
			key := series{incident.Subject, a.Receiver}
			ended[key]++
			done := !a.isWaiting() && !now.Before(a.ResendEndUntil)
			tooOld := now.Sub(a.End.At) > keepEndedFor
			tooMany := ended[key] > maxEnded && a.Delivered == 0
			if done || tooOld || tooMany {
				incident.Alerts = slices.Delete(incident.Alerts, i, i+1)
			}
		}
	}
	l.Incidents = slices.DeleteFunc(l.Incidents, func(i *Incident) bool { return i.isFinished() && now.Sub(i.EndedAt) > keepEndedFor })
}
