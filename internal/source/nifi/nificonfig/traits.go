package nificonfig

import "sourcebacklog/internal/config"

// Traits implements config.SourceSpec. There is no peek: NiFi gives a figure, and no messages.
func (*Source) Traits(config.DiscoverSpec) config.Traits {
	return config.Traits{
		PartNoun:     "components",
		Lacks:        []config.Metric{config.MetricIdle},
		CanListItems: isConnection,
		// A processor that is disabled or invalid still exists, but reports no backlog.
		ListingIsProof: true,
	}
}

func isConnection(t config.TargetSpec) bool {
	_, ok := t.(*Queue)
	return ok
}
