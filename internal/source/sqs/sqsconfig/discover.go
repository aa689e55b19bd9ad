package sqsconfig

import (
	"fmt"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/awsapi/accountconfig"
)

// QueueFilter holds the keys that choose queues, for this source's discovery and for an account's.
type QueueFilter struct {
	Queues           config.Pattern `yaml:"queues" doc:"A regular expression for the queues to measure. Default: all."`
	DeadLetterQueues config.Pattern `yaml:"deadLetterQueues" doc:"A regular expression for dead-letter queues that no redrive policy names, such as those of SNS and EventBridge."`
}

// Discover selects queues by name and by tag. Its zero value selects all.
type Discover struct {
	QueueFilter            `yaml:",inline"`
	Exclude                config.Pattern `yaml:"exclude" doc:"A regular expression for queues to leave out."`
	accountconfig.Discover `yaml:",inline"`
}

// Matches implements config.DiscoverSpec.
func (d *Discover) Matches(name string) bool {
	return IsQueueName(name) && d.Queues.Selects(name) && !d.Exclude.Matches(name)
}

// Target implements config.DiscoverSpec.
func (*Discover) Target(name string) config.TargetSpec { return &Queue{Queue: name} }

// NameOf implements config.DiscoverSpec.
func (*Discover) NameOf(declared config.TargetSpec) string { return declared.ConsumerName() }

// selection is a hash of the settings that decide what a listing finds.
func (d *Discover) selection(s *Source) string {
	return config.Hash(fmt.Sprint(d.QueueFilter, d.Exclude, d.Tags, s.LabelsFromTags))
}
