package wire

import (
	"time"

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
	NewSilence
	Author    string `json:"author"`
	CreatedAt string `json:"createdAt"`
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
