package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// formerLog is what version 1 of the notification log held in place of incidents.
type formerLog struct {
	Alerts []formerAlert `json:"alerts,omitempty"`
	// Format 1 had one receiver, and held only which components and sources it had been told of.
	Components map[string]formerState   `json:"components,omitempty"`
	Sources    map[string]backlog.Cause `json:"sources,omitempty"`
}

type formerState struct{ Unknown, Stalled, Breaching, Losing bool }

// formerAlert had one wording for all its receivers.
type formerAlert struct {
	storedSubject
	Deployment, Source string
	Labels             config.Labels
	Since, ClearSince  time.Time
	Revision           int
	Trouble            storedNotice
	End                *storedNotice
	Told               map[string]formerDelivery
	State              formerState
	Worst              formerWorst
	Vanished           bool
	SourceCause        backlog.Cause
}

type formerDelivery struct {
	Revision, Count int
	Incident        string
	Components      []alert.Affected
}

// formerWorst has a Pace from 1, past a threshold, to 4, stopped. Its Loss is 1 near retention, and 2 once data is lost.
type formerWorst struct {
	Pace, Loss int
	Unknown    bool
}

func (l *formerLog) upgrade(log *alert.NotificationLog) {
	alerts := l.Alerts
	if len(l.Components)+len(l.Sources) > 0 {
		log.Receivers[config.DefaultReceiver] = alert.ReceiverState{Name: config.DefaultReceiver}
		alerts = append(alerts, l.formatOneAlerts()...)
	}
	newKey := upgradeReceiverKeys(log.Receivers)
	for _, a := range alerts {
		log.Incidents = append(log.Incidents, a.incident(newKey, log.Receivers))
	}
}

func (l *formerLog) formatOneAlerts() (alerts []formerAlert) {
	told := map[string]formerDelivery{alert.LogKey: {Revision: 1}, config.DefaultReceiver: {Revision: 1}}
	for _, name := range slices.Sorted(maps.Keys(l.Sources)) {
		alerts = append(alerts, formerAlert{
			storedSubject: storedSubject{alert.OnSource, name}, Source: name, SourceCause: l.Sources[name], Revision: 1, Told: told,
		})
	}
	for _, id := range slices.Sorted(maps.Keys(l.Components)) {
		state := l.Components[id]
		worst := formerWorst{Unknown: state.Unknown}
		if state.Breaching {
			worst.Pace = 1
		}
		if state.Stalled { // how it was stuck is not recorded
			worst.Pace = 4
		}
		alerts = append(alerts, formerAlert{storedSubject: storedSubject{alert.OnComponent, id}, State: state, Worst: worst, Revision: 1, Told: told})
	}
	return alerts
}

// upgradeReceiverKeys takes the count off each key whose destination had one receiver. That is its key now, unless it has headers.
// The others have no recorded destination, and are found again with HadDestination.
func upgradeReceiverKeys(receivers map[string]alert.ReceiverState) (newKey map[string]string) {
	newKey = map[string]string{}
	for _, key := range slices.Collect(maps.Keys(receivers)) {
		destination, isFirst := strings.CutSuffix(key, "-0")
		if _, hasSecond := receivers[destination+"-1"]; isFirst && !hasSecond {
			newKey[key], receivers[destination] = destination, receivers[key]
			delete(receivers, key)
		}
	}
	return newKey
}

func (a *formerAlert) incident(newKey map[string]string, receivers map[string]alert.ReceiverState) *alert.Incident {
	incident := &alert.Incident{
		ID: config.Hash(a.Kind, a.Name, a.Since.String()), Subject: alert.Subject(a.storedSubject), Source: a.Source, Labels: a.Labels,
		Since: a.Since, SeenAlive: true,
	}
	cause := a.Trouble.Cause
	if c := a.Trouble.Component; c != nil {
		cause = c.Cause
	}
	heard := a.heard()
	for _, f := range heard {
		f.Topic, f.Since, f.Text = "", a.Since, cause
		incident.Causes = append(incident.Causes, f)
		f.Unproven = true
		stillHolds := f.Kind.Stuck() && a.State.Stalled || f.Kind == backlog.KindLosingData && a.State.Losing
		if a.End == nil && (stillHolds || a.Kind != alert.OnComponent) {
			incident.Findings = append(incident.Findings, f)
		}
	}
	if a.End != nil {
		incident.EndedAt, incident.Outcome = a.End.At, a.End.State
	}
	if a.Kind == alert.OnStore {
		incident.QuietSince = a.ClearSince
	}
	for _, key := range slices.Sorted(maps.Keys(a.Told)) {
		receiver, told := cmp.Or(newKey[key], key), a.Told[key]
		incident.Alerts = append(incident.Alerts, a.alertAt(receiver, told, incident, heard))
		if told.Revision > 0 && key != alert.LogKey {
			incident.Deliveries = append(incident.Deliveries, alert.Delivery{Receiver: receivers[receiver].Name})
		}
	}
	return incident
}

func (a *formerAlert) alertAt(receiver string, told formerDelivery, incident *alert.Incident, heard backlog.Findings) *alert.Alert {
	upgraded := &alert.Alert{
		ID: config.Hash(incident.ID, receiver), Receiver: receiver, Key: told.Incident, Heard: heard, Severity: backlog.Critical,
		Identity: alert.Identity{Subject: incident.Subject, Deployment: a.Deployment, Source: a.Source, Labels: a.Labels, Since: a.Since},
		Revision: a.Revision, Delivered: told.Revision, SentAt: a.Trouble.At,
	}
	if !a.Trouble.At.IsZero() {
		upgraded.Trouble = a.notice(a.Trouble, a.Revision)
		upgraded.Trouble.Components, upgraded.Trouble.Count = told.Components, told.Count
	}
	if a.End != nil {
		upgraded.Revision++
		upgraded.End, upgraded.Heard = a.notice(*a.End, upgraded.Revision), nil
	}
	return upgraded
}

func (a *formerAlert) notice(n storedNotice, revision int) *alert.Notice {
	n.Revision, n.Severity, n.Vanished = revision, backlog.Critical, a.Vanished && n.State != alert.Recovered
	switch c := n.Component; {
	case c == nil:
	case n.State == alert.Recovered:
		n.Headline = "out of trouble"
	case n.State == alert.Retired:
		n.Headline = "no longer expected"
	case c.Status.Critical():
		n.Headline = string(c.Status)
	case slices.Contains(c.Trouble, "unknown"):
		n.Headline = "missing parts"
	default:
		n.Headline = "past its alarm threshold"
	}
	return new(alert.Notice(n))
}

// heard gives findings that cover all that the alert had been.
func (a *formerAlert) heard() (heard backlog.Findings) {
	add := func(kind backlog.Kind, topic string) {
		if kind != "" {
			heard = append(heard, backlog.Finding{Kind: kind, Severity: backlog.Critical, Topic: topic})
		}
	}
	switch a.Kind {
	case alert.OnStore:
		add(alert.KindStoreFailing, "")
	case alert.OnReceiver:
		add(alert.KindReceiverFailing, "")
	case alert.OnSource:
		kinds := map[backlog.Cause]backlog.Kind{backlog.Outage: backlog.KindUnreachable, backlog.Stale: backlog.KindNotPolled}
		add(cmp.Or(kinds[a.SourceCause], alert.KindDiscoveryFailing), "")
	default:
		pace := map[int]backlog.Kind{1: backlog.KindAge, 2: backlog.KindBlocked, 3: backlog.KindStalled, 4: backlog.KindStopped}
		add(pace[a.Worst.Pace], alert.AnyTopic)
		add(map[int]backlog.Kind{1: backlog.KindRetention, 2: backlog.KindLosingData}[a.Worst.Loss], alert.AnyTopic)
		if a.Worst.Unknown { // format 1 did not say which had vanished
			add(backlog.KindVanished, alert.AnyTopic)
		}
	}
	return heard
}
