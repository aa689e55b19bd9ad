package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Findings are mistakes in a config that loads. They do not stop a service, which may have run on it for months.
type Findings struct {
	// DeadAlarms are thresholds that can never be passed.
	DeadAlarms []string
	Warnings   []string
}

// Lint looks for alarms that can never fire, rules that can never apply, and consumers that would page twice.
func (c *Config) Lint() (f Findings) {
	subjects := c.alarmSubjects()
	dead := func(path string, alarm *Alarm, on []alarmSubject) {
		for _, metric := range alarm.metrics() {
			if !slices.ContainsFunc(on, func(s alarmSubject) bool { return !slices.Contains(s.lacks, metric) }) {
				f.DeadAlarms = append(f.DeadAlarms, fmt.Sprintf("%s.alarm.%s can never fire: %s gives no such figure", path, metric, on[0].what))
			}
		}
	}
	for _, s := range subjects {
		dead(s.path, s.alarm, []alarmSubject{s})
	}
	for i, rule := range c.Rules {
		on := slices.DeleteFunc(slices.Clone(subjects), func(s alarmSubject) bool { return !s.mayMatch(i) })
		switch {
		case len(on) > 0:
			dead(nth("rules", i), rule.Alarm, on)
		case rule.Match.Topic.IsSet():
			f.DeadAlarms = append(f.DeadAlarms, nth("rules", i)+".alarm can never fire: the rule matches nothing that has topics")
		default:
			f.Warnings = append(f.Warnings, nth("rules", i)+" matches no declared component, and no source that has discovery")
		}
	}
	names := slices.Sorted(maps.Keys(c.Sources))
	for i, a := range names {
		for _, b := range names[i+1:] {
			if what := c.overlap(c.Sources[a], c.Sources[b]); what != "" {
				f.Warnings = append(f.Warnings, fmt.Sprintf("sources %s and %s reach the same system, and %s would page twice", a, b, what))
			}
		}
	}
	return f
}

// alarmSubject is a declared component, or all that one source discovers.
type alarmSubject struct {
	path, what string
	alarm      *Alarm // its own
	lacks      []Metric
	mayMatch   func(rule int) bool
}

func (c *Config) alarmSubjects() (subjects []alarmSubject) {
	declared := func(comp *Component, i int, lacks []Metric) {
		matches := func(rule int) bool { return slices.Contains(comp.MatchedRules, rule) }
		subjects = append(subjects, alarmSubject{nth(string(comp.Kind), i), comp.ID, comp.explicitOptions.Alarm, lacks, matches})
	}
	for i, p := range c.Processors {
		declared(&p.Component, i, c.lackedByAll(p))
	}
	for i, conn := range c.Connectors {
		members := c.Members(conn)
		if conn.IncludeQueues {
			members = append(members, conn.QueueProcessors()...)
		}
		declared(&conn.Component, i, c.lackedByAll(members...))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		s := c.Sources[name]
		if s.Discover == nil {
			continue
		}
		hasTopics := s.Traits.TopicOf != nil
		subjects = append(subjects, alarmSubject{"sources." + name + ".discover", "source " + name, s.Discover.Alarm, s.Traits.Lacks, func(rule int) bool {
			m := &c.Rules[rule].Match
			return m.Source.Selects(name) && m.Type.Selects(s.Type) && (hasTopics || !m.Topic.IsSet())
		}})
	}
	return subjects
}

// lackedByAll returns the figures that none of the processors gives.
func (c *Config) lackedByAll(processors ...*Processor) []Metric {
	lacks := []Metric{MetricAge, MetricBytes, MetricRecords, MetricRetention}
	for _, p := range processors {
		lacks = slices.DeleteFunc(lacks, func(metric Metric) bool {
			if s := c.Sources[p.Source]; s != nil {
				return !slices.Contains(s.Traits.Lacks, metric) && (p.Rules.Queue == "" || metric != MetricRetention)
			}
			return p.Pushed && metric != MetricRetention
		})
	}
	return lacks
}

// overlap says what two sources both measure, or returns "".
func (c *Config) overlap(a, b *Source) string {
	addresses := strings.Split(a.FormerIdentity(), ",") // it holds a source's addresses, where Identity may not
	if a.Type != b.Type || !slices.ContainsFunc(strings.Split(b.FormerIdentity(), ","), func(s string) bool { return slices.Contains(addresses, s) }) {
		return ""
	}
	first := map[string]*Processor{}
	for _, p := range c.Processors {
		if p.Source != a.Name && p.Source != b.Name {
			continue
		}
		if twin := first[p.Target.Identity()]; twin != nil && twin.Source != p.Source {
			return twin.ID + ", which is also " + p.ID + ","
		}
		first[p.Target.Identity()] = p
		for _, other := range []*Source{a, b} {
			if other.Name == p.Source || other.Discover == nil {
				continue
			}
			if twin, _ := c.Discover(other.Name, other.Discover.Spec.NameOf(p.Target), Details{}); twin != nil {
				return p.ID + ", which is also " + twin.ID + ","
			}
		}
	}
	if a.Discover != nil && b.Discover != nil {
		return "any consumer that both discover"
	}
	return ""
}
