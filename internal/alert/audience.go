package alert

import (
	"slices"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// LogKey is the key of the service's own log, which is told of everything as a receiver would be.
const LogKey = "log"

// SeverityLabel is the label that names an alert's lane. A component that has its own needs no lanes.
const SeverityLabel = "severity"

// audience is one destination, with all the receivers that send to it. The first gives its name.
type audience struct {
	*config.Receiver
	all    []*config.Receiver
	repeat time.Duration
}

func audiencesOf(receivers []*config.Receiver) (audiences []*audience) {
	for _, r := range slices.Concat([]*config.Receiver{{Name: LogKey, Key: LogKey}}, receivers) {
		i := slices.IndexFunc(audiences, func(to *audience) bool { return to.Key == r.Key })
		if i < 0 {
			i, audiences = len(audiences), append(audiences, &audience{Receiver: r})
		}
		to := audiences[i]
		to.all = append(to.all, r)
		if r.Repeat > 0 && (to.repeat == 0 || r.Repeat < to.repeat) {
			to.repeat = r.Repeat
		}
	}
	return audiences
}

func (to *audience) any(test func(*config.Receiver) bool) bool {
	return slices.ContainsFunc(to.all, test)
}

// hasNoMatch reports whether it is told of everything, and so is nobody's in particular.
func (to *audience) hasNoMatch() bool {
	return to.any(func(r *config.Receiver) bool { return r.Match.IsEmpty() })
}

func (to *audience) wantsCritical() bool {
	return to.any(func(r *config.Receiver) bool { return r.WantsSeverity(backlog.Critical) })
}

// selects reports whether a component is among its own.
func (to *audience) selects(c *Component) bool {
	return to.any(func(r *config.Receiver) bool { return selects(r, c) })
}

func selects(r *config.Receiver, c *Component) bool {
	return r.Match.SelectsEveryComponent() || slices.Contains(c.Receivers, r.Name)
}

// matches reports whether a component's finding is for it. One that is about the whole belongs to the topic of its worst part.
func (to *audience) matches(c *Component, f *backlog.Finding) bool {
	topic := f.Topic
	if topic == "" && f.Part != "" && c.Rules.TopicOf != nil {
		topic = c.Rules.TopicOf(f.Part)
	}
	return to.any(func(r *config.Receiver) bool {
		onTopic := !r.Match.Topic.IsSet() || f.Kind.OfSource() || topic != "" && r.Match.Topic.Matches(topic)
		return onTopic && r.WantsSeverity(f.Severity) && (selects(r, c) || selectsThroughConnector(r, c, f))
	})
}

// lanes lists the alerts that it can have for an incident, the most severe first. Most receivers have one, for any severity.
func (to *audience) lanes(incident *Incident) []backlog.Severity {
	single, split := []backlog.Severity{""}, []backlog.Severity{backlog.Critical, backlog.Warning}
	switch {
	case !to.Traits().PerSeverity || incident.openAlert(to.Key, "") != nil:
		return single
	case incident.openAlert(to.Key, backlog.Critical) != nil || incident.openAlert(to.Key, backlog.Warning) != nil:
		return split
	case incident.Labels[SeverityLabel] != "":
		return single
	}
	return split
}
