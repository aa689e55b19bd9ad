package awsconfig

import (
	"strings"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/awsapi/accountconfig"
	"sourcebacklog/internal/source/kinesis/kinesisconfig"
	"sourcebacklog/internal/source/sqs/sqsconfig"
)

// PollCost is the most that a declared consumer costs, but for the three metrics that are read of a function while it is behind.
func (t *Target) PollCost(shards int) config.PollCost {
	switch {
	case t.Queue != "":
		return t.AsQueue().PollCost()
	case t.LambdaFunction != "":
		return accountconfig.OnePart(0, 2)
	}
	cost := t.AsKinesis().PollCost(shards)
	cost.LambdaSeconds = 0.1 // ten streams are described a second, and then all are read at once
	return cost
}

// PollCost is the most that a poll reads from Kinesis, and the time that those paced reads take.
func (s *Source) PollCost(shards int) config.PollCost {
	if shards == 0 {
		return config.PollCost{}
	}
	cost := (&kinesisconfig.Source{ReadBudget: min(s.ReadBudget/config.Size(shards), kinesisconfig.DefaultReadBudget)}).PollCost(shards)
	cost.LambdaSeconds = 2
	return cost
}

// fleetCost says what discovery is assumed to find.
func (d *Discover) fleetCost(shards int, rules *backlog.Rules) (fleet config.FleetCost) {
	table := (&Target{CheckpointTable: "any"}).PollCost(shards)
	table.TableBytes *= 1 + d.Listings(rules)
	var words []string
	var total float64
	for _, kind := range []struct {
		name, words string
		config.KindCost
	}{
		{KindSQS, "5 queues (a tenth hold messages)", config.KindCost{Share: 5, PollCost: sqsconfig.AverageCost(&d.Discover, rules)}},
		{KindLambda, "1 busy function on a stream", config.KindCost{Share: 1, PollCost: accountconfig.OnePart(0, accountconfig.HealthyReads(rules))}},
		{KindKCL, "1 checkpoint table", config.KindCost{Share: 1, PollCost: table}},
	} {
		if d.Has(kind.name) {
			fleet.Kinds, words, total = append(fleet.Kinds, kind.KindCost), append(words, kind.words), total+kind.Share
		}
	}
	for i := range fleet.Kinds {
		fleet.Kinds[i].Share /= total
	}
	fleet.Words = "the mix is " + strings.Join(words, " to ")
	return fleet
}
