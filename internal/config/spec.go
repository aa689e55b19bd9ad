package config

import (
	"maps"
	"slices"
)

// SourceSpec says how to reach one type of source. Like the other specs, it is a pointer to a tagged
// struct, and may have the method Validate(Complain). If its Identity has changed since format 1, it has FormerIdentity() string.
type SourceSpec interface {
	// Identity changes when the source would be another system, not when budgets or credentials change.
	Identity() string
	// Address says where the system is. It is the Identity, unless the system reports an id of its own.
	Address() string
	// Grants lists the IAM permissions needed to measure, and to peek at, these targets, and for the
	// source's discovery if it has any. Secret references are granted apart from this.
	Grants(targets []TargetSpec) []Grant
	// Traits says what the source can do, given its discover block, which is nil if it has none.
	Traits(discover DiscoverSpec) Traits
}

// TargetSpec says what a processor reads on its source, or which queue is meant.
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
