package alert

import (
	"slices"

	"sourcebacklog/internal/backlog"
)

// KindStoreFailing is the finding on the service's own store.
const KindStoreFailing backlog.Kind = "STORE_FAILING"

var storeSubject = Subject{Kind: OnStore}

// evaluateStore keeps the incident on the service's own store. A receiver of everything hears of it at once, and a
// team's only if it lasts. It ends when polls and pushes have had time to replace what went stale meanwhile.
func (e *evaluation) evaluateStore() {
	if e.StoreErr == nil {
		if incident := e.open[storeSubject]; incident != nil && e.hasLasted(&incident.QuietSince, e.warmUp()) {
			e.end(storeSubject, Notice{State: Recovered, Headline: "the store works again"})
		}
		return
	}
	incident := e.raise(storeSubject)
	incident.QuietSince = noTime
	lasted := e.Now.Sub(incident.Since) >= e.grace()
	isFor := func(to *audience) bool { return to.hasNoMatch() || lasted && to.wantsCritical() }
	f := backlog.Finding{Kind: KindStoreFailing, Since: incident.Since, Text: e.StoreErr.Error()}
	e.tellOf(incident, f, isFor, func(*audience) Notice {
		return Notice{Headline: "the store is failing, so other alerts may be late", Cause: f.Text}
	})
}

func (e *evaluation) storeFailing() bool { return e.open[storeSubject] != nil }

// StoreIncidentOnly returns what a process must remember of the log, which may be nil, to give to EvaluateStore.
func (l *NotificationLog) StoreIncidentOnly() *NotificationLog {
	only := &NotificationLog{Receivers: map[string]ReceiverState{}}
	if incident := l.openStoreIncident(); incident != nil {
		only.Incidents = []*Incident{incident.clone()}
	}
	return only
}

// AdoptStoreIncident takes in the incident of a log that came from EvaluateStore, and so was never saved.
func (l *NotificationLog) AdoptStoreIncident(unsaved *NotificationLog) {
	theirs, ours := unsaved.openStoreIncident(), l.openStoreIncident()
	endedByAnother := func(i *Incident) bool { return i.ID == theirs.ID && !i.IsOpen() }
	switch {
	case theirs == nil, slices.ContainsFunc(l.Incidents, endedByAnother):
	case ours == nil:
		l.Incidents = append(l.Incidents, theirs.clone())
	default:
		ours.QuietSince = noTime
		for _, a := range theirs.clone().Alerts {
			if known := ours.openAlert(a.Receiver, a.Lane); known == nil {
				ours.Alerts = append(ours.Alerts, a)
			} else if a.Delivered >= known.Delivered {
				*known = *a
			}
		}
		for _, d := range theirs.Deliveries {
			ours.addDelivery(d)
		}
	}
}

func (l *NotificationLog) openStoreIncident() *Incident {
	for _, incident := range l.AllIncidents() {
		if incident.Kind == OnStore && incident.IsOpen() {
			return incident
		}
	}
	return nil
}
