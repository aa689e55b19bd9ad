package api

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/resolve"
	"sourcebacklog/internal/store"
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
	texts := []string{body.Reason, m.ID.String(), m.Name.String(), m.Source.String(), m.Type.String(), m.Topic.String()}
	switch labelsErr := m.Labels.Check(); {
	case m.IsEmpty():
		return nil, badRequest(`match is empty: give an id, name, source, type, topic or labels, or {"id": ".*"} for everything`)
	case labelsErr != nil:
		return nil, badRequest("match.labels: %v", labelsErr)
	case slices.ContainsFunc(texts, func(text string) bool { return len(text) > maxSilenceText }):
		return nil, badRequest("the reason and each pattern may have at most %d bytes", maxSilenceText)
	}
	visible, err := c.visibleComponents()
	if err != nil {
		return nil, err
	}
	silence := &alert.Silence{
		ID: strings.ToLower(rand.Text()[:10]), Match: *m, Scope: c.caller.Components(config.Mute),
		Until: until, Reason: strings.TrimSpace(body.Reason), Author: c.caller.Name, CreatedAt: c.now,
	}
	err = c.Store.UpdateSilences(c.ctx, func(all alert.Silences) (alert.Silences, error) {
		if len(all) >= alert.MaxSilences {
			return nil, problem(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, "there are %d silences, which is the limit: end some, or match more with one", len(all))
		}
		return append(all, silence), nil
	})
	if err != nil {
		return nil, err
	}
	c.Log.InfoContext(c.ctx, "silence", "audit", true, "caller", c.caller.Name, "silence", silence.ID, "match", m.String(), "until", until, "reason", silence.Reason)
	return c.renderSilence(silence, visible), nil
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

type sourcedComponent struct {
	*config.Component
	source string
}

// visibleComponents returns those that fit ?component=, and that the caller may read or mute.
func (c *call) visibleComponents() (visible []sourcedComponent, _ error) {
	fleet, err := resolve.New(c.Config, c.Store).Fleet(c.ctx)
	for _, p := range fleet.Processors {
		visible = append(visible, sourcedComponent{&p.Component, p.Source})
	}
	for _, conn := range c.Config.Connectors {
		visible = append(visible, sourcedComponent{Component: &conn.Component})
	}
	selected := c.selector()
	return slices.DeleteFunc(visible, func(v sourcedComponent) bool {
		return !v.Reports || !selected(v.ID, config.Read) && !selected(v.ID, config.Mute)
	}), err
}

func (c *call) renderSilence(s *alert.Silence, visible []sourcedComponent) wire.Silence {
	out := wire.Silence{
		ID: s.ID, NewSilence: wire.NewSilence{Match: s.Match, Until: s.Until, Reason: s.Reason},
		Author: s.Author, CreatedAt: backlog.FormatInstant(s.CreatedAt), Scope: s.Scope, MayEnd: c.mayEnd(s),
	}
	for _, v := range visible {
		if s.Selects(v.Component, v.source) {
			out.ComponentCount++
		}
	}
	return out
}

// summaryReader gives a stored summary as it stands now, with the silences on it.
type summaryReader func(doc *store.Versioned[backlog.Summary], component *config.Component, source string) *backlog.Summary

func (c *call) summaryReader() (summaryReader, error) {
	silences, err := c.Store.Silences(c.ctx)
	return func(doc *store.Versioned[backlog.Summary], component *config.Component, source string) *backlog.Summary {
		s := store.SummaryAsOf(doc, component, c.now)
		until := silences.Until(component, source, c.now)
		if until.IsZero() {
			return s
		}
		silenced := *s
		if silenced.SilencedUntil = until; until.After(s.MutedUntil) {
			silenced.MutedUntil = until
		}
		return &silenced
	}, err
}
