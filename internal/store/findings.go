package store

import (
	"time"

	"sourcebacklog/internal/backlog"
)

// storedFinding is a finding in a summary or in the notification log.
type storedFinding struct {
	Kind        backlog.Kind     `json:"kind"`
	Severity    backlog.Severity `json:"severity"`
	Topic       string           `json:"topic,omitempty"`
	Since       time.Time        `json:"since,omitzero"`
	Text        string           `json:"text,omitempty"`
	Part        string           `json:"part,omitempty"`
	Holder      string           `json:"holder,omitempty"`
	Limit       int64            `json:"limit,omitempty"`
	FromWarn    bool             `json:"warn,omitempty"`
	Pending     bool             `json:"pending,omitempty"`
	Unproven    bool             `json:"unproven,omitempty"`
	EasingSince time.Time        `json:"easing,omitzero"`
	Repeated    bool             `json:"repeated,omitempty"`
}

func storeFindings(findings backlog.Findings) []storedFinding {
	return convert(findings, func(f backlog.Finding) storedFinding { return storedFinding(f) })
}

func loadFindings(stored []storedFinding) backlog.Findings {
	return convert(stored, func(f storedFinding) backlog.Finding { return backlog.Finding(f) })
}
