package faults

import (
	"fmt"
	"slices"
)

// checkPoll runs after each poll at which the service could work. Each receiver that takes
// messages must then know of all its trouble that is due, and hold no alert whose trouble is disproved.
func (o *oracle) checkPoll() {
	o.past.now().polled = true
	for _, d := range destinations() {
		in := o.inboxes[d.host]
		if o.past.now().setup().entries[d.host].removed {
			clear(in.owed)
		}
		for _, consumer := range consumers() {
			in.spendClaims(consumer)
			for _, t := range troubles() {
				in.checkKnows(consumer, t)
			}
		}
		in.checkKnowsOfOutage()
		if in.takesAll(o.past.now()) {
			in.checkNothingLeftOpen()
			clear(in.enders)
		}
	}
}

func (in *inbox) mustOwn(s setup, consumer string, t trouble) bool {
	return s.selects(in.destination, consumer) && in.wants(t.severity) && (in.topic == "" || in.topic == t.topic)
}

// mayBeSilenced reports whether a silence may hide a trouble now.
func (in *inbox) mayBeSilenced(consumer string, t trouble) bool {
	now := in.past.now()
	return now.silenced(now.setup(), consumer, t, now.at.Add(-now.behind))
}

// canBeTold reports whether a message about a consumer would get through now.
func (in *inbox) canBeTold(consumer string) bool {
	now := in.past.now()
	return now.receiverDown != in.host && !in.wasRefused(consumer)
}

func (in *inbox) wasRefused(consumer string) bool {
	at, ok := in.refusedAt[consumer]
	return ok && at == in.past.last()
}

func (in *inbox) checkKnows(consumer string, t trouble) {
	h := in.past
	if !in.mustOwn(h.now().setup(), consumer, t) || !h.isDue(h.last(), consumer, t) || in.mayBeSilenced(consumer, t) {
		return
	}
	in.counts["due "+t.kind]++
	switch {
	case in.knows(consumer, t):
	case in.canBeTold(consumer):
		in.errorf("has not been told that %s has %+v", consumer, t)
	case h.now().receiverDown == in.host && !in.hasAlertOn(consumer):
		in.counts["owed"]++
		in.owed[consumer] = fmt.Sprintf("%+v at moment %d", t, h.last())
	}
}

func (in *inbox) hasAlertOn(consumer string) bool {
	for _, a := range in.open {
		if !a.orphaned && a.claims[consumer] != nil {
			return true
		}
	}
	return false
}

func (in *inbox) knows(consumer string, t trouble) bool {
	for _, a := range in.open {
		for _, c := range a.claims[consumer] {
			covered := !c.spent && slices.ContainsFunc(c.troubles, func(heard trouble) bool { return heard.covers(t) })
			if in.kind == alertmanager { // it has an alert for each severity, and getting worse changes only the annotations
				covered = a.opening.severity == t.severity
			}
			if covered && !a.orphaned {
				return true
			}
		}
	}
	return false
}

// spendClaims marks those on a topic that is now known to be clear.
func (in *inbox) spendClaims(consumer string) {
	h := in.past
	for _, a := range in.open {
		for i, c := range a.claims[consumer] {
			if c.spent || !c.isExact {
				continue
			}
			a.claims[consumer][i].spent = !slices.ContainsFunc(troubles(), func(t trouble) bool {
				return t.topic == c.troubles[0].topic && !h.isDisproved(h.last(), consumer, t)
			})
		}
	}
}

func (in *inbox) checkKnowsOfOutage() {
	h, s := in.past, in.past.now().setup()
	outage := trouble{kind: "UNREACHABLE", severity: critical}
	hasOwn := slices.ContainsFunc(consumers(), func(c string) bool {
		return !s.discovers(c) && s.selects(in.destination, c) && !in.mayBeSilenced(c, outage)
	})
	if !hasOwn || !in.wants(critical) || !in.takesAll(h.now()) || !h.steady(h.last(), 3, func(m *moment) bool { return m.down }) {
		return
	}
	in.counts["due outage"]++
	for _, a := range in.open {
		if a.opening.kind == onSource && a.opening.name == s.source && !a.orphaned {
			return
		}
	}
	in.errorf("has not been told that source %s cannot be reached", s.source)
}

func (in *inbox) checkNothingLeftOpen() {
	for key, a := range in.open {
		// An alert on the store is sent without being saved, so an instance that dies takes the duty to end it along.
		if !a.orphaned && a.opening.kind != onStore && in.mustHaveEnded(a) {
			in.errorf("still has %s open (%q), with %+v", key, a.opening.headline, a.claims)
			a.orphaned = true // so that it is reported once
		}
	}
	for consumer, what := range in.owed {
		// Trouble that began and ended meanwhile is still sent.
		if in.past.steady(in.past.last(), polls(vanishedHold), in.takesAll) {
			in.errorf("was never told that %s had %s", consumer, what)
			delete(in.owed, consumer)
		}
	}
}

func (in *inbox) mustHaveEnded(a *openAlert) bool {
	h, now := in.past, in.past.last()
	switch {
	case h.steady(now, polls(vanishedHold), func(m *moment) bool { return m.setup().entries[in.host].removed }):
		return true
	case a.opening.kind == onSource:
		return h.steady(now, 2, func(m *moment) bool { return !m.down && !m.partlyListed() })
	case a.opening.kind == onReceiver:
		return h.steady(now, 3, in.inboxes[hostOf(a.opening.name)].takesAll)
	}
	for consumer, claims := range a.claims {
		if in.mayHoldBackEnd(consumer, claims) {
			return false
		}
		for _, t := range troubles() {
			if in.mayKeepOpen(a, claims, consumer, t) && !h.isDisproved(now, consumer, t) {
				return false
			}
		}
	}
	return true
}

// mayHoldBackEnd reports whether a vanished consumer may have been retired, and the message is waiting for others like it.
// A clock that is set back can double that wait.
func (in *inbox) mayHoldBackEnd(consumer string, claims []claim) bool {
	h := in.past
	toldVanished := slices.ContainsFunc(claims, func(c claim) bool { return slices.Contains(c.troubles, trouble{vanished, "", critical}) })
	from := h.index(h.now().at.Add(-2 * vanishedHold))
	goneAtUpheaval := h.any(from, h.last(), func(m *moment) bool { return isUnsettled(m) && m.groupOf(consumer).gone })
	return toldVanished && goneAtUpheaval && in.kind != alertmanager
}

// mayKeepOpen reports whether a trouble would keep an alert open: it is the receiver's, or was when the receiver heard of it.
func (in *inbox) mayKeepOpen(a *openAlert, claims []claim, consumer string, t trouble) bool {
	if in.kind == alertmanager && t.severity != a.opening.severity || len(claims) == 0 {
		return len(claims) == 0
	}
	return in.past.any(a.told, in.past.last(), func(m *moment) bool {
		return m.anySetup(func(s setup) bool { return in.mayOwn(s, m, consumer, t) })
	})
}

// checkSettled runs once the world has been still for long enough that nothing is in doubt. Every trouble is then due
// or disproved, so checkPoll has held each receiver to exactly what is open.
func (o *oracle) checkSettled() {
	for _, consumer := range consumers() {
		for _, t := range troubles() {
			if !o.past.isDue(o.past.last(), consumer, t) && !o.past.isDisproved(o.past.last(), consumer, t) {
				o.t.Errorf("the world has not settled: %s may or may not have %+v", consumer, t)
			}
		}
	}
}
