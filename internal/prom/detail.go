package prom

import (
	"cmp"
	"strings"

	"sourcebacklog/internal/backlog"
)

// AddTopics adds a processor's subtotals, if its source has topics.
func (p *Page) AddTopics(c Component, parts []*backlog.Member) {
	if c.Rules.TopicOf == nil {
		return
	}
	for _, t := range backlog.Topics(c.Rules, parts) {
		if !t.Abandoned {
			p.addFigures("topic", label("component", c.ID).withAny("group", c.Group).with("topic", t.ID), &t.Member)
		}
	}
}

// AddParts adds each of a processor's partitions, shards or prefixes.
func (p *Page) AddParts(c Component, parts []*backlog.Member) {
	for i := range parts {
		part := parts[i]
		if part.Part == nil || part.Part.Abandoned {
			continue
		}
		l, name := label("component", c.ID).withAny("group", c.Group), part.ID
		if c.Rules.TopicOf != nil {
			l, name = l.with("topic", c.Rules.TopicOf(part.ID)), cmp.Or(partitionNumber(part.ID), part.ID)
		}
		p.addFigures("partition", l.with("partition", name).withAny("node", part.Node), part)
	}
}

// partitionNumber returns the digits that end a part's id.
func partitionNumber(id string) string { return id[len(strings.TrimRight(id, "0123456789")):] }

// addFigures adds a topic's or a part's. As for a component, one that failed, or whose zero may be more, has no figure.
func (p *Page) addFigures(level string, l labels, m *backlog.Member) {
	var s backlog.Summary
	if m.Reason == "" {
		s.Figures = m.Figures
	}
	prefix := "backlog_" + level
	p.add(metric{prefix + "_up", "1 if it gave a figure, and otherwise 0."}, l, flag(m.Reason == ""))
	p.add(metric{prefix + "_records", "Estimated records waiting."}, l, maybe(s.MetricValue(s.ItemCount)))
	p.add(metric{prefix + "_bytes", "Estimated bytes waiting."}, l, maybe(s.MetricValue(s.Estimate.Bytes)))
	p.add(metric{prefix + "_age_seconds", "How long the oldest waiting data has waited."}, l, maybe(s.MetricAge()))
	p.add(metric{prefix + "_offset_lag", "End offset minus commit."}, l, count(s.OffsetLag))
	p.add(metric{prefix + "_retention_used_ratio", "How near the oldest waiting data is to being deleted."}, l, count(s.RetentionPerMille).inThousands())
}
