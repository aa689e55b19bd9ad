package wire

import (
	"regexp"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
)

// NewSilence is the body of POST /silences.
type NewSilence struct {
	Match  config.Match `json:"match"`
	Until  time.Time    `json:"until"`
	Reason string       `json:"reason,omitempty"`
}

// Silence answers POST /silences.
type Silence struct {
	ID string `json:"id"`
	// Component is set in a mute, which is a silence on that one id.
	Component string `json:"component,omitempty"`
	NewSilence
	Author    string `json:"author"`
	CreatedAt string `json:"createdAt,omitempty"`
	// Scope holds the patterns of the ids that its author may mute. It covers no others.
	Scope []string `json:"scope"`
	// ComponentCount counts those that it covers now, of the ones that the caller may read or mute.
	ComponentCount int `json:"componentCount"`
	// MayEnd says whether the caller may delete it.
	MayEnd bool `json:"mayEnd"`
}

// Silences answers GET /silences, oldest first.
type Silences struct {
	Silences []Silence `json:"silences"`
	// MayMute says whether the caller has MUTE on anything or, with ?component=, on all that fits it.
	MayMute bool `json:"mayMute"`
}

// RenderSilence gives all of a silence that is the same for every caller. A mute is shown with a match on its id.
func RenderSilence(s *alert.Silence) Silence {
	out := Silence{
		ID: s.ID, Component: s.Component, NewSilence: NewSilence{Match: s.Match, Until: s.Until, Reason: s.Reason},
		Author: s.Author, CreatedAt: instant(s.CreatedAt), Scope: s.Scope,
	}
	if s.IsMute() {
		_ = out.Match.ID.UnmarshalText([]byte(regexp.QuoteMeta(s.Component))) // an id is within a pattern's limit
	}
	return out
}
