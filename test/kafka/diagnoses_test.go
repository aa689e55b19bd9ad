//go:build integration

package kafka_test

import (
	"testing"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/test/support/kafkacases"
	"sourcebacklog/test/support/servers"
)

func TestDiagnosesOnApacheKafka(t *testing.T) {
	broker := servers.Kafka(t)
	cases := append([]kafkacases.Case{{
		Name: "a reset by Kafka's tool is a skip, and its consumer's own commit is not",
		Run:  func(l *kafkacases.Fixture) { resetByTool(l, broker) },
	}}, kafkacases.Diagnoses()...)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.Run(kafkacases.New(t, kafkacases.Cluster{Brokers: []string{broker.Addr}}))
		})
	}
}

// resetByTool jumps too few records for their number to show a skip, so only the commits' leader epochs can.
func resetByTool(l *kafkacases.Fixture, broker *servers.KafkaBroker) {
	const records = 50
	diagnoses := map[string]backlog.Code{"classic": backlog.NoConsumers, "consumer": backlog.NoConsumers, "assign": backlog.StuckAll}
	consumeOnce := func() { servers.Run(l.T, broker.Java("testdata/ConsumeOnce.java", broker.Addr, l.Name)) }
	l.CreateTopic(l.Name, 1)
	l.Produce(0, records)
	s := l.Serve()
	consumeOnce()
	s.PollAll(1)
	consumeOnce()
	s.PollAll(5)
	reset := []string{"--bootstrap-server", broker.Addr, "--reset-offsets", "--to-latest", "--execute", "--topic", l.Name}
	for kind, want := range diagnoses {
		got := s.Summary(s.ID() + "-" + kind)
		if got.Diagnosis == nil || got.Diagnosis.Code != want {
			l.T.Errorf("the empty %s group has the diagnosis %+v, want %s", kind, got.Diagnosis, want)
		}
		if got.SkippedTotal.Known() || got.ItemCount != backlog.Of(records-2) {
			l.T.Errorf("the %s group took two records, and has %s waiting and %s skipped", kind, got.ItemCount, got.SkippedTotal)
		}
		reset = append(reset, "--group", l.Name+"-"+kind)
	}

	servers.Run(l.T, broker.Java(consumerGroupsTool, reset...))
	s.PollAll(2)
	for kind := range diagnoses {
		if got := s.Summary(s.ID() + "-" + kind); got.SkippedTotal != backlog.Of(records-2) {
			l.T.Errorf("the %s group has skipped %s, want %d", kind, got.SkippedTotal, records-2)
		}
	}
}
