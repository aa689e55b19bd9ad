package s3config

import "sourcebacklog/internal/config"

// Traits implements config.SourceSpec.
func (*Source) Traits(config.DiscoverSpec) config.Traits {
	return config.Traits{
		PartNoun:     "prefixes",
		CanPeek:      config.Always,
		SeesArrivals: func(t config.TargetSpec) bool { return t.(*Target).Position != Drain },
		Reference:    config.Reference{Key: "nifi.source", SourceType: "nifi"},
		ConsumerCost: pollCost,
	}
}
