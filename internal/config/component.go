package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sourcebacklog/internal/backlog"
)

const (
	// maxDiscoveredID keeps a discovered id within DynamoDB's sort key. A name of 255 bytes always fits.
	maxDiscoveredID = 1000
	// restSuffix marks the undeclared topics of a consumer whose declared ones have taken its usual id. No escaped name ends so.
	restSuffix = "~rest"
)

// index holds the look-ups that Prepare derives.
type index struct {
	processors map[string]*Processor
	connectors map[string]*Connector
	parents    map[string][]*Connector
	declared   map[[2]string][]TargetSpec // by the source, and the name under which it lists the consumer
	discovered *sync.Map                  // nil without RememberDiscovered
}

// Prepare fills in defaults and derived fields, and returns c. It expects a valid configuration.
func (c *Config) Prepare() *Config {
	c.Interval = cmp.Or(c.Interval, DefaultInterval)
	c.StallAfter = cmp.Or(c.StallAfter, DefaultStallAfter)
	c.Timezone = cmp.Or(c.Timezone, time.UTC)
	c.index = index{map[string]*Processor{}, map[string]*Connector{}, map[string][]*Connector{}, map[[2]string][]TargetSpec{}, nil}
	c.prepareReceivers()
	for name, s := range c.Sources {
		s.prepare(name)
	}
	for _, p := range c.Processors {
		c.prepareProcessor(p)
		c.index.processors[p.ID] = p
		if s := c.Sources[p.Source]; s != nil && s.Discover != nil {
			key := [2]string{s.Name, s.Discover.Spec.NameOf(p.Target)}
			c.index.declared[key] = append(c.index.declared[key], p.Target)
		}
	}
	for _, conn := range c.Connectors {
		c.prepareConnector(conn)
		c.index.connectors[conn.ID] = conn
	}
	return c
}

func (s *Source) prepare(name string) {
	var discover DiscoverSpec
	if s.Discover != nil {
		discover = s.Discover.Spec
	}
	s.Name, s.Traits = name, s.Spec.Traits(discover)
}

// WithInterval returns a copy of c that is polled at another interval.
func (c *Config) WithInterval(interval time.Duration) *Config {
	other := *c
	other.Interval, other.Processors, other.Connectors = interval, copyEach(c.Processors), copyEach(c.Connectors)
	for _, conn := range other.Connectors {
		conn.Queues = copyEach(conn.Queues)
	}
	return other.Prepare()
}

func copyEach[T any](items []*T) []*T {
	copies := make([]*T, len(items))
	for i, item := range items {
		copies[i] = new(*item)
	}
	return copies
}

func (c *Config) prepareComponent(comp *Component, kind Kind, source string, target TargetSpec) {
	comp.Kind, comp.SourceName, comp.Traits = kind, source, c.traitsOf(source)
	comp.Name = cmp.Or(comp.Name, comp.ID)
	if !strings.Contains(comp.ID, QueueSeparator) { // a queue has its connector's options
		c.applyRules(comp, source, target)
	}
	comp.StallAfter = cmp.Or(comp.StallAfter, c.StallAfter)
	comp.ForgetAfter = cmp.Or(comp.ForgetAfter, DefaultForgetAfter)
}

func (c *Config) prepareProcessor(p *Processor) {
	p.Type = c.typeOf(p)
	c.prepareComponent(&p.Component, Processors, p.Source, p.Target)
	p.Reports, p.ConfigHash = p.Type != "", c.hashOf(p)
	p.Consumer = c.consumerOf(p)
	p.Rules = c.rules(&p.Component, p.Pushed)
	p.Rules.Nodes = p.Nodes
	if s := c.Sources[p.Source]; s != nil && s.FormerIdentity() != s.Spec.Identity() {
		p.Rules.FormerHash = Hash(s.Type, s.FormerIdentity(), p.Target.Identity())
	}
	if topicOf := p.Traits.TopicOf; topicOf != nil {
		p.Rules.TopicOf = func(part string) string { return topicOf(p.Target, part) }
		p.Rules.TopicAlarm = c.topicAlarms(&p.Component)
	}
	if p.Reports {
		p.Receivers = c.receiversOf(&p.Component, p.Source)
	} else {
		p.Alarm = p.explicitOptions.Alarm // a rule's could never go off
	}
}

func (c *Config) prepareConnector(conn *Connector) {
	conn.Type = "connector"
	c.prepareComponent(&conn.Component, Connectors, "", nil)
	var members, formerMembers []string
	for _, p := range c.Members(conn) {
		members = append(members, p.ID+"="+p.ConfigHash)
		formerMembers = append(formerMembers, p.ID+"="+cmp.Or(p.Rules.FormerHash, p.ConfigHash))
		c.index.parents[p.ID] = append(c.index.parents[p.ID], conn)
	}
	for _, q := range conn.Queues {
		if inConnector := c.traitsOf(q.Source).InConnector; inConnector != nil {
			inConnector(q.Target, conn.IncludeQueues)
		}
		p := &Processor{Component: Component{ID: conn.ID + QueueSeparator + q.ID, Options: conn.Options}, Source: q.Source, Pushed: q.Pushed, Target: q.Target}
		c.prepareProcessor(p)
		p.Rules.Queue, q.Processor = q.ID, p
		if conn.IncludeQueues {
			member := "queue " + q.ID + "=" + p.ConfigHash
			members, formerMembers = append(members, member), append(formerMembers, member)
		}
	}
	slices.Sort(members)
	conn.Reports, conn.ConfigHash = len(members) > 0, Hash(members...)
	conn.Rules = c.rules(&conn.Component, false)
	conn.Rules.FormerHash = Hash(slices.Sorted(slices.Values(formerMembers))...)
	if conn.Reports {
		conn.Receivers = c.receiversOf(&conn.Component, "")
	} else {
		conn.Alarm = conn.explicitOptions.Alarm
	}
}

func (c *Config) rules(comp *Component, pushed bool) *backlog.Rules {
	return &backlog.Rules{
		ConfigHash: comp.ConfigHash, Interval: c.Interval, StallAfter: comp.StallAfter + comp.RunsEvery, ForgetAfter: comp.ForgetAfter,
		Pushed: pushed, Thresholds: comp.Alarm.limits(),
		// A batch consumer is detached nearly all the time, and its first missed run is trouble.
		IgnoreDormant: comp.AlertDormant != nil && !*comp.AlertDormant && comp.RunsEvery == 0,
	}
}

func (c *Config) typeOf(p *Processor) string {
	if s := c.Sources[p.Source]; s != nil {
		return s.Type
	}
	if p.Pushed {
		return "pushed"
	}
	return ""
}

func (c *Config) hashOf(p *Processor) string {
	if s := c.Sources[p.Source]; s != nil {
		return Hash(s.Type, s.Spec.Identity(), p.Target.Identity())
	}
	if p.Pushed {
		return Hash("pushed")
	}
	return ""
}

func (c *Config) consumerOf(p *Processor) string {
	if s := c.Sources[p.Source]; s != nil {
		return Hash(s.Type, s.Spec.Address(), p.Target.ConsumerName())
	}
	if p.Pushed {
		return Hash("pushed", p.ID)
	}
	return ""
}

// FormerIdentity is the source's identity as format 1 stored it.
func (s *Source) FormerIdentity() string {
	if spec, ok := s.Spec.(interface{ FormerIdentity() string }); ok {
		return spec.FormerIdentity()
	}
	return s.Spec.Identity()
}

// Hash is a short digest of its arguments.
func Hash(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:6])
}

// CanHave reports whether the config could have a component of that id: it declares one, or a source's discovery
// would give that id to a consumer that it selects. It does not say whether the source has such a consumer.
func (c *Config) CanHave(id string) bool { return c.Connector(id) != nil || c.Processor(id) != nil }

// Processor returns the declared processor with that id, or else the one that discovery would give
// it, whether or not the source lists it. It returns nil where there can be neither.
func (c *Config) Processor(id string) *Processor {
	if p := c.index.processors[id]; p != nil {
		return p
	}
	source, escaped, _ := strings.Cut(id, ".")
	if p := c.Discovered(source, unescapeName(strings.TrimSuffix(escaped, restSuffix))); p != nil && p.ID == id {
		return p
	}
	return nil
}

// Discovered returns the processor for a consumer that the source listed under name. It returns nil
// if discovery does not select it, declared processors cover all of it, or it can have no id.
func (c *Config) Discovered(source, name string) *Processor {
	p, _ := c.Discover(source, name)
	return p
}

// Discover is Discovered, with the reason if a consumer is selected and cannot be measured.
func (c *Config) Discover(source, name string) (*Processor, error) {
	return c.DiscoverDetailed(source, name, Details{})
}

// RememberDiscovered makes c build each discovered processor once. It forgets none, so it is for a single run.
func (c *Config) RememberDiscovered() { c.index.discovered = &sync.Map{} }

// DiscoverDetailed is Discover for a consumer of which a listing says more than its name.
func (c *Config) DiscoverDetailed(source, name string, details Details) (*Processor, error) {
	if c.index.discovered == nil || details.Name != "" || len(details.Labels)+len(details.Facts) > 0 {
		return c.newDiscovered(source, name, details)
	}
	if p, ok := c.index.discovered.Load([2]string{source, name}); ok {
		return p.(*Processor), nil
	}
	p, err := c.newDiscovered(source, name, details)
	if err == nil {
		c.index.discovered.Store([2]string{source, name}, p)
	}
	return p, err
}

func (c *Config) newDiscovered(source, name string, details Details) (*Processor, error) {
	s := c.Sources[source]
	if s == nil || s.Discover == nil || !s.Discover.Spec.Matches(name) {
		return nil, nil
	}
	target := s.Discover.Spec.Target(name)
	if declared := c.index.declared[[2]string{source, name}]; declared != nil {
		if s.Traits.Narrow == nil || !s.Traits.Narrow(target, declared) {
			return nil, nil
		}
	}
	id := source + "." + escapeName(name)
	switch {
	case name == "":
		return nil, errors.New("a consumer has an empty name: narrow discover to leave it out")
	case len(id) > maxDiscoveredID:
		return nil, fmt.Errorf("the name %.60q… is too long for an id: exclude it, or declare a processor for it", name)
	case c.index.processors[id] != nil || c.index.connectors[id] != nil:
		if c.index.declared[[2]string{source, name}] != nil {
			id += restSuffix
			break
		}
		return nil, fmt.Errorf("%q would get the id %s, which is declared for something else: exclude it, or change that id", name, id)
	}
	p := &Processor{Component: Component{ID: id, Name: name, Options: s.Discover.Options, Discovered: true, rulesOverride: true}, Source: source, Target: target}
	p.ListedAs, p.Details, p.Name, p.Labels = name, details, cmp.Or(details.Name, name), p.Labels.with(details.Labels)
	p.Traits = &s.Traits
	p.Options = p.allowingOldData(p.Options, &Match{})
	c.prepareProcessor(p)
	return p, nil
}

// Connector returns the connector with that id, or nil.
func (c *Config) Connector(id string) *Connector { return c.index.connectors[id] }

// Members returns those of a connector's processors that report a backlog.
func (c *Config) Members(conn *Connector) []*Processor {
	var members []*Processor
	for _, id := range conn.Processors {
		if p := c.Processor(id); p != nil && p.Reports {
			members = append(members, p)
		}
	}
	return members
}

// Parents returns the connectors that delegate to a processor.
func (c *Config) Parents(id string) []*Connector { return c.index.parents[id] }

// Queue returns the connector's queue with that id, or nil.
func (conn *Connector) Queue(id string) *Queue {
	for _, q := range conn.Queues {
		if q.ID == id {
			return q
		}
	}
	return nil
}

// QueueSeparator joins a connector's id and a queue's, to make the id of the queue's processor. No other id has it.
const QueueSeparator = "#"

// QueueProcessors returns the processor of each of the connector's queues.
func (conn *Connector) QueueProcessors() []*Processor {
	processors := make([]*Processor, len(conn.Queues))
	for i, q := range conn.Queues {
		processors[i] = q.Processor
	}
	return processors
}

// ProcessorOrQueue is Processor, and also finds the processor of a queue, which the API does not show as one.
func (c *Config) ProcessorOrQueue(id string) *Processor {
	connector, queue, _ := strings.Cut(id, QueueSeparator)
	if conn := c.Connector(connector); conn != nil && conn.Queue(queue) != nil {
		return conn.Queue(queue).Processor
	}
	return c.Processor(id)
}

// Declared returns the ids of the declared processors and queues that are polled from a source.
func (c *Config) Declared(source string) (ids []string) {
	processors := slices.Clone(c.Processors)
	for _, conn := range c.Connectors {
		processors = append(processors, conn.QueueProcessors()...)
	}
	for _, p := range processors {
		if p.Source == source {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// Published returns the metrics that a component has to itself: those asked for and, if it is
// declared, those that its alarm reads.
func (comp *Component) Published() []Metric {
	metrics := slices.Clone(comp.Metrics)
	if !comp.Discovered {
		if metrics == nil {
			metrics = []Metric{MetricRecords, MetricAge}
		}
		for metric := range comp.Alarm.Thresholds() {
			metrics = append(metrics, metric)
		}
	}
	slices.Sort(metrics)
	return slices.Compact(metrics)
}

// Thresholds returns those that are set on published metrics, with age in seconds. The alarm may be nil.
func (a *Alarm) Thresholds() map[Metric]float64 {
	if a == nil {
		return nil
	}
	set := map[Metric]float64{}
	if a.Age != nil {
		set[MetricAge] = a.Age.Seconds()
	}
	if a.Records != nil {
		set[MetricRecords] = float64(*a.Records)
	}
	if a.Bytes != nil {
		set[MetricBytes] = float64(*a.Bytes)
	}
	return set
}
