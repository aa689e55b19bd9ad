//go:build integration

package pulsar_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/pulsar"
	"sourcebacklog/internal/source/pulsar/pulsarconfig"
	"sourcebacklog/test/support/servers"
	"sourcebacklog/test/support/sourcetest"
)

func testProgress(t *testing.T, broker *servers.Pulsar) {
	t.Run("acknowledging beyond a stuck message is progress, but not catching up", func(t *testing.T) {
		f := newFixture(t, broker, 0)
		f.consumer.Shared = true
		f.send(servers.PulsarSend{Payloads: payloads("m", 10)})
		broker.Receive(t, f.consumer, 1, false)
		before := f.poll()
		f.consume(9)
		after := f.poll()
		if after.Position == before.Position || after.Done != before.Done || after.Consumer != backlog.Attached || after.Member != "reference" {
			t.Errorf("went from %+v to %+v", before.Reading, after.Reading)
		}
	})
	t.Run("acknowledging inside a batch is progress", func(t *testing.T) {
		f := newFixture(t, broker, 0)
		f.send(servers.PulsarSend{Payloads: payloads("m", 10), Batch: 10})
		f.consume(1)
		before := f.poll()
		f.consume(1)
		after := f.poll()
		if idle := f.poll(); after.Position == before.Position || idle.Position != after.Position {
			t.Errorf("went from %q to %q, and idly to %q", before.Position, after.Position, idle.Position)
		}
	})
	t.Run("a busy consumer reaches an earlier end", func(t *testing.T) {
		f := newFixture(t, broker, 0)
		f.send(servers.PulsarSend{Payloads: payloads("a", 25)})
		before := f.poll()
		f.send(servers.PulsarSend{Payloads: payloads("b", 5)})
		f.consume(25)
		if after := f.poll(); !before.End.Known() || after.Done.OrZero() < before.End.OrZero() || after.records != 5 {
			t.Errorf("went from %+v to %+v", before.Reading, after.Reading)
		}
	})
	t.Run("polling a busy subscription costs its consumer no message", func(t *testing.T) {
		f := newFixture(t, broker, 2)
		f.consumer.Shared = true
		sent, done := payloads("m", 1000), make(chan struct{})
		var received []string
		var clients sync.WaitGroup
		clients.Go(func() {
			for some := range slices.Chunk(sent, 100) {
				f.send(servers.PulsarSend{Payloads: some, Batch: 7})
			}
		})
		clients.Go(func() {
			defer close(done)
			received = broker.Receive(t, f.consumer, len(sent), true)
		})
		defer clients.Wait()
		polls := 0
		for busy := true; busy; polls++ {
			select {
			case <-done:
				busy = false
			case <-time.After(20 * time.Millisecond):
			}
			if g := f.poll(); g.records > int64(len(sent)) || !busy && (g.records > 0 || !g.exact) {
				t.Errorf("got %s (busy: %t)", g, busy)
			}
		}
		t.Logf("%d polls had %d fetch errors", polls, f.env.FetchErrors.Load())
		if !slices.Equal(slices.Sorted(slices.Values(received)), slices.Sorted(slices.Values(sent))) {
			t.Errorf("the consumer received %q", received)
		}
	})
	t.Run("expiry is loss, not progress", func(t *testing.T) {
		f := newFixture(t, broker, 0)
		f.send(servers.PulsarSend{Payloads: payloads("m", 10)})
		before := f.poll()
		ledger, _, _ := strings.Cut(before.Position, ":")
		broker.Admin(t, http.MethodPost, f.path+"/subscription/s/expireMessages", map[string]any{"ledgerId": json.Number(ledger), "entryId": 5})
		after := f.await("the expiry", func(g figure) bool { return g.LostToRetention.OrZero() == 6 })
		if after.Position != before.Position || after.Done != before.Done || after.records != 4 || after.Skipped.Known() {
			t.Errorf("went from %+v to %+v", before.Reading, after.Reading)
		}
		f.consume(1)
		if resumed := f.poll(); resumed.Position == before.Position || resumed.LostToRetention.Known() {
			t.Errorf("got %+v once the consumer was back", resumed.Reading)
		}
	})
	t.Run("eviction under a backlog quota is loss", func(t *testing.T) {
		const namespace = "public/quota"
		broker.Admin(t, http.MethodPut, "namespaces/"+namespace, nil)
		f := newNamedFixture(t, broker, namespace, "t", "s", 0).showType()
		f.send(servers.PulsarSend{Payloads: payloads("m", 100)})
		before := f.poll()
		broker.Admin(t, http.MethodPost, "namespaces/"+namespace+"/backlogQuota", map[string]any{"limitSize": 1000, "policy": "consumer_backlog_eviction"})
		after := f.await("the eviction", func(g figure) bool { return g.exact && g.records < 100 })
		if after.LostToRetention.OrZero() != 100-after.records || after.Position != before.Position {
			t.Errorf("went from %+v to %+v", before.Reading, after.Reading)
		}
	})
	t.Run("clearing the backlog is a skip, and no arrival", func(t *testing.T) {
		f := newFixture(t, broker, 0)
		f.poll()
		f.send(servers.PulsarSend{Payloads: payloads("m", 10)})
		before := f.poll()
		broker.Admin(t, http.MethodPost, f.path+"/subscription/s/skip_all", nil)
		after := f.poll()
		if before.LastArrival.IsZero() || !after.Quiet {
			t.Errorf("the messages arrived at %s, and it was quiet afterwards: %t", before.LastArrival, after.Quiet)
		}
		if after.Skipped != backlog.Of(10) || after.LostToRetention.Known() || after.Position != before.Position {
			t.Errorf("went from %+v to %+v", before.Reading, after.Reading)
		}
	})
	t.Run("a reload is not progress", func(t *testing.T) {
		f := newFixture(t, broker, 0)
		f.send(servers.PulsarSend{Payloads: payloads("m", 10)})
		f.consume(3)
		broker.Leave(t, f.consumer)
		before := f.poll()
		broker.Admin(t, http.MethodPut, f.path+"/unload", nil)
		after := f.poll()
		if after.Position != before.Position || after.Consumer != backlog.Detached || !after.Quiet {
			t.Errorf("went from %+v to %+v", before.Reading, after.Reading)
		}
		f.wantExact(after)
	})
}

func testDiscovery(t *testing.T, broker *servers.Pulsar) {
	const namespace = "public/discovery"
	broker.Admin(t, http.MethodPut, "namespaces/"+namespace, nil)
	newNamedFixture(t, broker, namespace, "plain", "one", 0)
	newNamedFixture(t, broker, namespace, "plain", "team/two", 0)
	f := newNamedFixture(t, broker, namespace, "wide", "three", 2)
	f.send(servers.PulsarSend{Payloads: payloads("m", 2), Txn: t.Name()}) // which makes system topics
	broker.Commit(t, t.Name())

	opened, err := pulsar.Open(t.Context(), &config.Source{Spec: f.spec, Discover: &config.Discover{Spec: &pulsarconfig.Discover{Namespace: namespace}}}, f.env)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	names, err := sourcetest.Listed(t, opened)
	if want := []string{"plain/one", "plain/team/two", "wide/three"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %q and %v, want %q", names, err, want)
	}
}
