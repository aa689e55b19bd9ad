package config

import (
	"maps"
	"slices"
)

// SourceSpec says how to reach one type of source. Like the other specs, it is a pointer to a tagged
// struct, and may have the method Validate(Complain). If its Identity has changed since format 1, it has FormerIdentity() string.
// If a poll costs something however many processors share it, it has PollCost(parts int) PollCost, given the parts of them all.
type SourceSpec interface {
	// Identity changes when the source would be another system, not when budgets or credentials change.
	Identity() string
	// Address says where the system is. It is the Identity, unless the system reports an id of its own.
	Address() string
	// Grants lists the IAM permissions needed to measure, and to peek at, these targets, and for the
	// source's discovery if it has any. Secret references are granted apart from this.
	Grants(targets []TargetSpec) []Grant
}

// TargetSpec says what a processor reads on its source, or which queue is meant.
// It may also have these methods:
//
//	Unreadable() bool                     true if its messages cannot be peeked at
//	Listable() bool                       true for a queue whose source is a source.QueueLister
//	Reference() (key, sourceType string)  the key that names a second source, and that source's type
//	PollCost(parts int) PollCost          what the source charges for a poll, if it has that many parts
//	Transactional()                       marks a source that has transactions, whose messages a peek can leave out
//	GroupName() string                    the source's own name for the consumer, such as a group or a subscription
//	TopicOf(part string) string           the topic to which a part belongs
//	InConnector(included bool)            is told that it is a connector's queue, and whether that adds it to the backlog
//	Without([]TargetSpec) bool            narrows a discovered target to what these declared ones leave; false if that is nothing
type TargetSpec interface {
	// Identity changes when earlier figures would no longer be comparable.
	Identity() string
	// ConsumerName tells the consumer from the source's others. Settings that only say how to measure it are no part of it.
	ConsumerName() string
}

// DiscoverSpec selects among the consumers that a source lists by name. An optional key that
// it shares with the type's TargetSpec is a setting of the consumer, which a rule can also set.
type DiscoverSpec interface {
	Matches(name string) bool
	// Target is what the consumer of that name reads.
	Target(name string) TargetSpec
	// NameOf is the name under which discovery would list a declared target.
	NameOf(declared TargetSpec) string
}

// SourceType is all that the rest of the program knows of one type of source, short of its client.
type SourceType struct {
	// Title is the name as its makers write it. It must be one word, since it starts names in the JSON Schema.
	Title string
	// PartNoun is what it calls a processor's parts: plural, in lower case.
	PartNoun string
	// Lacks lists the figures that it never gives, so that an alarm on one could never fire.
	Lacks []Metric

	// These make its blocks, each holding its defaults. Nil means that the type has no such block.
	Source    func() SourceSpec
	Processor func() TargetSpec
	Discover  func() DiscoverSpec
	Queue     func() TargetSpec
	Connector func() TargetSpec

	// URL is nil if the source can be named only in a config file.
	URL *TargetURL
}

// newTarget returns the type's settings for a *Processor, a *Queue or a *Connector, or nil if it serves no such block.
func (t SourceType) newTarget(block any) TargetSpec {
	newSpec := t.Processor
	switch block.(type) {
	case *Queue:
		newSpec = t.Queue
	case *Connector:
		newSpec = t.Connector
	}
	if newSpec == nil {
		return nil
	}
	return newSpec()
}

// SourceTypes holds each type under the value of a source's `type` that selects it.
type SourceTypes map[string]SourceType

// Names returns the keys, sorted.
func (types SourceTypes) Names() []string { return slices.Sorted(maps.Keys(types)) }

// GroupName is the source's own name for the consumer, or "" where it has none.
func (p *Processor) GroupName() string {
	if target, ok := p.Target.(interface{ GroupName() string }); ok {
		return target.GroupName()
	}
	return ""
}

// Transactional reports whether its source has transactions.
func (p *Processor) Transactional() bool {
	_, ok := p.Target.(interface{ Transactional() })
	return ok
}
