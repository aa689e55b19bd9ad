package pulsar

import (
	"slices"
	"strings"
	"testing"

	"sourcebacklog/internal/config"
	"sourcebacklog/test/support/sourcetest"
)

func TestDiscoveryListsDurableSubscriptionsOncePerTopic(t *testing.T) {
	r := newFixture(t)
	r.Create("wide", 3, "a", "b", "__compaction")
	r.Create("lone-partition-0", 0, "s")
	r.Create("__change_events", 0, "s")
	r.edit("stats", func(reply object) { reply["subscriptions"].(object)["reader-1"] = object{"isDurable": false} })
	names, err := sourcetest.Listed(t, r.open())
	if want := []string{"lone-partition-0/s", "t/s", "wide/a", "wide/b"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %q and %v, want %q", names, err, want)
	}
	if costly := slices.Concat(r.sent("subscriptionBacklogSize=true"), r.sent("getEarliestTimeInBacklog=true")); len(costly) > 0 {
		t.Errorf("sent %q", costly)
	}
}

func TestDiscoveryAsksOnlyAboutTopicsThatItCouldTake(t *testing.T) {
	r := newFixture(t)
	r.Create("other", 0, "s")
	s := r.open()
	s.discover.Topics, _ = config.NewPattern("t")
	if names, err := sourcetest.Listed(t, s); err != nil || !slices.Equal(names, []string{"t/s"}) || len(r.sent("other")) > 0 {
		t.Errorf("got %q and %v, after %q", names, err, r.sent(""))
	}
}

func TestAnIncompleteListingIsAnErrorWithWhatWasFound(t *testing.T) {
	for cause, breakIt := range map[string]func(*fixture){
		"HTTP 503":                func(r *fixture) { r.answer("partitioned-stats", 503, "") },
		"left this partition out": func(r *fixture) { r.answer("partitioned-stats", 200, `{"partitions":{}}`) },
	} {
		r := newFixture(t)
		r.Create("wide", 2, "s")
		breakIt(r)
		names, err := sourcetest.Listed(t, r.open())
		if err == nil || !strings.Contains(err.Error(), cause) || !slices.Equal(names, []string{"t/s"}) {
			t.Errorf("%s: got %q and %v", cause, names, err)
		}
	}
}
