package config

// PollCost is what one poll of one processor adds to the AWS bill, beyond the pipeline's own work.
type PollCost struct {
	// Parts replaces the assumed number, unless it is 0.
	Parts int
	// Unread says that no data is read from its parts, so that they add nothing to the source's own PollCost.
	Unread bool
	// TableBytes are read from DynamoDB, and LambdaSeconds spent waiting for the source.
	TableBytes, LambdaSeconds float64
	// Charges holds the quantity of each thing that has a line of its own.
	Charges map[Charge]float64
}

// FleetCost is what discovery is assumed to find on a source.
type FleetCost struct {
	// Words say what is assumed.
	Words string
	Kinds []KindCost
}

// KindCost is the cost of each consumer of one kind.
type KindCost struct {
	// Share is that kind's fraction of what is found.
	Share float64
	PollCost
}

// Charge is a line of the bill, with its price in US dollars for one Unit in us-east-1.
type Charge struct {
	Service, Item, Unit string
	Price               float64
}

// CrossZoneTransfer is the charge for what is read from brokers: a cent a GB on each side, for the
// two replies in three that come from another availability zone.
func CrossZoneTransfer(from string) Charge {
	return Charge{Service: "Data transfer", Item: "read from " + from + ", at most", Unit: "GB", Price: 0.02 * 2 / 3}
}

// MetricsRead is the charge for each metric in a call of GetMetricData.
func MetricsRead() Charge {
	return Charge{Service: "CloudWatch", Item: "consumers' metrics read", Unit: "metrics", Price: 0.01 / 1e3}
}
