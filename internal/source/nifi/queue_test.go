package nifi_test

import (
	"fmt"
	"strings"
	"testing"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/wire"
	fake "sourcebacklog/test/support/fake/nifi"
	"sourcebacklog/test/support/harness"
)

func queuePipeline(t *testing.T, cluster *fake.Cluster, queue *fake.Queue) *pipeline {
	return newPipeline(t, "", "connectors: [{id: c, includeQueues: true, queues: [{id: q, source: flow, connection: c1}]}]", func(m *fake.Model) {
		m.Cluster, m.Queues["c1"] = cluster, queue
	})
}

// files makes FlowFiles on one node, each with an id of its own.
type files struct{ made int }

func (f *files) on(node, n int) (made []fake.FlowFile) {
	for range n {
		f.made++
		made = append(made, fake.FlowFile{UUID: fmt.Sprint("f", f.made), Size: 1, On: node})
	}
	return made
}

func TestAClusterIsPolledWithGETsOnlyAndListedOnRequest(t *testing.T) {
	cluster, f := &fake.Cluster{Nodes: 3, Failing: true}, &files{}
	p := queuePipeline(t, cluster, &fake.Queue{FlowFiles: append(f.on(0, 2), f.on(2, 3)...)})
	if got := figure(p.poll("c", 3)); got != "BEHIND EXACT 5 ~5" {
		t.Error(got)
	}
	if polled := harness.Call[wire.Queues](p.Harness, 200, "GET", "/connectors/c/queues", "").Queues[0]; polled.Listed || !polled.Listable {
		t.Errorf("got %+v", polled)
	}
	p.Update(func(m *fake.Model) {
		if cluster.Reconnects > 0 {
			t.Errorf("a node was made to reconnect by %q", m.Requests)
		}
	})
	if listed := harness.Call[wire.Queue](p.Harness, 200, "POST", "/connectors/c/queues/q/listing", ""); len(listed.Items) != 5 || listed.Size != size(5, 5) {
		t.Errorf("got %+v", listed)
	}
	p.Update(func(m *fake.Model) {
		if cluster.Reconnects != 2 || len(m.Listings) > 0 {
			t.Errorf("want one POST and one DELETE, got %q", m.Requests)
		}
		cluster.Disconnected = []int{2}
	})
	if listed := harness.Call[wire.Queue](p.Harness, 200, "POST", "/connectors/c/queues/q/listing", ""); listed.Size.Known() || listed.Estimate != size(2, 2) {
		t.Errorf("with a node away, got %+v", listed)
	}
}

func TestAListingThatCannotBeMadeSaysWhy(t *testing.T) {
	p := newPipeline(t, "", "connectors: [{id: c, queues: [{id: q, source: flow, connection: c1}, {id: own, pushed: true}]}]", func(m *fake.Model) {
		m.Denied = "listing"
	})
	for queue, want := range map[string]string{"q": "502 view the data", "own": "409 cannot be listed on request", "none": "404 has no queue"} {
		reply := p.Do("POST", "/connectors/c/queues/"+queue+"/listing", "")
		if status, text, _ := strings.Cut(want, " "); fmt.Sprint(reply.Code) != status || !strings.Contains(reply.Body.String(), text) {
			t.Errorf("%s: got %d %s", queue, reply.Code, reply.Body)
		}
	}
}

func TestADisconnectedNodeNeverMakesAnEmptyQueue(t *testing.T) {
	cluster, f := &fake.Cluster{Nodes: 3}, &files{}
	queue := &fake.Queue{FlowFiles: f.on(2, 50_000)}
	p := queuePipeline(t, cluster, queue)
	for _, step := range []struct {
		away         []int
		arrive       int
		want, remark string
	}{
		{nil, 0, "BEHIND EXACT 50000 ~50000", ""},
		{[]int{2}, 0, "UNKNOWN AT_LEAST 0 ~0", "only 2 of NiFi's 3 nodes"},
		{[]int{2}, 4, "BEHIND AT_LEAST 4 ~4", "only 2 of NiFi's 3 nodes"},
		{[]int{0}, 0, "is not connected to its cluster", ""},
		{nil, 0, "BEHIND EXACT 50004 ~50004", ""},
	} {
		s := p.poll("c", 1, func(*fake.Model) {
			cluster.Disconnected, queue.FlowFiles = step.away, append(queue.FlowFiles, f.on(1, step.arrive)...)
		})
		note := harness.Call[wire.Queues](p.Harness, 200, "GET", "/connectors/c/queues", "").Queues[0].Note
		if !strings.Contains(figure(s), step.want) || !strings.Contains(note, step.remark) || !strings.Contains(fmt.Sprint(s.Notes), step.remark) || s.LostTotal.OrZero() > 0 {
			t.Errorf("with nodes %v away: got %s, noting %q and %q", step.away, figure(s), note, s.Notes)
		}
	}
}

func TestAQueueStallsWhenNothingTakesFromIt(t *testing.T) {
	f := &files{}
	flowing := func(q *fake.Queue) {
		q.FlowFiles, q.Taken = append(q.FlowFiles[10:], f.on(0, 10)...), map[int]int{0: 50}
	}
	for name, c := range map[string]struct {
		cluster *fake.Cluster
		minute  func(*fake.Queue)
		want    backlog.Status
	}{
		"before a stopped processor":               {nil, func(*fake.Queue) {}, backlog.Stalled},
		"before a stopped processor, in a cluster": {&fake.Cluster{Nodes: 2}, func(*fake.Queue) {}, backlog.Stalled},
		"with the newest first":                    {nil, func(q *fake.Queue) { q.FlowFiles = append(f.on(0, 150), q.FlowFiles...) }, backlog.Stalled},
		"with its head passed over": {nil, func(q *fake.Queue) {
			q.FlowFiles, q.Taken = append(q.FlowFiles[:1], f.on(0, 256)...), map[int]int{0: 256}
		}, backlog.Stalled},
		"on one node of two": {&fake.Cluster{Nodes: 2}, func(q *fake.Queue) {
			flowing(q)
			q.FlowFiles[0].On = 1
		}, backlog.Stalled},
		"flowing":               {nil, flowing, backlog.KeepingPace},
		"flowing, in a cluster": {&fake.Cluster{Nodes: 2}, flowing, backlog.KeepingPace},
	} {
		t.Run(name, func(t *testing.T) {
			queue := &fake.Queue{FlowFiles: f.on(0, 257)}
			if s := queuePipeline(t, c.cluster, queue).poll("c", 12, func(*fake.Model) { c.minute(queue) }); s.Status != c.want {
				t.Errorf("got %s", figure(s))
			}
		})
	}
}

func TestTheAgeOfAQueueThatIsNotWhollyListedSaysSo(t *testing.T) {
	newestFirst := (&files{}).on(0, 300)
	for i := range newestFirst {
		newestFirst[i].QueuedDuration = 1000
	}
	newestFirst[299].QueuedDuration = 24_000
	for _, c := range []struct {
		cluster *fake.Cluster
		files   []fake.FlowFile
		want    string
	}{
		{nil, newestFirst, "1 AT_LEAST"},
		{nil, newestFirst[200:], "24 EXACT"},
		{&fake.Cluster{Nodes: 1}, newestFirst, "30 ESTIMATE"}, // 300 of the 3,000 that pass in five minutes
	} {
		s := queuePipeline(t, c.cluster, &fake.Queue{FlowFiles: c.files, Taken: map[int]int{0: 3000}}).poll("c", 1)
		if got := fmt.Sprint(s.AgeSeconds, " ", s.AgePrecision); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestFlowFilesThatExpireAreLostAndThoseTakenAreNot(t *testing.T) {
	for name, c := range map[string]struct {
		before, after map[int]int
		want          backlog.Status
		lost          int64
	}{
		"expired":                {nil, nil, backlog.LosingData, 7},
		"taken":                  {nil, map[int]int{0: 7}, backlog.CaughtUp, 0},
		"taken before a restart": {map[int]int{0: 3}, nil, backlog.CaughtUp, 0},
	} {
		queue := &fake.Queue{FlowFiles: (&files{}).on(0, 7), Taken: c.before}
		p := queuePipeline(t, nil, queue)
		p.poll("c", 2)
		s := p.poll("c", 2, func(*fake.Model) { queue.FlowFiles, queue.Taken = nil, c.after })
		if s.Status != c.want || s.LostToRetention.OrZero() != c.lost {
			t.Errorf("%s: got %s, with %s lost", name, figure(s), s.LostToRetention)
		}
	}
}
