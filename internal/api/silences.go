package api

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/resolve"
	"sourcebacklog/internal/wire"
)

// maxSilenceText bounds a reason and each pattern, in bytes.
const maxSilenceText = 1000

func (c *call) addSilence() (any, error) {
	var body wire.NewSilence
	if err := c.readBody(&body); err != nil {
		return nil, err
	}
	until, err := c.muteEnd(body.Until)
	if err != nil {
		return nil, err
	}
	m := &body.Match
	texts := []string{body.Reason, m.ID.String(), m.Name.String(), m.Source.String(), m.Type.String(), m.Topic.String(), m.Severity.String()}
	switch labelsErr, severityErr := m.Labels.Check(), m.CheckSeverity(); {
	case m.IsEmpty():
		return nil, badRequest(`match is empty: give an id, name, source, type, topic, severity or labels, or {"id": ".*"} for everything`)
	case labelsErr != nil:
		return nil, badRequest("match.labels: %v", labelsErr)
	case severityErr != nil:
		return nil, badRequest("match.severity: %v", severityErr)
	case slices.ContainsFunc(texts, func(text string) bool { return len(text) > maxSilenceText }):
		return nil, badRequest("the reason and each pattern may have at most %d bytes", maxSilenceText)
	}
	visible, err := c.visibleComponents()
	if err != nil {
		return nil, err
	}
	silence := c.newSilence(until, body.Reason)
	silence.Match, silence.Scope = *m, c.caller.Components(config.Mute)
	err = c.Store.UpdateSilences(c.ctx, func(all alert.Silences) (alert.Silences, error) {
		return append(all, silence), c.checkRoom(all.WithoutMutes())
	})
	if err != nil {
		return nil, err
	}
	c.Log.InfoContext(c.ctx, "silence", "audit", true, "caller", c.caller.Name, "silence", silence.ID, "match", m.String(), "until", until, "reason", silence.Reason)
	return c.renderSilence(silence, visible), nil
}

func (c *call) newSilence(until time.Time, reason string) *alert.Silence {
	id := strings.ToLower(rand.Text()[:10])
	return &alert.Silence{ID: id, Until: until, Reason: strings.TrimSpace(reason), Author: c.caller.Name, CreatedAt: c.now}
}

// checkRoom refuses one more silence than there may be, in all or from the caller.
func (c *call) checkRoom(all alert.Silences) error {
	own := slices.DeleteFunc(slices.Clone(all), func(s *alert.Silence) bool { return s.Author != c.caller.Name })
	switch {
	case len(own) >= alert.MaxSilencesPerAuthor:
		return tooManySilences("%s has %d silences, which is the limit for one author", c.caller.Name, len(own))
	case len(all) >= alert.MaxSilences:
		return tooManySilences("there are %d silences, which is the limit", len(all))
	}
	return nil
}

func tooManySilences(format string, args ...any) error {
	return problem(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, format+": end some, or match more with one", args...)
}

// listSilences gives those that cover something the caller can see, and without ?component= also those that it may end.
func (c *call) listSilences() (any, error) {
	all, err := c.Store.Silences(c.ctx)
	out := wire.Silences{Silences: []wire.Silence{}, MayMute: c.mayMute()}
	if err != nil || len(all) == 0 {
		return out, err
	}
	visible, err := c.visibleComponents()
	for _, silence := range all {
		if s := c.renderSilence(silence, visible); s.ComponentCount > 0 || s.MayEnd && !c.r.URL.Query().Has("component") {
			out.Silences = append(out.Silences, s)
		}
	}
	return out, err
}

func (c *call) endSilence() (any, error) {
	id := c.r.PathValue("silenceId")
	err := c.Store.UpdateSilences(c.ctx, func(all alert.Silences) (alert.Silences, error) {
		switch i := slices.IndexFunc(all, func(s *alert.Silence) bool { return s.ID == id }); {
		case i < 0:
			return nil, notFound("there is no silence %.100q; it may have run out", id)
		case !c.mayEnd(all[i]):
			return nil, problem(http.StatusForbidden, wire.CodeForbidden, "%s did not make this silence, and may not mute all that its author may", c.caller.Name)
		default:
			return slices.Delete(all, i, i+1), nil
		}
	})
	if err == nil {
		c.Log.InfoContext(c.ctx, "silence ended", "audit", true, "caller", c.caller.Name, "silence", id)
	}
	return nil, err
}

// mayEnd takes each pattern of the scope as an id. A policy's pattern that matches it covers all that it does.
func (c *call) mayEnd(s *alert.Silence) bool {
	isOwn := s.Author == c.caller.Name && c.caller.MayAtAll(config.Mute)
	return isOwn || !slices.ContainsFunc(s.Scope, func(pattern string) bool { return !c.caller.May(config.Mute, pattern) })
}

// visibleComponents returns those that fit ?component=, and that the caller may read or mute, by id.
func (c *call) visibleComponents() (map[string]*config.Component, error) {
	visible, selected := map[string]*config.Component{}, c.selector()
	add := func(component *config.Component) {
		if component.Reports && (selected(component.ID, config.Read) || selected(component.ID, config.Mute)) {
			visible[component.ID] = component
		}
	}
	fleet, err := resolve.New(c.Config, c.Store).Fleet(c.ctx)
	for _, p := range fleet.Processors {
		add(&p.Component)
	}
	for _, conn := range c.Config.Connectors {
		add(&conn.Component)
	}
	return visible, err
}

func (c *call) renderSilence(s *alert.Silence, visible map[string]*config.Component) wire.Silence {
	out := wire.RenderSilence(s)
	out.MayEnd = c.mayEnd(s)
	if s.IsMute() {
		if visible[s.Component] != nil {
			out.ComponentCount = 1
		}
		return out
	}
	for _, component := range visible {
		if s.Selects(component) {
			out.ComponentCount++
		}
	}
	return out
}

// readSilences lets what is rendered show those in force.
func (c *call) readSilences() error {
	silences, err := c.Store.Silences(c.ctx)
	c.render.Silences = alert.NewSilencer(silences)
	return err
}
