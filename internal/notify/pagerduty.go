package notify

import (
	"cmp"
	"context"
	"slices"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
)

const (
	pagerDutyURL = "https://events.pagerduty.com/v2/enqueue"
	maxSummary   = 1024
	// maxText keeps an event within 512 KB, even if JSON takes six bytes for each of these.
	maxText = 64 << 10
)

// pagerDuty sends Events API v2 events. An alert's trigger, updates and resolve share one dedup_key.
type pagerDuty struct {
	endpoint
	routingKey config.Secret
}

func (p pagerDuty) Notify(ctx context.Context, m alert.Message) error {
	if m.State != alert.InTrouble && !m.Closes {
		return nil // others of its group are still in trouble
	}
	key, err := p.resolve(ctx, p.routingKey)
	if err != nil {
		return err
	}
	event := map[string]any{"routing_key": key, "dedup_key": m.Key, "event_action": "resolve"}
	if m.State == alert.InTrouble {
		event["event_action"], event["payload"], event["client"] = "trigger", pagerDutyPayload(m), "backlog"
		var links []map[string]string
		for _, link := range [][2]string{{m.URL, "Open the page"}, {m.Runbook, "Runbook"}} {
			if link[0] != "" {
				links = append(links, map[string]string{"href": link[0], "text": link[1]})
			}
		}
		if links != nil {
			event["links"] = links
		}
	}
	p.defaultURL = pagerDutyURL
	return p.post(ctx, event)
}

func pagerDutyPayload(m alert.Message) map[string]any {
	summary, severity := m.Brief(), m.First.Labels[alert.SeverityLabel]
	// A component's own label comes first, but a group may hold components with any.
	if !slices.Contains([]string{"error", "warning", "info"}, severity) || m.ComponentCount > 1 {
		severity = string(m.Severity)
	}
	details := map[string]any{"text": alert.Cut(m.Text, maxText)}
	payload := map[string]any{
		"summary": alert.Cut(summary, maxSummary), "source": cmp.Or(m.Source, m.First.Deployment), "severity": severity, "timestamp": m.At,
		"group": m.First.Deployment, "class": m.First.Kind, "custom_details": details,
	}
	if m.First.Kind == alert.OnComponent && m.ComponentCount == 1 {
		payload["component"], details["component"] = m.Components[0].ID, m.Components[0]
	}
	return payload
}
