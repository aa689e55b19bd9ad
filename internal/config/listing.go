package config

import (
	"maps"
	"slices"

	"sourcebacklog/internal/backlog"
)

// Details are what a source says of a consumer that it lists. They are kept in the roster.
type Details struct {
	// Name is shown in place of the one under which it is listed.
	Name string `json:"shown,omitempty"`
	// Labels go over those of the discover block, and rules can match on them.
	Labels Labels `json:"labels,omitempty"`
	// Facts are the source's own, and spare it requests when it measures.
	Facts map[string]string `json:"facts,omitempty"`
}

// Describers returns the other sources whose listings give details of this one's consumers, in order of name.
func (c *Config) Describers(s *Source) (describers []*Source) {
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		if other := c.Sources[name]; slices.Contains(other.Traits.Describes, s.Type) {
			describers = append(describers, other)
		}
	}
	return describers
}

// CommonRules returns those of a discovered processor that only its source's discover block, and rules for the whole source, apply to.
func (c *Config) CommonRules(s *Source) *backlog.Rules {
	comp := Component{Options: Options{StallAfter: c.StallAfter}.with(s.Discover.Options)}
	for _, rule := range c.Rules {
		if rule.Match.SelectsAllOf(s) {
			comp.Options = comp.with(rule.Options)
		}
	}
	return c.rules(&comp, false)
}

// allowingOldData returns options, which a match gave, as they apply to the component. See Traits.OldDataLabel.
func (comp *Component) allowingOldData(o Options, from *Match) Options {
	label := comp.Traits.OldDataLabel
	expectsOldData := comp.Details.Labels[label] == "true"
	isPicked := from.ID.IsSet() || from.Name.IsSet() || from.Labels[label] != ""
	if o.Alarm != nil && expectsOldData && !isPicked {
		o.Alarm = new(*o.Alarm)
		o.Alarm.Age = nil
	}
	return o
}
