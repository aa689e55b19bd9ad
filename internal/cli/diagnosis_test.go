package cli

import (
	"strings"
	"testing"
)

func TestWatchGivesRatesAndADiagnosisWhereOneCheckCannot(t *testing.T) {
	t.Parallel()
	c := newCutover(t)
	c.produce(c.writer, 30)
	c.consume(c.member(), 10)
	c.keepProducing()
	config := t.TempDir() + "/backlog.yaml"
	write(t, config, "stallAfter: 4s\nsources: {main: {type: kafka, brokers: %q, discover: true}}", c.cluster.ListenAddrs()[0])
	run(t, "check -c %s g --members", config).expect(t, exitOK, "Members of main.g", "the group is Stable")

	nextLine := background(t, "check -c %s g --watch --interval 1s --members", config)
	for lines := 0; !strings.HasPrefix(nextLine(), "main.g: STUCK_ALL: nothing has been committed"); lines++ {
		if lines == 500 {
			t.Fatal("no round gave the diagnosis")
		}
	}
	for _, want := range []string{"Do: The consumer hangs", "IN/S  OUT/S"} {
		for lines := 0; !strings.Contains(nextLine(), want); lines++ {
			if lines == 3 {
				t.Fatalf("%q does not follow the diagnosis", want)
			}
		}
	}
}

func TestOneCheckSeesThatAGroupHasNoConsumer(t *testing.T) {
	t.Parallel()
	c := newCutover(t)
	c.produce(c.writer, 30)
	member := c.member()
	c.consume(member, 10)
	member.Close()
	run(t, "check kafka://%s", c.cluster.ListenAddrs()[0]).expect(t, exitOK, "kafka.g: NO_CONSUMERS: it has no consumer Do: Start it")
}
