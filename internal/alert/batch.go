package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sourcebacklog/internal/config"
)

const (
	// SendTimeout is how long a batch may take to send.
	SendTimeout = 20 * time.Second
	// claimFor leaves time to record the outcome, and ends before the next sweep on AWS in case the sender has died.
	claimFor = SendTimeout + 15*time.Second
	// maxPause bounds how long a receiver can ask to be left alone.
	maxPause = 10 * time.Minute
)

// Batch is what one sweep is to send one receiver, in order. While the log holds its claim, no other sweep sends any.
type Batch struct {
	Receiver *config.Receiver
	// Removed says that the receiver has left the config, so that these close its alerts.
	Removed  bool
	Messages []Message
	madeAt   time.Time
}

// Outcome is how a batch went.
type Outcome struct {
	// Delivered and Failed hold the messages that were tried.
	Delivered, Failed []Message
	// Failures counts the requests that failed, and Refusals those of them in which the receiver blamed the message.
	Failures, Refusals int64
	// Err is the first failure.
	Err error
	// NotBefore, if set, is when the receiver has asked to be tried again.
	NotBefore time.Time
}

// receipt is what a message's delivery changes in one alert.
type receipt struct {
	alert    string
	subjects [2]Subject
	revision int
	vanished bool
}

// Follows reports whether m says more of something that an earlier message told of, and so must not overtake it.
func (m *Message) Follows(earlier *Message) bool {
	subjects := make(map[Subject]bool, len(earlier.receipts))
	for _, r := range earlier.receipts {
		subjects[r.subjects[0]], subjects[r.subjects[1]] = true, true
	}
	return slices.ContainsFunc(m.receipts, func(r receipt) bool { return subjects[r.subjects[0]] || subjects[r.subjects[1]] })
}

func (e *evaluation) claimBatches() {
	for _, to := range e.audiences[1:] {
		e.claimBatch(to.Receiver)
	}
	for _, key := range slices.Sorted(maps.Keys(e.log.Receivers)) {
		if state := e.log.Receivers[key]; !state.RemovedAt.IsZero() {
			e.claimBatch(state.Destination.Receiver(state.Name, key))
		}
	}
}

func (e *evaluation) claimBatch(r *config.Receiver) {
	state := e.log.Receivers[r.Key]
	if e.Early && state.isDown() {
		return
	}
	wait := state.BusyUntil.Sub(e.Now)
	clockWentBack := wait > maxPause+claimFor
	if wait > 0 && !clockWentBack {
		e.result.Deferred = e.result.Deferred || wait <= claimFor && e.pendingFor(r) != nil
		return
	}
	if messages := e.messagesFor(r); messages != nil {
		state.BusyUntil = e.Now.Add(claimFor)
		batch := &Batch{Receiver: r, Removed: !state.RemovedAt.IsZero(), Messages: messages, madeAt: e.Now}
		e.result.Batches = append(e.result.Batches, batch)
	} else {
		state.FailingSince, state.Error, state.Refusing = noTime, "", false
	}
	e.log.Receivers[r.Key] = state
}

// Record notes how a batch went, and ends its claim. Recording it again changes nothing.
func (l *NotificationLog) Record(b *Batch, o Outcome) {
	failed := receiptsOf(o.Failed)
	for _, incident := range l.Incidents {
		for _, a := range incident.Alerts {
			if _, ok := failed[a.ID]; ok {
				a.FailedAt = b.madeAt
			}
		}
	}
	l.recordDelivered(b.Receiver, o.Delivered, b.madeAt)
	l.prune(b.madeAt)
	state, ok := l.Receivers[b.Receiver.Key]
	if ok && state.BusyUntil.Equal(b.madeAt.Add(claimFor)) {
		l.Receivers[b.Receiver.Key] = state.after(o, b.madeAt)
	}
}

func (r ReceiverState) after(o Outcome, madeAt time.Time) ReceiverState {
	r.BusyUntil, r.Failures = o.NotBefore, r.Failures+o.Failures
	if limit := madeAt.Add(maxPause); r.BusyUntil.After(limit) {
		r.BusyUntil = limit
	}
	switch gotThrough := len(o.Delivered) > 0; {
	case gotThrough && o.Refusals == 0:
		r.FailingSince, r.Error, r.Refusing = noTime, "", false
	case o.Err != nil:
		r.FailingSince, r.FailedAt = cmp.Or(r.FailingSince, madeAt), madeAt
		r.Error, r.Refusing = oneLine(o.Err.Error()), gotThrough || o.Refusals == o.Failures
	}
	for _, delivered := range receiptsOf(o.Delivered) {
		if delivered.vanished {
			r.VanishedAt = madeAt
		}
	}
	return r
}

// receiptsOf returns the last receipt for each alert, by its id.
func receiptsOf(messages []Message) map[string]receipt {
	receipts := map[string]receipt{}
	for _, m := range messages {
		for _, r := range m.receipts {
			receipts[r.alert] = r
		}
	}
	return receipts
}

// recordDelivered also drops what a delivery has overtaken: a message that was refused must not arrive after a later one.
func (l *NotificationLog) recordDelivered(to *config.Receiver, messages []Message, at time.Time) {
	type thread struct {
		Subject
		lane string
	}
	receipts, overtaken := receiptsOf(messages), map[thread]bool{}
	for _, incident := range slices.Backward(l.Incidents) {
		for _, a := range slices.Backward(incident.Alerts) {
			own := thread{incident.Subject, string(a.Lane)}
			r, delivered := receipts[a.ID]
			switch {
			case delivered && r.revision > a.Delivered:
				a.markDelivered(to, r.revision, at)
				overtaken[own] = true
				if to.Key != LogKey {
					incident.addDelivery(Delivery{to.Name, at})
				}
			case a.Receiver == to.Key && overtaken[own] && a.End != nil:
				a.Delivered = a.Revision
			}
		}
	}
}

func (a *Alert) markDelivered(to *config.Receiver, revision int, at time.Time) {
	a.Delivered, a.SentAt, a.FailedAt = revision, at, noTime
	traits := to.Traits()
	if traits.ResendEvery == 0 && !a.isPending(a.Trouble) {
		a.Trouble = nil
	}
	if a.End != nil && !a.isWaiting() && traits.ResendEndsFor > 0 {
		a.ResendEndUntil = cmp.Or(a.ResendEndUntil, at.Add(traits.ResendEndsFor))
	}
}

func (i *Incident) addDelivery(d Delivery) {
	if !slices.ContainsFunc(i.Deliveries, func(known Delivery) bool { return known.Receiver == d.Receiver }) {
		i.Deliveries = append(i.Deliveries, d)
	}
}
