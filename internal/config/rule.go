package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"sourcebacklog/internal/backlog"
)

// MaxRules bounds the rules, each of which is tried on every component.
const MaxRules = 1000

// Rule gives options to the components that it matches, declared or discovered.
type Rule struct {
	Match   Match `yaml:"match" doc:"Which components. Default: all."`
	Options `yaml:",inline"`
	// Settings points to a struct of the consumer settings of every type of source. See SourceTypes.newRuleSettings.
	Settings any `yaml:",inline"`
}

// Validate refuses a rule that does nothing, and a topic's rule that sets what only a component can have.
func (r *Rule) Validate(complain Complain) {
	rest := r.Options
	rest.Alarm, rest.Runbook = nil, ""
	setsMore := !reflect.ValueOf(rest).IsZero() || r.Settings != nil && !reflect.ValueOf(r.Settings).Elem().IsZero()
	switch {
	case r.Match.Topic.IsSet() && (setsMore || r.Alarm == nil):
		complain("", "a rule that matches a `topic` sets an `alarm` on that topic's subtotal, and may add a `runbook`: put anything else in a rule that matches by id or name")
	case !setsMore && r.Alarm == nil && r.Runbook == "":
		complain("", "sets nothing: give it a key such as labels or alarm")
	}
}

// newRuleSettings returns a pointer to a struct with each key that some type takes both under `discover` and on a
// processor. Such a key describes the consumer, and does not select it, so a rule can set it.
func (types SourceTypes) newRuleSettings() any {
	var fields []reflect.StructField
	for _, name := range types.Names() {
		t := types[name]
		if t.Discover == nil || t.Processor == nil {
			continue
		}
		discover := reflect.ValueOf(t.Discover()).Elem()
		for f := range reflect.TypeOf(t.Processor()).Elem().Fields() {
			taken := slices.ContainsFunc(fields, func(other reflect.StructField) bool { return other.Name == f.Name || keyOf(other) == keyOf(f) })
			if !taken && f.Tag.Get("required") == "" && sameField(discover, f).IsValid() {
				fields = append(fields, reflect.StructField{Name: f.Name, Type: f.Type, Tag: f.Tag})
			}
		}
	}
	return reflect.New(reflect.StructOf(fields)).Interface()
}

func keyOf(f reflect.StructField) string {
	key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
	return strings.TrimPrefix(key, "-")
}

// sameField returns the field of a struct that has the key and the type of f, or the zero Value.
func sameField(block reflect.Value, f reflect.StructField) reflect.Value {
	for other, value := range block.Fields() {
		if key := keyOf(f); key != "" && keyOf(other) == key && other.Type == f.Type {
			return value
		}
	}
	return reflect.Value{}
}

// applySettings copies the consumer settings that the rule states to a target, where the target has them.
func (r *Rule) applySettings(target TargetSpec, replace bool) {
	if r.Settings == nil || target == nil {
		return
	}
	for f, value := range reflect.ValueOf(r.Settings).Elem().Fields() {
		if value.IsZero() {
			continue
		}
		if field := sameField(reflect.ValueOf(target).Elem(), f); field.IsValid() && (replace || field.IsZero()) {
			field.Set(value)
		}
	}
}

// applyRules sets a component's options: the discover block's, then each matching rule's, then its own if it is declared.
// A rule that matches on labels sees those of the rules before it. The target may be nil.
func (c *Config) applyRules(comp *Component, source string, target TargetSpec) {
	if comp.explicitOptions == nil {
		comp.explicitOptions = new(comp.Options)
	}
	comp.Options, comp.MatchedRules = *comp.explicitOptions, nil
	for i, rule := range c.Rules {
		if !rule.Match.Selects(comp, source) {
			continue
		}
		if rule.Match.Topic.IsSet() {
			if comp.Traits.TopicOf != nil {
				comp.MatchedRules = append(comp.MatchedRules, i)
			}
			continue
		}
		options := comp.allowingOldData(rule.Options, &rule.Match)
		comp.MatchedRules, comp.Options = append(comp.MatchedRules, i), comp.with(options)
		if !comp.rulesOverride {
			comp.Options = comp.with(*comp.explicitOptions)
		}
	}
	matched := slices.Clone(comp.MatchedRules)
	if !comp.rulesOverride {
		slices.Reverse(matched) // they only fill gaps, so the last must go first
	}
	for _, i := range matched {
		c.Rules[i].applySettings(target, comp.rulesOverride)
	}
	comp.Alarm = comp.Alarm.allowingFor(comp.RunsEvery)
}

// topicAlarms returns the alarm on each topic of a component, or nil if no rule gives any.
func (c *Config) topicAlarms(comp *Component) func(topic string) backlog.TopicAlarm {
	var rules []*Rule
	for _, i := range comp.MatchedRules {
		if c.Rules[i].Match.Topic.IsSet() {
			rules = append(rules, c.Rules[i])
		}
	}
	if rules == nil {
		return nil
	}
	runsEvery := comp.RunsEvery
	return func(topic string) backlog.TopicAlarm {
		var o Options
		for _, rule := range rules {
			if rule.Match.Topic.Matches(topic) {
				o = o.with(rule.Options)
			}
		}
		return backlog.TopicAlarm{Thresholds: o.Alarm.allowingFor(runsEvery).limits(), Runbook: o.Runbook}
	}
}

// with returns o overlaid, key by key, with what other states.
func (o Options) with(other Options) Options {
	o.StallAfter, o.ForgetAfter = cmp.Or(other.StallAfter, o.StallAfter), cmp.Or(other.ForgetAfter, o.ForgetAfter)
	o.RunsEvery, o.AlertDormant = cmp.Or(other.RunsEvery, o.RunsEvery), cmp.Or(other.AlertDormant, o.AlertDormant)
	o.Labels, o.Runbook, o.Alarm = o.Labels.with(other.Labels), cmp.Or(other.Runbook, o.Runbook), o.Alarm.with(other.Alarm)
	if other.Metrics != nil {
		o.Metrics = other.Metrics
	}
	return o
}

// with returns a overlaid with other. Either may be nil.
func (a *Alarm) with(other *Alarm) *Alarm {
	if a == nil || other == nil {
		return cmp.Or(other, a)
	}
	merged := *a
	merged.Age, merged.Records = cmp.Or(other.Age, a.Age), cmp.Or(other.Records, a.Records)
	merged.Bytes, merged.Retention = cmp.Or(other.Bytes, a.Bytes), cmp.Or(other.Retention, a.Retention)
	if other.For > 0 || other.statesFor {
		merged.For = other.For
	}
	return &merged
}

// allowingFor returns the alarm, which may be nil, with its age counted from when the next run is due.
func (a *Alarm) allowingFor(runsEvery time.Duration) *Alarm {
	if a == nil || a.Age == nil || runsEvery == 0 {
		return a
	}
	return a.with(&Alarm{Age: new(*a.Age + runsEvery)})
}

// limits returns the alarm, which may be nil, as the status rules take it.
func (a *Alarm) limits() (t backlog.Thresholds) {
	if a == nil {
		return t
	}
	t.For = a.For
	if a.Age != nil {
		t.AgeSeconds = backlog.Of(int64(*a.Age / time.Second))
	}
	if a.Records != nil {
		t.Items = backlog.Of(*a.Records)
	}
	if a.Bytes != nil {
		t.Bytes = backlog.Of(int64(*a.Bytes))
	}
	if a.Retention != nil {
		t.RetentionPerMille = backlog.Of(int64(*a.Retention))
	}
	return t
}

// metrics returns the figures on which the alarm, which may be nil, has a threshold.
func (a *Alarm) metrics() (metrics []Metric) {
	for metric := range a.Thresholds() {
		metrics = append(metrics, metric)
	}
	if a != nil && a.Retention != nil {
		metrics = append(metrics, MetricRetention)
	}
	slices.Sort(metrics)
	return metrics
}
