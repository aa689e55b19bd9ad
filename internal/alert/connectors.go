package alert

import (
	"slices"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// linkConnectors lets one fault be one alert for each receiver, whether that has the processor, its connector or both.
func (e *evaluation) linkConnectors() {
	if len(e.Config.Connectors) == 0 {
		return
	}
	connectors := map[string]*Component{}
	for _, c := range e.Components {
		c.connectors, c.processors = nil, nil
		if c.Kind == config.Connectors {
			connectors[c.ID] = c
		}
	}
	for _, c := range e.Components {
		for _, parent := range e.Config.Parents(c.ID) {
			conn := connectors[parent.ID]
			if conn == nil {
				continue
			}
			conn.processors = append(conn.processors, c)
			if e.Silences.On(conn.Component).Until().IsZero() {
				c.connectors = append(c.connectors, conn)
			}
		}
	}
}

// selectsThroughConnector reports whether a receiver has a processor's finding because it has a connector above it.
// A processor's thresholds are its own business, since the connector has its own.
func selectsThroughConnector(r *config.Receiver, c *Component, f *backlog.Finding) bool {
	return !f.Kind.Threshold() && slices.ContainsFunc(c.connectors, func(conn *Component) bool { return selects(r, conn) })
}

// repeatsAProcessor reports whether a receiver is told that one of a connector's processors has passed the same kind of threshold.
func (e *evaluation) repeatsAProcessor(to *audience, conn *Component, f *backlog.Finding) bool {
	if !f.Kind.Threshold() || to.Key == LogKey {
		return false
	}
	return slices.ContainsFunc(conn.processors, func(p *Component) bool {
		return p.Summary.Findings.Any(func(own *backlog.Finding) bool {
			isSame := own.Kind == f.Kind && own.Severity.AtLeast(f.Severity)
			return isSame && to.matches(p, own) && e.isAudible(p, e.Silences.On(p.Component), own)
		})
	})
}
