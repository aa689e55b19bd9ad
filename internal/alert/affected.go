package alert

import (
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// Affected is a component that a Message is about.
type Affected struct {
	ID string `json:"id"`
	// FormerID is the id under which its alert opened, where that has changed since.
	FormerID string         `json:"formerId,omitempty"`
	Name     string         `json:"name"`
	Labels   config.Labels  `json:"labels,omitempty"`
	Status   backlog.Status `json:"status,omitempty"`
	// Diagnosis says why it is behind, and what to do. Forecast says how long until it drains, or loses data.
	Diagnosis       *Diagnosis    `json:"diagnosis,omitempty"`
	Forecast        string        `json:"forecast,omitempty"`
	ConsumersNeeded backlog.Count `json:"consumersNeeded,omitzero"`
	// Findings are the first of those that are for this receiver.
	Findings []Finding `json:"findings,omitempty"`
	// Trouble sorts them: it holds any of "unknown", "stalled", "losing" and "breaching".
	Trouble []string `json:"trouble,omitempty"`
	// Figure says in words what is waiting.
	Figure     string        `json:"figure,omitempty"`
	ItemCount  backlog.Count `json:"itemCount,omitzero"`
	AgeSeconds backlog.Count `json:"ageSeconds,omitzero"`
	WorstPart  string        `json:"worstPart,omitempty"`
	// Holder is the consumer that holds the worst part.
	Holder  string `json:"holder,omitempty"`
	Cause   string `json:"cause,omitempty"`
	URL     string `json:"url,omitempty"`
	Runbook string `json:"runbook,omitempty"`
	// Command is the next to run.
	Command string `json:"command,omitempty"`
}

// Finding is one as messages and the API give it.
type Finding struct {
	Kind     backlog.Kind     `json:"kind"`
	Severity backlog.Severity `json:"severity"`
	Topic    string           `json:"topic,omitempty"`
	Since    string           `json:"since,omitempty"`
	Text     string           `json:"text"`
}

// NewFinding renders one.
func NewFinding(f *backlog.Finding) Finding {
	out := Finding{Kind: f.Kind, Severity: f.Severity, Topic: f.Topic, Text: oneLine(f.Text)}
	if !f.Since.IsZero() {
		out.Since = backlog.FormatInstant(f.Since)
	}
	return out
}

// Diagnosis is one as messages and the API give it.
type Diagnosis struct {
	Code   backlog.Code `json:"code"`
	Text   string       `json:"text"`
	Advice string       `json:"advice"`
}

// NewDiagnosis renders one, or returns nil if there is none.
func NewDiagnosis(d backlog.Diagnosis) *Diagnosis {
	if d.Code == "" {
		return nil
	}
	return &Diagnosis{d.Code, oneLine(d.Text), d.Advice}
}
