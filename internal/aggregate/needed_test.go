package aggregate

import (
	"slices"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/source/catalog"
)

func TestConsumersNeededIsPublishedOnlyIfAskedForAndKnown(t *testing.T) {
	const yaml = `processors: [{id: asks, pushed: true, metrics: [consumersNeeded]}, {id: plain, pushed: true}]`
	cfg, err := catalog.Parse("test.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	published := func(id string, needed backlog.Count) []Datum {
		summary := &backlog.Summary{Forecast: backlog.Forecast{ConsumersNeeded: needed}}
		return appendComponent(nil, &cfg.Processor(id).Component, summary, time.Time{})
	}
	want := []Datum{{Name: ConsumersNeeded, Dimension: ComponentDimension, Of: "asks", Value: 6, Unit: "Count"}}
	if got := published("asks", backlog.Of(6)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := published("asks", backlog.Count{}); len(got) > 0 {
		t.Errorf("a need that is not known gave %v", got)
	}
	if got := published("plain", backlog.Of(6)); slices.ContainsFunc(got, func(d Datum) bool { return d.Name == ConsumersNeeded }) {
		t.Errorf("a component that did not ask for it gave %v", got)
	}
}
