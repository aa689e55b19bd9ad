package kafkacases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/wire"
	"sourcebacklog/test/support/servers"
)

// drill is a producer and a group of real consumers, watched by the whole pipeline.
// They all move a minute at a time on the service's clock, so the outcome does not depend on the machine's speed.
type drill struct {
	*Service
	l *Fixture
	// input is the records a minute for each partition.
	input   []int
	workers []*worker
	// poisoned partitions are fetched, and never processed.
	poisoned map[int32]bool
	// eachMinute, unless nil, runs before each poll.
	eachMinute func()
	// last is what the last poll gave, and course a line for each.
	last   wire.Summary
	course []string
}

const (
	// usualInput is a partition's records a minute.
	usualInput = 120
	// commitDelay is how far behind a consumer that keeps pace is.
	commitDelay = 2 * time.Second
	// patience is the most polls that a drill waits.
	patience = 15
)

// newDrill creates the topic, with those settings. Its service has the default stallAfter.
func newDrill(l *Fixture, partitions int, settings ...string) *drill {
	l.CreateTopic(l.Name, int32(partitions), settings...)
	return &drill{
		Service: l.Serve("stallAfter: 10m"), l: l, input: slices.Repeat([]int{usualInput}, partitions), poisoned: map[int32]bool{},
	}
}

// healthyDrill has kept pace for long enough to have a usual rate.
func healthyDrill(l *Fixture, partitions, members int, settings ...string) *drill {
	d := newDrill(l, partitions, settings...)
	d.start(members)
	d.keepPace()
	return d
}

func (d *drill) keepPace() {
	d.T.Helper()
	d.minute()
	for range 7 {
		d.minute()
		d.require(d.last.Status == backlog.KeepingPace && d.last.Diagnosis == nil, "a healthy group is KEEPING_PACE from its second poll")
	}
	d.WantMessages()
}

// start starts the group's members, which must have none, and lists them in the order of their partitions.
func (d *drill) start(members int) {
	d.T.Helper()
	for range members {
		d.workers = append(d.workers, d.l.newWorker())
	}
	servers.Eventually(d.T, Timeout, "the assignment", d.readAssignment)
	slices.SortFunc(d.workers, func(a, b *worker) int { return int(a.partitions[0] - b.partitions[0]) })
}

func (d *drill) readAssignment() error {
	groups, err := d.l.Admin.DescribeGroups(d.T.Context(), d.l.Name)
	if err != nil {
		return err
	}
	group := groups[d.l.Name]
	if group.State != "Stable" || len(group.Members) != len(d.workers) {
		return fmt.Errorf("the group is %s, with %d members", group.State, len(group.Members))
	}
	for _, w := range d.workers {
		id, _ := w.GroupMetadata()
		i := slices.IndexFunc(group.Members, func(m kadm.DescribedGroupMember) bool { return m.MemberID == id })
		if i < 0 {
			return errors.New("a member does not know its id yet")
		}
		assigned, ok := group.Members[i].Assigned.AsConsumer()
		if !ok || len(assigned.Topics) == 0 {
			return errors.New("a member has no partition")
		}
		w.partitions = slices.Sorted(slices.Values(assigned.Topics[0].Partitions))
	}
	return nil
}

// stop has every member leave.
func (d *drill) stop() {
	d.T.Helper()
	for _, w := range d.workers {
		w.Close()
	}
	d.workers = nil
	d.l.AwaitMembers(0)
}

// restart replaces the members, and keeps their pace.
func (d *drill) restart() {
	d.T.Helper()
	members, pace := len(d.workers), d.workers[0].pace
	d.stop()
	d.start(members)
	d.setPace(pace)
}

func (d *drill) setPace(perMinute int) {
	for _, w := range d.workers {
		w.pace = perMinute
	}
}

// write spreads a minute's input over the minute that starts then.
func (d *drill) write(from time.Time) {
	d.T.Helper()
	var records []*kgo.Record
	for partition, n := range d.input {
		for i, r := range d.l.Records(int32(partition), n, 10) {
			r.Timestamp = from.Add(time.Minute * time.Duration(i) / time.Duration(n))
			records = append(records, r)
		}
	}
	d.l.Send(d.l.Client, records...)
}

// work has each member do its minute's work.
func (d *drill) work() {
	d.T.Helper()
	ctx, cancel := context.WithTimeout(d.T.Context(), Timeout)
	defer cancel()
	listed, err := d.l.Admin.ListCommittedOffsets(ctx, d.l.Name)
	d.l.Must(errors.Join(err, listed.Error()))
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
	until := d.Now.Add(time.Minute - commitDelay)
	for _, w := range d.workers {
		if w.pace > 0 {
			d.l.Must(w.fetchTo(ctx, ends))
			d.l.Must(w.process(ctx, func(r *kgo.Record) bool { return !d.poisoned[r.Partition] && r.Timestamp.Before(until) }))
		}
	}
}

// minute produces, consumes and polls.
func (d *drill) minute() {
	d.T.Helper()
	d.write(d.Now)
	d.work()
	if d.eachMinute != nil {
		d.eachMinute()
	}
	d.last = d.Poll(1)
	d.course = append(d.course, fmt.Sprintf("%2d %s %s waiting, %+v %+v %q",
		len(d.course)+1, d.last.Status, d.last.ItemCount, d.last.Diagnosis, d.last.Findings, d.last.Notes))
}

// holderOf names the member that holds a partition, and fails the test unless each member has a name of its own on the one host.
func (d *drill) holderOf(partition int) string {
	d.T.Helper()
	parts, names := d.Parts(), map[string]bool{}
	var holder string
	for _, p := range parts {
		d.require(p.Host == "127.0.0.1", "the members share a host")
		if names[p.Member] = true; p.ID == fmt.Sprint(d.l.Name, "/", partition) {
			holder = p.Member + " on " + p.Host
		}
	}
	d.require(len(names) == len(d.workers), fmt.Sprint("the members are told apart in ", names))
	return holder
}

func (d *drill) require(holds bool, expectation string) {
	d.T.Helper()
	if !holds {
		d.T.Fatalf("want that %s. The polls gave:\n%s", expectation, strings.Join(d.course, "\n"))
	}
}

// until goes on until something holds.
func (d *drill) until(expectation string, holds func() bool) {
	d.T.Helper()
	for polls := 0; !holds(); polls++ {
		d.require(polls < patience, expectation)
		d.minute()
	}
}

// awaitDiagnosis fails the test unless the first diagnosis is this one, with those words in its text or advice.
func (d *drill) awaitDiagnosis(code backlog.Code, words ...string) {
	d.T.Helper()
	d.until("there is a diagnosis", func() bool { return d.last.Diagnosis != nil })
	d.require(d.last.Diagnosis.Code == code, "the diagnosis is "+string(code))
	d.require(!d.last.Status.Green(), "a consumer with a diagnosis is not green")
	d.l.WantText(d.last.Diagnosis.Text+". "+d.last.Diagnosis.Advice, words...)
}

// awaitAlert fails the test unless trouble is told, with the diagnosis that it has now.
func (d *drill) awaitAlert() {
	d.T.Helper()
	code := d.last.Diagnosis.Code
	d.until("trouble is told", func() bool {
		d.require(d.last.Diagnosis != nil && d.last.Diagnosis.Code == code, "the diagnosis stays "+string(code))
		for _, m := range d.Recorder.TakeMessages() {
			if m.State == "TROUBLE" {
				return true
			}
		}
		return false
	})
}
