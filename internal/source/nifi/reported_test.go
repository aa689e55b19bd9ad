package nifi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/source/catalog"
	fake "sourcebacklog/test/support/fake/nifi"
	"sourcebacklog/test/support/sourcetest"
)

const oneProcessor = "processors: [{id: p, source: flow, processor: p1}]"

// reporting is a running component of that class, with each node's figure.
func reporting(class string, records ...int64) *fake.Processor {
	return &fake.Processor{Type: "org.apache.nifi." + class, Name: "orders", RunState: "RUNNING", Tasks: 60, Backlog: &fake.Backlog{Records: records, Delay: 1}}
}

func with(p *fake.Processor, change func(*fake.Processor)) *fake.Processor {
	change(p)
	return p
}

func TestNiFisOwnFigureIsTakenAsFarAsItCanBeBelieved(t *testing.T) {
	three, oneAway := &fake.Cluster{Nodes: 3}, &fake.Cluster{Nodes: 3, Disconnected: []int{2}}
	strategy := func(name string) func(*fake.Processor) {
		return func(p *fake.Processor) { p.Properties = map[string]any{"Listing Strategy": name} }
	}
	for name, c := range map[string]struct {
		cluster    *fake.Cluster
		processor  *fake.Processor
		want, note string
	}{
		"alone":                       {nil, reporting("ConsumeKafka", 42), "BEHIND EXACT 42 ~42", `reported by NiFi's ConsumeKafka "orders"`},
		"alone and drained":           {nil, reporting("ConsumeKafka", 0), "CAUGHT_UP EXACT 0 ~0", ""},
		"with no figure":              {nil, reporting("ConsumeKinesis"), "UNKNOWN AT_LEAST 0 ~0", "no figure at present"},
		"counted by every node":       {three, reporting("ConsumeKafka", 42, 42, 43), "BEHIND AT_LEAST 43 ~43", "each of 3 nodes reports the whole backlog"},
		"counted by those left":       {oneAway, reporting("ListS3", 42, 42, 42), "BEHIND AT_LEAST 42 ~42", "each of 2 nodes"},
		"drained on every node":       {three, reporting("ConsumeKafka", 0, 0, 0), "CAUGHT_UP EXACT 0 ~0", ""},
		"shared between nodes":        {three, reporting("ConsumeKinesis", 1, 2, 0), "BEHIND EXACT 3 ~3", ""},
		"shared, with a node away":    {oneAway, reporting("ConsumeKinesis", 0, 0, 9), "UNKNOWN AT_LEAST 0 ~0", "only 2 of NiFi's 3 nodes"},
		"of another type":             {three, reporting("Custom", 10, 10, 10), "BEHIND AT_LEAST 10 ~30", "may each be the whole backlog"},
		"another, with a node away":   {oneAway, reporting("Custom", 0, 0, 9), "UNKNOWN AT_LEAST 0 ~0", "only 2 of NiFi's 3 nodes"},
		"a zero that is not renewed":  {nil, with(reporting("ConsumeKinesis", 0), func(p *fake.Processor) { p.Tasks = 0 }), "UNKNOWN AT_LEAST 0 ~0", "back pressure"},
		"tracking entities":           {nil, with(reporting("ListS3", 9), strategy("entities")), "BEHIND AT_LEAST 0 ~9", "Tracking Entities"},
		"entities, in a cluster":      {three, with(reporting("ListS3", 0, 9, 9), strategy("entities")), "cannot be believed", ""},
		"tracking nothing":            {nil, with(reporting("ListS3", 0), strategy("none")), "reports zero without looking", ""},
		"failing":                     {nil, with(reporting("ConsumeKafka", 0), func(p *fake.Processor) { p.Backlog.Failure = "no broker" }), `failed in NiFi: "no broker"`, ""},
		"disabled":                    {nil, with(reporting("ConsumeKafka", 0), func(p *fake.Processor) { p.RunState = "DISABLED" }), "409 Conflict", ""},
		"of a type that reports none": {nil, with(reporting("PutFile"), func(p *fake.Processor) { p.Backlog = nil }), "this PutFile reports no backlog", ""},
		"negative":                    {nil, reporting("Custom", -1), "not what NiFi sends", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(t, "clusterBacklogRequests: true", oneProcessor, func(m *fake.Model) { m.Cluster, m.Processors["p1"] = c.cluster, c.processor })
			s := p.poll("p", 1)
			if !strings.Contains(figure(s), c.want) || !strings.Contains(strings.Join(s.Notes, ""), c.note) || s.Failure == nil && s.Basis != backlog.Reported {
				t.Errorf("got %s (%s), noting %q", figure(s), s.Basis, s.Notes)
			}
			p.Update(func(m *fake.Model) {
				if len(m.BacklogRequests) > 0 {
					t.Errorf("a request is left after %q", m.Requests)
				}
			})
		})
	}
}

func TestAClusterIsNotAskedForABacklogUnlessThatIsAllowed(t *testing.T) {
	cluster := &fake.Cluster{Nodes: 2, Failing: true}
	p := newPipeline(t, "discover: true", oneProcessor, func(m *fake.Model) { m.Cluster, m.Processors["p1"] = cluster, reporting("ConsumeKafka", 1, 1) })
	got := figure(p.poll("p", 1))
	p.Update(func(*fake.Model) {
		if !strings.Contains(got, "set clusterBacklogRequests") || !strings.Contains(got, "primary role") || cluster.Reconnects > 0 {
			t.Errorf("got %s, after %d reconnections", got, cluster.Reconnects)
		}
	})
}

func TestAStoppedComponentWithABacklogIsStopped(t *testing.T) {
	for state, want := range map[string]backlog.Status{"STOPPED": backlog.Stopped, "RUNNING": backlog.KeepingPace} {
		p := newPipeline(t, "", oneProcessor, func(m *fake.Model) {
			m.Processors["p1"] = with(reporting("ConsumeKafka", 5), func(p *fake.Processor) { p.RunState, p.Backlog.Delay = state, 0 })
		})
		if s := p.poll("p", 12); s.Status != want {
			t.Errorf("%s gave %s", state, figure(s))
		}
	}
}

func TestAConnectorCanNameOneOfNiFis(t *testing.T) {
	caughtUp := time.Now().Add(-time.Hour).UTC().Truncate(time.Millisecond)
	p := newPipeline(t, "discover: true", "connectors: [{id: c, source: flow, connector: k1}]", func(m *fake.Model) {
		m.Connectors["k1"] = with(reporting("KafkaToS3", 42), func(p *fake.Processor) { p.Backlog.LastCaughtUp = caughtUp })
	})
	if s := p.poll("c", 1); figure(s) != "BEHIND EXACT 42 ~42" || !s.Backlog.LastCaughtUp.Equal(caughtUp) {
		t.Errorf("got %s, last caught up at %s", figure(s), s.Backlog.LastCaughtUp)
	}
	if twice := p.Stored("flow.connector-k1"); twice != nil {
		t.Errorf("it was discovered too: %s", figure(twice))
	}
	if reply := p.Do("GET", "/processors/c-reported/peek", ""); reply.Code != 409 {
		t.Errorf("a peek gave %d", reply.Code)
	}
}

func TestDiscoveryFindsWhatReportsABacklog(t *testing.T) {
	p := newPipeline(t, "discover: {exclude: 'skip.*'}", "", func(m *fake.Model) {
		for i := range 20 {
			m.Processors[fmt.Sprint("put", i)] = &fake.Processor{Type: "PutFile", RunState: "RUNNING"}
		}
		m.Processors["a"], m.Processors["skipped"] = reporting("ConsumeKafka", 1), reporting("ConsumeKafka", 2)
		m.Processors["off"] = with(reporting("ConsumeKafka", 3), func(p *fake.Processor) { p.RunState = "DISABLED" })
		m.Connectors["k"], m.Connectors["plain"] = reporting("KafkaToS3", 4), &fake.Processor{Type: "Other"}
	})
	p.poll("", 2)
	for name, want := range map[string]int64{"a": 1, "connector-k": 4, "skipped": 0, "off": 0, "put0": 0, "connector-plain": 0} {
		if s := p.Stored("flow." + name); (s != nil) != (want > 0) || s != nil && s.ItemCount != backlog.Of(want) {
			t.Errorf("%s: got %+v", name, s)
		}
	}
	p.Update(func(m *fake.Model) {
		if n := strings.Count(strings.Join(m.Requests, " "), "/processors/put"); n != 1 {
			t.Errorf("one type was asked after %d times", n)
		}
	})
}

func TestADiscoveredComponentThatMayNoLongerBeViewedFailsAndIsNotRetired(t *testing.T) {
	p := newPipeline(t, "discover: true", "", func(m *fake.Model) {
		m.Processors["locked1"], m.Connectors["locked2"] = reporting("ConsumeKafka", 0), reporting("KafkaToS3", 0)
	})
	p.poll("", 1)
	p.poll("", 2*backlog.RetireAfter, func(m *fake.Model) {
		m.Denied, m.Processors["locked3"] = "/locked", reporting("ConsumeKafka", 0)
	})
	for _, id := range []string{"flow.locked1", "flow.connector-locked2"} {
		if s := p.Stored(id); s == nil {
			t.Errorf("%s was retired", id)
		} else if s.Failure == nil {
			t.Errorf("%s has a figure, and no failure: %s", id, figure(s))
		}
	}
	if p.Stored("flow.locked3") != nil {
		t.Error("a processor that could never be viewed was discovered")
	}
}

func TestAComponentMustBeNamedOnceAndRightly(t *testing.T) {
	for components, want := range map[string]string{
		"processors: [{id: p, source: flow}]":                                               "needs either `processor` or `connector`",
		"processors: [{id: p, source: flow, processor: a, connector: b}]":                   "needs either `processor` or `connector`",
		"connectors: [{id: c, source: flow, connector: ../a}]":                              "is not a NiFi id",
		"connectors: [{id: c, source: work}]":                                               "cannot be the source of a connector",
		"processors: [{id: c-reported}]\nconnectors: [{id: c, source: flow, connector: a}]": "needs the id",
	} {
		_, err := catalog.Parse("backlog.yaml", []byte("sources: {flow: {type: nifi, url: 'http://127.0.0.1:1'}, work: {type: sqs}}\n"+components))
		sourcetest.WantError(t, err, want)
	}
}
