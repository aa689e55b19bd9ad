package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// oracle holds each receiver to the world's record. It knows the service only by the requests that receivers get:
// it reads nothing that is stored, and uses none of the product's code. Its rules are those of docs/alarms.md.
//
//   - Nothing false: claims_test.go.
//   - No end without proof: ends_test.go.
//   - Nothing lost, and nothing left open: owed_test.go.
type oracle struct {
	t    testing.TB
	past history

	mu sync.Mutex
	// inboxes is by host.
	inboxes map[string]*inbox
	// counts says how often each check has had something to check.
	counts map[string]int
}

func newOracle(t testing.TB) *oracle {
	o := &oracle{t: t, inboxes: map[string]*inbox{}, counts: map[string]int{}}
	for _, d := range destinations() {
		o.inboxes[d.host] = &inbox{
			oracle: o, destination: d, open: map[string]*openAlert{}, senders: map[string]*invocation{}, enders: map[string]*invocation{},
			owed: map[string]string{}, failedAt: -1, refusedAt: map[string]int{},
		}
	}
	return o
}

// inbox is what one destination has been told.
type inbox struct {
	*oracle
	destination
	// open is by key.
	open map[string]*openAlert
	// senders holds the step that sent each notice, and enders the one that last ended each key.
	senders, enders map[string]*invocation
	// owed words, by consumer, trouble that was due while the destination took no messages.
	owed map[string]string
	// failedAt is the last moment at which it failed a request, and refusedAt the last at which it refused one about each consumer.
	failedAt  int
	refusedAt map[string]int
	// forgottenAt is the last moment at which the service was entitled to forget what it had been told.
	forgottenAt int
}

// openAlert is one that a destination takes to be open.
type openAlert struct {
	// opening is the notice that opened it, and told the first moment at which that can have been decided.
	opening notice
	told    int
	// claims is by consumer. Only PagerDuty's grouped alerts have more than one.
	claims map[string][]claim
	// orphaned says that the store was lost while it was open.
	orphaned bool
}

func (in *inbox) errorf(format string, args ...any) {
	in.t.Helper()
	in.t.Errorf("%s (moment %d), %s: %s", time.Now().Format(time.TimeOnly), in.past.last(), in.host, fmt.Sprintf(format, args...))
}

func (in *inbox) receive(n notice, sender *invocation) {
	trace(in.t, "%s gets %+v", in.host, n)
	in.counts[in.kind+" "+n.state]++
	key := in.keyOf(n)
	isRepeat := in.noteSender(n, sender)
	if n.state != inTrouble {
		in.receiveEnd(n, key, isRepeat, sender)
		return
	}
	a := in.open[key]
	if isRepeat && a != nil && !a.orphaned && in.kind == alertmanager {
		return
	}
	if a == nil || a.orphaned {
		a = &openAlert{opening: n, told: in.past.last(), claims: map[string][]claim{}}
	}
	delete(in.open, key)
	in.open[n.key] = a
	if n.kind != onComponent {
		in.checkServiceTrouble(n, a)
		return
	}
	consumer, claims := consumerOf(n.name), in.claimsOf(n)
	if !isRepeat {
		in.checkIsNews(n, a, claims)
	}
	a.claims[consumer] = append(a.claims[consumer], claims...)
	for _, c := range claims {
		a.told = min(a.told, c.since)
	}
	delete(in.owed, consumer)
}

// timesOf returns the real times at which a notice may have been decided.
// If it does not say, that is any since the receiver was last up to date.
func (in *inbox) timesOf(n notice) (times []time.Time) {
	h := in.past
	if !n.at.IsZero() {
		times = h.realTimes(n.at)
	}
	if !n.at.IsZero() && !n.grouped {
		return times
	}
	// Only what is about a vanished consumer is held back from a receiver that takes it.
	anyGone := func(m *moment) bool {
		return slices.ContainsFunc(consumers(), func(c string) bool { return m.groupOf(c).gone && m.setup().discovers(c) })
	}
	for i := h.last(); i >= 0; i-- {
		times = append(times, h.end(i).Add(-time.Millisecond))
		mayHoldBack := h.any(h.index(h[i].at.Add(-2*vanishedHold)), i, anyGone)
		if h.steady(i-1, 1, in.takesAll) && !mayHoldBack || h.steady(i+polls(vanishedHold), polls(vanishedHold)+1, in.takesAll) {
			break
		}
	}
	return times
}

// keyOf finds the alert that a notice continues. A webhook follows an id by formerId, which is the one that it opened with.
func (in *inbox) keyOf(n notice) string {
	if in.kind != webhook || n.kind != onComponent {
		return n.key
	}
	if a := in.open[n.key]; a != nil && !a.orphaned {
		return n.key
	}
	for key, a := range in.open {
		openedAs := []string{a.opening.key, a.opening.formerKey}
		if !a.orphaned && (slices.Contains(openedAs, n.key) || n.formerKey != "" && slices.Contains(openedAs, n.formerKey)) {
			return key
		}
	}
	return n.key
}

// noteSender reports whether a notice has come before. It may come again only if its delivery could not be recorded.
func (in *inbox) noteSender(n notice, sender *invocation) (isRepeat bool) {
	if n.at.IsZero() {
		return false
	}
	id := fmt.Sprint(n.state, n.key, n.name, n.at, n.findings)
	if in.kind != alertmanager { // which is sent all that is open, each minute
		id += n.headline
	}
	earlier, isRepeat := in.senders[id]
	in.senders[id] = sender
	// A sweep that cannot write says so, without knowing whether another just has.
	if isRepeat && in.kind != alertmanager && n.kind != onStore && len(in.past.realTimes(n.at)) == 1 {
		when := time.Now().Format(time.TimeOnly)
		in.t.Cleanup(func() { // by then it is known how the earlier step ended
			if earlier == nil || !earlier.failed {
				in.t.Errorf("%s, %s: was sent %q again, and no write had failed", when, in.host, n.headline)
			}
		})
	}
	return isRepeat
}

func (in *inbox) receiveEnd(n notice, key string, isRepeat bool, sender *invocation) {
	a, lastEnder := in.open[key], in.enders[key]
	delete(in.open, key)
	// An end with no time cannot be told from the last one, sent again ahead of the trouble that followed it.
	mayBeRepeat := isRepeat || n.at.IsZero() && lastEnder != nil && lastEnder.failed
	in.enders[key] = sender
	if a != nil && !a.orphaned && !mayBeRepeat {
		in.checkEnd(n, a)
	}
}

// excuseLostStore is all that a lost store excuses. The service no longer knows what it has sent, or had yet to send, so:
//
//   - an alert that was open may never be ended, unless its trouble is told again under the same key;
//   - trouble that is still there is told again, and each wait for it starts again;
//   - what was waiting for a receiver that was down is never sent;
//   - silences are gone, and a discovered consumer that had vanished is forgotten.
//
// It excuses no false message, and no end without proof. Nor does an alert from before count as having been told.
func (o *oracle) excuseLostStore() {
	for _, in := range o.inboxes {
		for _, a := range in.open {
			a.orphaned = true
		}
		clear(in.owed)
	}
}

// hostOf returns the host of the receiver with that name.
func hostOf(receiver string) string {
	host, _, _ := strings.Cut(receiver, "-")
	return host
}
