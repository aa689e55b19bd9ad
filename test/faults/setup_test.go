package faults

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// What every config says.
const (
	interval   = time.Minute
	stallAfter = 2 * time.Minute
	// alarmFor is the `for` of the alarm on a whole group.
	alarmFor = time.Minute
)

// Rules pick out orders and refunds. Nothing picks out audit, so its trouble is the whole group's.
const orders, refunds, audit = "orders", "refunds", "audit"

const warning, critical = "warning", "critical"

const webhook, pagerDuty, alertmanager = "webhook", "pagerduty", "alertmanager"

// destination is where a receiver's messages go, whatever the config calls it. Its empty fields match everything.
type destination struct {
	host, kind            string
	team, topic, severity string
	repeat                string
}

func destinations() []destination {
	return []destination{
		{host: "all", kind: webhook, repeat: "10m"},
		{host: "payments", kind: webhook, team: "payments"},
		{host: "search", kind: webhook, team: "search", severity: critical},
		{host: "orders", kind: webhook, topic: orders},
		{host: "refunds", kind: webhook, topic: refunds},
		{host: "warnings", kind: webhook, severity: warning},
		{host: "pager", kind: pagerDuty, team: "payments"},
		{host: "prometheus", kind: alertmanager},
	}
}

func (d destination) hasNoMatch() bool { return d.team == "" && d.topic == "" && d.severity == "" }

func (d destination) wants(severity string) bool {
	if d.severity == "" && d.kind == pagerDuty {
		return severity == critical
	}
	return d.severity == "" || d.severity == severity
}

// entry is a destination's place under `notify`. Its name and the reference to its secret are numbered.
type entry struct {
	removed   bool
	name, ref int
}

// setup is a config, in the oracle's own terms. The oracle never reads the product's parse of it.
type setup struct {
	source, groupOfP, teamOfFound2 string
	// declared says that found-1 is declared, and so not discovered.
	declared bool
	// wholeAlarm and refundsAlarm are thresholds on records, or 0 for none.
	wholeAlarm, refundsAlarm int64
	// entries is by host.
	entries map[string]entry
}

func firstSetup() setup {
	return setup{source: "main", groupOfP: "one", teamOfFound2: "search", wholeAlarm: 1500, refundsAlarm: 400, entries: map[string]entry{}}
}

// consumers are the polled components, each by a name that outlasts its id. There are enough for one message to group them.
func consumers() []string { return []string{"p", "busy", "found-1", "found-2", "found-3", "found-4"} }

var foundSuffix = regexp.MustCompile(`found-\d$`)

// consumerOf is the reverse of setup.id. Any other id stands for itself.
func consumerOf(id string) string {
	if name := foundSuffix.FindString(id); name != "" {
		return name
	}
	return id
}

func (s setup) id(consumer string) string {
	switch {
	case s.discovers(consumer):
		return s.source + "." + consumer
	case consumer == "found-1":
		return "own-found-1"
	}
	return consumer
}

func (s setup) discovers(consumer string) bool {
	return strings.HasPrefix(consumer, "found-") && (consumer != "found-1" || !s.declared)
}

func (s setup) group(consumer string) string {
	if consumer == "p" {
		return s.groupOfP
	}
	return consumer
}

func (s setup) team(consumer string) string {
	switch consumer {
	case "p", "found-1", "found-3":
		return "payments"
	case "found-2":
		return s.teamOfFound2
	case "busy":
		return "search"
	}
	return ""
}

// selects reports whether a component is among a destination's own.
func (s setup) selects(d destination, consumer string) bool {
	onTeam := d.team == "" || d.team == s.team(consumer)
	return !s.entries[d.host].removed && onTeam && (d.topic == "" || slices.Contains(consumers(), consumer))
}

// limit returns the threshold on the records of a topic, or of the whole. It is 0 where there is none.
func (s setup) limit(topic, severity string) int64 {
	switch [2]string{topic, severity} {
	case [2]string{"", warning}:
		return 800
	case [2]string{"", critical}:
		return s.wholeAlarm
	case [2]string{orders, warning}:
		return 300
	case [2]string{orders, critical}:
		return 600
	case [2]string{refunds, critical}:
		return s.refundsAlarm
	}
	return 0
}

func (s setup) yaml() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("interval: %s\nstallAfter: %s", interval, stallAfter)
	line(`sources: {%s: {type: kafka, brokers: ["127.0.0.1:1"], discover: {groups: "found-.*"}}}`, s.source)
	line("connectors: [{id: flow, processors: [p, busy]}]")
	line("processors:\n  - {id: jet, pushed: true, nodes: [a, b]}")
	for _, c := range consumers() {
		if !s.discovers(c) {
			line("  - {id: %s, source: %s, group: %s}", s.id(c), s.source, s.group(c))
		}
	}
	line("rules:")
	for _, c := range consumers() {
		if team := s.team(c); team != "" {
			line("  - {match: {id: '%s'}, labels: {team: %s}}", regexp.QuoteMeta(s.id(c)), team)
		}
	}
	line("  - {match: {type: kafka}, warn: {records: %d}}", s.limit("", warning))
	if s.wholeAlarm > 0 {
		line("  - {match: {type: kafka}, alarm: {records: %d, for: %s}}", s.wholeAlarm, alarmFor)
	}
	line("  - {match: {topic: orders}, warn: {records: %d}, alarm: {records: %d}}", s.limit(orders, warning), s.limit(orders, critical))
	if s.refundsAlarm > 0 {
		line("  - {match: {topic: refunds}, alarm: {records: %d}}", s.refundsAlarm)
	}
	line("notify:")
	for _, d := range destinations() {
		if e := s.entries[d.host]; !e.removed {
			line("  - {%s}", d.yaml(e))
		}
	}
	return b.String()
}

func (d destination) yaml(e entry) string {
	text := fmt.Sprintf(`type: %s, name: %s-%d, url: "env:%s_%d"`, d.kind, d.host, e.name, d.host, e.ref)
	if d.kind == pagerDuty {
		text += fmt.Sprintf(`, routingKey: "env:%s_%d"`, d.host, e.ref)
	}
	if d.repeat != "" {
		text += ", repeat: " + d.repeat
	}
	var match []string
	for _, key := range [][2]string{{"labels: {team: %s}", d.team}, {"topic: %s", d.topic}, {"severity: %s", d.severity}} {
		if key[1] != "" {
			match = append(match, fmt.Sprintf(key[0], key[1]))
		}
	}
	if match != nil {
		text += ", match: {" + strings.Join(match, ", ") + "}"
	}
	return text
}
