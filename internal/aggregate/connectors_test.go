package aggregate_test

import (
	"testing"

	"sourcebacklog/test/support/harness"
)

const pipe = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"]}}
processors: [{id: a, source: main, group: a}]
connectors: [{id: pipe, processors: [a], labels: {team: pipe}}]
notify: [{type: pagerduty, name: owner, routingKey: "env:KEY", match: {labels: {team: pipe}}}]
`

func TestAConnectorsOwnerIsPagedOnceForItsProcessorsStall(t *testing.T) {
	harness.Run(t, pipe, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("a", 5)
		r.Poll(12)
		r.Cluster.Groups["a"][0].Commit = 5
		r.Poll(1)
		expectAt(t, r, "owner", "a is STALLED", "a is out of trouble")
		expectMessages(t, r, "a is STALLED", "a is out of trouble")

		r.Do("PUT", "/connectors/pipe/mute", `{"until":"2000-01-02T00:00:00Z"}`)
		r.Cluster.Groups["a"][0].End = 9
		r.Poll(12)
		expectAt(t, r, "owner")
		expectMessages(t, r, "a is STALLED")
	})
}

func TestAThresholdOnBothAProcessorAndItsConnectorIsOneAlertForEachReceiver(t *testing.T) {
	harness.Run(t, pipe+"rules: [{alarm: {records: 1}}]", func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("a", 5)
		r.Poll(3)
		r.Cluster.Groups["a"][0].Commit = 5
		r.Poll(1)
		expectMessages(t, r, "a is past its alarm threshold", "a is out of trouble")
		expectAt(t, r, "owner", "pipe is past its alarm threshold", "pipe is out of trouble")
	})
}
