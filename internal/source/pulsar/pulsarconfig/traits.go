package pulsarconfig

import "sourcebacklog/internal/config"

// Traits implements config.SourceSpec.
func (s *Source) Traits(config.DiscoverSpec) config.Traits {
	return config.Traits{
		PartNoun:        "partitions",
		HasTransactions: true,
		CanPeek:         config.Always,
		GroupName:       func(t config.TargetSpec) string { return t.(*Target).Subscription },
		TopicOf:         func(t config.TargetSpec, _ string) string { return t.(*Target).localTopic() },
		SharedCost:      s.PollCost,
	}
}
