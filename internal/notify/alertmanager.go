package notify

import (
	"context"
	"maps"
	"strings"
	"time"

	"sourcebacklog/internal/alert"
)

const (
	// firingFor is how long an alert outlasts its last repeat. It is long, so that our own failure is no recovery.
	firingFor = 24 * time.Hour
	// sampleFor outlasts Alertmanager's group_wait, within which an alert that ends is never passed on.
	sampleFor = 5 * time.Minute
	// clockMargin dates an end a little early. Alertmanager ignores one that is in its future.
	clockMargin = 30 * time.Second
)

// alertmanager posts to the v2 API. It gets one alert for each subject and severity, and does its own grouping.
type alertmanager struct{ endpoint }

type postableAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

func (a alertmanager) Notify(ctx context.Context, m alert.Message) error {
	return a.notifyAll(ctx, []alert.Message{m})
}

func (a alertmanager) notifyAll(ctx context.Context, messages []alert.Message) error {
	alerts := []postableAlert{}
	for _, m := range messages {
		if m.State == alert.InTrouble || !m.Test {
			alerts = append(alerts, newPostableAlert(m))
		}
	}
	a.path = "/api/v2/alerts"
	return a.post(ctx, alerts)
}

// newPostableAlert keeps what changes out of the labels, since other labels would make it another alert.
func newPostableAlert(m alert.Message) postableAlert {
	id := m.First
	p := postableAlert{
		Labels: map[string]string{}, StartsAt: id.Since, EndsAt: time.Now().Add(firingFor), GeneratorURL: m.URL,
		Annotations: map[string]string{"summary": m.Subject, "description": m.Body, "runbook_url": m.Runbook, "command": m.Command},
	}
	maps.Copy(p.Labels, id.Labels)
	maps.Copy(p.Labels, map[string]string{"alertname": "Backlog" + strings.ToUpper(id.Kind[:1]) + id.Kind[1:], "deployment": id.Deployment, "source": id.Source})
	p.Labels[id.Kind] = id.Name
	if m.Lane != "" {
		p.Labels[alert.SeverityLabel] = string(m.Lane)
	}
	for _, pairs := range []map[string]string{p.Labels, p.Annotations} {
		maps.DeleteFunc(pairs, func(_, value string) bool { return value == "" })
	}
	switch {
	case m.Test:
		p.EndsAt = id.Since.Add(sampleFor)
	case m.State != alert.InTrouble:
		p.EndsAt = id.Since.Add(max(0, m.EndedAt.Sub(id.Since)-clockMargin))
	}
	return p
}
