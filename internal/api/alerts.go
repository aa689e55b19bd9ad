package api

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/resolve"
	"sourcebacklog/internal/store"
	"sourcebacklog/internal/wire"
)

// maxAlertsPage keeps a page inside Lambda's limit on a reply.
const maxAlertsPage = 200

// alerts lists those that are open and, with ?from=, those that have ended since then.
func (c *call) alerts() (any, error) {
	q := query{r: c.r}
	from, limit, labels := q.time("from", time.Time{}), q.number("limit", maxAlertsPage, 1, maxAlertsPage), q.labels()
	if q.err != nil {
		return nil, q.err
	}
	log, err := c.Store.NotificationLog(c.ctx)
	if err != nil {
		return nil, err
	}
	if log.Err != nil { // an empty list would say that all is well
		return nil, noFigure(&backlog.Failure{Cause: backlog.Failed, Reason: log.Err.Error()})
	}
	incidents, unreadable, err := c.incidentsSince(from, log.Value)
	if err != nil {
		return nil, err
	}
	sources, err := c.sourcesOf(labels)
	if err != nil {
		return nil, err
	}
	after := c.r.URL.Query().Get("pageToken")
	incidents = slices.DeleteFunc(incidents, func(i *alert.Incident) bool {
		hasLabels := i.Labels.Has(labels) || i.Kind == alert.OnSource && sources[i.Name]
		return placeOf(i) <= after || !hasLabels || !c.maySee(i)
	})
	slices.SortFunc(incidents, func(a, b *alert.Incident) int { return strings.Compare(placeOf(a), placeOf(b)) })
	out := wire.Alerts{Alerts: []wire.Alert{}, Unreadable: unreadable[:min(len(unreadable), maxUnreadable)]}
	if len(incidents) > limit {
		incidents, out.NextPageToken = incidents[:limit], placeOf(incidents[limit-1])
	}
	for _, incident := range incidents {
		a := wire.NewAlert(incident)
		a.Waiting = log.Value.Untold(incident)
		out.Alerts = append(out.Alerts, a)
	}
	return out, c.bringUpToDate(out.Alerts)
}

// incidentsSince returns the open ones and, unless from is zero, those that have ended since.
func (c *call) incidentsSince(from time.Time, log *alert.NotificationLog) (_ []*alert.Incident, unreadable []string, err error) {
	byID := map[string]*alert.Incident{}
	if !from.IsZero() {
		if byID, unreadable, err = c.Store.Archived(c.ctx, from); err != nil {
			return nil, nil, err
		}
	}
	for _, incident := range log.AllIncidents() {
		if incident.IsOpen() || !from.IsZero() && !incident.EndedAt.Before(from) {
			byID[incident.ID] = incident
		}
	}
	return slices.Collect(maps.Values(byID)), unreadable, nil
}

// sourcesOf names those that the caller's processors with some labels read. An outage is one alert, on the source, and concerns them all.
func (c *call) sourcesOf(labels config.Labels) (map[string]bool, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	fleet, err := resolve.New(c.Config, c.Store).Fleet(c.ctx)
	sources, selected := map[string]bool{}, c.selector()
	for _, p := range fleet.Processors {
		sources[p.Source] = sources[p.Source] || p.Labels.Has(labels) && selected(p.ID, config.Write)
	}
	return sources, err
}

// placeOf orders incidents, the latest first. It is also a page's token.
func placeOf(i *alert.Incident) string {
	return fmt.Sprintf("%016x-%s", math.MaxInt64-max(0, i.Since.UnixMilli()), i.ID)
}

// maySee needs WRITE on the component, on something that the source has, or for the service's own alerts on everything.
func (c *call) maySee(i *alert.Incident) bool {
	selected, narrowed := c.selector(), c.r.URL.Query().Get("component") != ""
	switch i.Kind {
	case alert.OnComponent:
		return selected(i.Name, config.Write)
	case alert.OnSource:
		source := c.Config.Sources[i.Name]
		mayDiscover := source == nil || source.Discover != nil
		hasDeclared := slices.ContainsFunc(c.Config.Declared(i.Name), func(id string) bool { return selected(id, config.Write) })
		return hasDeclared || mayDiscover && c.caller.MayWithin(config.Write, i.Name+".") && c.couldSelect(i.Name+".")
	}
	return !narrowed && c.caller.May(config.Write, "*")
}

// couldSelect reports whether ?component= can fit an id that begins so.
func (c *call) couldSelect(prefix string) bool {
	start, _, hasWildcard := strings.Cut(c.r.URL.Query().Get("component"), "*")
	return start == "" || strings.HasPrefix(start, prefix) || hasWildcard && strings.HasPrefix(prefix, start)
}

// bringUpToDate gives each open alert on a component its present findings. The log keeps them as they were at the last change.
func (c *call) bringUpToDate(alerts []wire.Alert) error {
	resolver := resolve.New(c.Config, c.Store)
	var ids []string
	var components []*config.Component
	var open []*wire.Alert
	for i, a := range alerts {
		if a.Kind != alert.OnComponent || a.State != wire.AlertOpen {
			continue
		}
		var component *config.Component
		if conn := c.Config.Connector(a.Name); conn != nil {
			component = &conn.Component
		} else if p, err := resolver.Processor(c.ctx, a.Name); err != nil {
			return err
		} else if p != nil {
			component = &p.Component
		}
		if component != nil {
			ids, components, open = append(ids, a.Name), append(components, component), append(open, &alerts[i])
		}
	}
	if ids == nil {
		return nil
	}
	if err := c.readSilences(); err != nil {
		return err
	}
	docs, err := c.Store.Summaries(c.ctx, ids...)
	for i, doc := range docs {
		c.render.UpdateAlert(open[i], components[i], store.SummaryAsOf(doc, components[i], c.now))
	}
	return err
}
