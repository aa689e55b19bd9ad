package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// Version 1 of the notification log did not record which consumer an incident was about, or where a receiver sent to.
// A sweep fills both in. What is here finds them where the config has changed before that sweep.

// HadDestination reports whether version 1 of the log could have kept a receiver under that key. Its keys left out the headers.
func HadDestination(formerKey string, r *config.Receiver) bool {
	destination := r.Destination()
	destination.Headers = nil
	hash, _, _ := strings.Cut(formerKey, "-")
	return hash == destination.Key()
}

// IdentifyConsumers looks for the consumer of each incident of version 1 whose component is not in a sweep, as when it has been declared
// or its source renamed. It returns the change to the log that lets those incidents follow them, or nil. The log may be nil.
func (s *Store) IdentifyConsumers(ctx context.Context, log *alert.NotificationLog, in *alert.Input) (func(*alert.NotificationLog), error) {
	absent := map[string]*alert.Incident{}
	for _, incident := range log.AllIncidents() {
		if lacksConsumer(incident) {
			absent[incident.Name] = incident
		}
	}
	for _, c := range in.Components {
		delete(absent, c.ID)
	}
	if len(absent) == 0 {
		return nil, nil
	}
	ids := slices.Collect(maps.Keys(absent))
	docs, err := s.Summaries(ctx, ids...)
	if err != nil {
		return nil, err
	}
	found := map[string]alert.Incident{}
	for i, doc := range docs {
		if incident := absent[ids[i]]; doc.Value != nil {
			found[incident.ID] = identify(incident, doc.Value, in)
		}
	}
	return func(log *alert.NotificationLog) {
		for _, incident := range log.Incidents {
			if known, ok := found[incident.ID]; ok && lacksConsumer(incident) {
				incident.Type, incident.Consumer, incident.ConfigHash = known.Type, known.Consumer, known.ConfigHash
			}
		}
	}, nil
}

func lacksConsumer(i *alert.Incident) bool {
	return i.IsOpen() && i.Kind == alert.OnComponent && i.Consumer == ""
}

// identify goes by the last summary under the incident's id. Until it finds the consumer it gives only a Type,
// which keeps the incident open while a listing may yet show it.
func identify(incident *alert.Incident, last *backlog.Summary, in *alert.Input) (known alert.Incident) {
	_, name, _ := strings.Cut(incident.Name, ".")
	var heirs []*alert.Component
	for _, c := range in.Components {
		isNew := c.Summary.FirstSeen.IsZero() || c.Summary.FirstSeen.Unix() >= last.MeasuredAt.Unix()
		otherSystem := c.Summary.SourceID != last.SourceID && c.Summary.SourceID != "" && last.SourceID != ""
		if !isNew || otherSystem || c.SourceName == "" {
			continue
		}
		declaresIt := !c.Discovered && c.SourceName == incident.Source && in.Config.Processor(c.ID).Target.ConsumerName() == name
		if declaresIt || c.Rules.Matches(last.ConfigHash) {
			heirs = append(heirs, c)
		}
	}
	disagree := slices.ContainsFunc(heirs, func(c *alert.Component) bool { return c.Consumer != heirs[0].Consumer })
	if heirs != nil && !disagree {
		return alert.Incident{Type: heirs[0].Type, Consumer: heirs[0].Consumer, ConfigHash: heirs[0].ConfigHash}
	}
	if source := in.Config.Sources[incident.Source]; source != nil {
		return alert.Incident{Type: source.Type}
	}
	for source := range in.Config.Sources {
		if p := in.Config.Processor(source + "." + name); p != nil && p.Rules.Matches(last.ConfigHash) {
			known.Type = p.Type
		}
	}
	return known
}
