package nificonfig

import (
	"strings"

	"sourcebacklog/internal/config"
)

// connectorPrefix starts the name under which discovery lists a connector. A processor's name is its id.
const connectorPrefix = "connector-"

// Target is a processor or a connector in NiFi that reports its own backlog.
type Target struct {
	Processor string `yaml:"processor" doc:"The id of a processor in NiFi that reports its backlog."`
	Connector string `yaml:"connector" doc:"The id of a connector in NiFi that reports its backlog."`
}

// Validate checks the settings.
func (t *Target) Validate(complain config.Complain) {
	switch {
	case (t.Processor == "") == (t.Connector == ""):
		complain("", "needs either `processor` or `connector`, with its id in NiFi")
	case t.Processor != "":
		ValidateID(complain, "processor", t.Processor)
	default:
		ValidateID(complain, "connector", t.Connector)
	}
}

// Identity implements config.TargetSpec. It is also the name under which discovery lists the target.
func (t *Target) Identity() string {
	if t.Connector != "" {
		return connectorPrefix + t.Connector
	}
	return t.Processor
}

// ConsumerName implements config.TargetSpec.
func (t *Target) ConsumerName() string { return t.Identity() }

// Discover selects among the components that report a backlog. They go by their ids, since NiFi's names repeat and change.
type Discover struct {
	Exclude config.Pattern `yaml:"exclude" doc:"Leaves out the components whose id in NiFi matches."`
}

// Matches implements config.DiscoverSpec.
func (d *Discover) Matches(name string) bool {
	id := strings.TrimPrefix(name, connectorPrefix)
	return componentID().MatchString(id) && !d.Exclude.Matches(id)
}

// Target implements config.DiscoverSpec.
func (*Discover) Target(name string) config.TargetSpec {
	if id, ok := strings.CutPrefix(name, connectorPrefix); ok {
		return &Target{Connector: id}
	}
	return &Target{Processor: name}
}

// NameOf implements config.DiscoverSpec.
func (*Discover) NameOf(declared config.TargetSpec) string { return declared.Identity() }
