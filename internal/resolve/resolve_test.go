package resolve_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/resolve"
	"sourcebacklog/internal/source/catalog"
	"sourcebacklog/internal/store"
	"sourcebacklog/internal/store/dynamo"
	dynamofake "sourcebacklog/test/support/fake/dynamo"
)

const (
	brokersAndQueues = `
rules: [{match: {labels: {team: payments}}, runbook: "https://wiki.example.com/payments"}]
processors: [{id: orders, source: main, group: orders}]
sources:
  main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {exclude: "console-.*"}}
  work: {type: sqs, region: eu-west-1, discover: true}`
	withAccount = brokersAndQueues + `
  account: {type: aws, region: eu-west-1, discover: true}`
)

// countingTable counts the items that are asked for, and fails with err if that is set.
type countingTable struct {
	store.Table
	reads int
	err   error
}

func (c *countingTable) Get(ctx context.Context, keys []store.Key) ([]store.Item, error) {
	c.reads += len(keys)
	if c.err != nil {
		return nil, c.err
	}
	return c.Table.Get(ctx, keys)
}

// newResolver returns one over a store that holds these rosters, by source.
func newResolver(t *testing.T, yaml string, rosters map[string]store.Roster) (*resolve.Resolver, *countingTable) {
	t.Helper()
	cfg, err := catalog.Parse("backlog.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	table := &countingTable{Table: dynamo.New(&dynamofake.DB{}, "table")}
	s := store.New(table, time.Now, slog.New(slog.DiscardHandler))
	for name, roster := range rosters {
		doc, err := s.Roster(t.Context(), cfg.Sources[name])
		if err != nil {
			t.Fatal(err)
		}
		roster.Identity = cfg.Sources[name].Spec.Identity()
		err = store.UpdateOne(t.Context(), s, doc, func() bool {
			doc.Value = &roster
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	table.reads = 0
	return resolve.New(cfg, s), table
}

func processor(t *testing.T, r *resolve.Resolver, id string) *config.Processor {
	t.Helper()
	p, err := r.Processor(t.Context(), id)
	if p == nil {
		t.Fatalf("%s was not resolved: %v", id, err)
	}
	return p
}

func TestAConsumerIsTheSameByIDAsInTheFleet(t *testing.T) {
	payments := config.Details{Name: "charge", Labels: config.Labels{"team": "payments"}}
	r, _ := newResolver(t, withAccount, map[string]store.Roster{
		"main":    {Entries: []store.RosterEntry{{Name: []byte("console-1")}, {Name: []byte("uuid")}}},
		"work":    {Entries: []store.RosterEntry{{Name: []byte("jobs"), Details: payments}}},
		"account": {Others: map[string]config.Details{"uuid": payments}},
	})
	fleet, err := r.Fleet(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, inFleet := range fleet.Processors {
		ids = append(ids, inFleet.ID)
		if !inFleet.Discovered {
			continue
		}
		for how, p := range map[string]*config.Processor{"in the fleet": inFleet, "by id": processor(t, r, inFleet.ID)} {
			if p.Name != "charge" {
				t.Errorf("%s, %s has the name %q, not its listing's", how, p.ID, p.Name)
			}
			if p.Runbook == "" {
				t.Errorf("%s, %s lacks the runbook of the rule that matches its label", how, p.ID)
			}
		}
	}
	if want := []string{"main.uuid", "orders", "work.jobs"}; !slices.Equal(ids, want) {
		t.Errorf("the fleet is %q, want %q", ids, want)
	}
}

func TestARosterIsReadOnlyIfItCanHoldDetailsAndOnlyOnce(t *testing.T) {
	for name, test := range map[string]struct {
		yaml  string
		ids   []string
		reads int
	}{
		"declared":                    {withAccount, []string{"orders"}, 0},
		"listed by name alone":        {brokersAndQueues, []string{"main.a", "main.b"}, 0},
		"listed with details":         {brokersAndQueues, []string{"work.a", "work.b"}, 1},
		"described by another source": {withAccount, []string{"main.a", "main.b"}, 1},
	} {
		r, table := newResolver(t, test.yaml, nil)
		for _, id := range test.ids {
			processor(t, r, id)
		}
		if table.reads != test.reads {
			t.Errorf("%s: read %d items, want %d", name, table.reads, test.reads)
		}
	}
}

func TestOnlyAWholeRosterProvesThatAConsumerIsAbsent(t *testing.T) {
	failure := &backlog.Failure{Cause: backlog.Failed, Reason: "broker 2 did not answer"}
	entries := []store.RosterEntry{{Name: []byte("a")}}
	for name, test := range map[string]struct {
		rosters       map[string]store.Roster
		id            string
		listed, doubt bool
	}{
		"never listed":                 {nil, "main.a", false, true},
		"on a partial roster":          {map[string]store.Roster{"main": {Entries: entries, Failure: failure}}, "main.a", true, false},
		"absent from a partial roster": {map[string]store.Roster{"main": {Entries: entries, Failure: failure}}, "main.b", false, true},
		"absent from a whole roster":   {map[string]store.Roster{"main": {Entries: entries}}, "main.b", false, false},
	} {
		r, _ := newResolver(t, brokersAndQueues, test.rosters)
		listed, doubt, err := r.IsListed(t.Context(), processor(t, r, test.id))
		if err != nil {
			t.Fatal(err)
		}
		if listed != test.listed {
			t.Errorf("%s: listed is %t", name, listed)
		}
		if (doubt != nil) != test.doubt {
			t.Errorf("%s: the doubt is %v", name, doubt)
		}
	}
}

func TestARosterThatCannotBeReadIsAnErrorAndNotAConsumerWithoutLabels(t *testing.T) {
	r, table := newResolver(t, brokersAndQueues, nil)
	table.err = errors.New("throttled")
	if _, err := r.Processor(t.Context(), "work.jobs"); !errors.Is(err, table.err) {
		t.Errorf("Processor gave the error %v", err)
	}
	if _, err := r.Fleet(t.Context()); !errors.Is(err, table.err) {
		t.Errorf("Fleet gave the error %v", err)
	}
}
