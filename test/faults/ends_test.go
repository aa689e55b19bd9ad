package faults

import (
	"slices"
	"strings"
	"time"
)

// checkEnd fails an end without proof. One that gives no time must have been right at some time since its alert opened.
func (in *inbox) checkEnd(n notice, a *openAlert) {
	h := in.past
	times := slices.DeleteFunc(in.timesOf(n), func(at time.Time) bool { return h.index(at) < a.told })
	if a.opening.kind != onComponent {
		if !slices.ContainsFunc(times, func(at time.Time) bool { return in.serviceMayEnd(n, a, at) }) {
			in.errorf("%q was %s without proof", a.opening.headline, n.state)
		}
		return
	}
	if len(a.claims) > 1 { // each of a group ends in its own time
		for i := a.told; i < h.last(); i++ {
			times = append(times, h.end(i).Add(-1))
		}
	}
	for consumer, claims := range a.claims {
		mayEnd := func(at time.Time) bool {
			return n.state != retired && in.mayRecover(consumer, claims, at) || n.state != recovered && in.mayRetire(consumer, claims, at)
		}
		if !slices.ContainsFunc(times, mayEnd) {
			in.errorf("%s was %s without proof (%q), having had %+v", consumer, n.state, n.headline, claims)
		}
	}
}

func (in *inbox) takesAll(m *moment) bool { return m.receiverDown != in.host && m.refuser != in.host }

// mayRecover reports whether each claim could have been proved over by a real time, and was not plainly true again.
func (in *inbox) mayRecover(consumer string, claims []claim, at time.Time) bool {
	h := in.past
	return !slices.ContainsFunc(claims, func(c claim) bool {
		return !slices.ContainsFunc(c.troubles, func(t trouble) bool {
			isBack := in.mustOwn(h[h.index(at)].setup(), consumer, t) && h.neverLetUp(h.freshFrom(at), h.index(at), consumer, t)
			return !isBack && (h.mayBeOver(c.since, at, consumer, t) || in.wasRelaxedEarlier(c, t, at))
		})
	})
}

// wasRelaxedEarlier reports whether the config took a finding out of an alert that others then kept open.
func (in *inbox) wasRelaxedEarlier(c claim, t trouble, at time.Time) bool {
	h := in.past
	before := h.index(at)
	if !h[before].faulty {
		before--
	}
	return h.wasRelaxed(c.since, before, t)
}

// wasRelaxed reports whether a trouble's threshold was raised or removed in a range of moments.
func (h history) wasRelaxed(from, to int, t trouble) bool {
	var lowest int64
	return t.kind == records && h.any(from, to, func(m *moment) bool {
		for _, s := range slices.Concat(m.setups, m.setups) { // while one replaces another, they run in any order
			limit := s.limit(t.topic, t.severity)
			if lowest > 0 && (limit == 0 || limit > lowest) {
				return true
			}
			if limit > 0 {
				lowest = limit
			}
		}
		return false
	})
}

// mayRetire reports whether, by a real time, the consumer had gone or the config had ended the alert.
func (in *inbox) mayRetire(consumer string, claims []claim, at time.Time) bool {
	h, now := in.past, in.past.index(at)
	from := min(h.sinceCalm(now), h.freshFrom(at))
	lately := func(holds func(m *moment, s setup) bool) bool {
		return h.any(from, now, func(m *moment) bool { return m.anySetup(func(s setup) bool { return holds(m, s) }) })
	}
	switch {
	case in.wasRemoved(h.index(at.Add(-slack)), now):
		return true
	case lately(func(m *moment, s setup) bool { return s.discovers(consumer) && m.groups[consumer].gone }):
		return true
	case consumer == "found-1" && h.wasUndeclaredUnseen(from, now):
		return true
	case lately(func(_ *moment, s setup) bool { return !s.selects(in.destination, consumer) }) && in.mayRecover(consumer, claims, at):
		return true // its own trouble is over, and what is left is now another's
	}
	// A threshold has been raised or removed, and whatever else it had heard of is over.
	rest := slices.DeleteFunc(slices.Clone(claims), func(c claim) bool {
		return slices.ContainsFunc(c.troubles, func(t trouble) bool { return h.wasRelaxed(c.since, now, t) })
	})
	return len(rest) < len(claims) && in.mayRecover(consumer, rest, at) || in.untoldLimitWasRelaxed(consumer, claims, at)
}

// untoldLimitWasRelaxed reports whether the config ended a threshold that had kept the alert open, and had been no news.
func (in *inbox) untoldLimitWasRelaxed(consumer string, claims []claim, at time.Time) bool {
	h, now := in.past, in.past.index(at)
	return in.mayRecover(consumer, claims, at) && slices.ContainsFunc(troubles(), func(t trouble) bool {
		return slices.ContainsFunc(claims, func(c claim) bool {
			isCovered := slices.ContainsFunc(c.troubles, func(heard trouble) bool { return heard.covers(t) })
			return (isCovered || !c.isExact) && h.wasRelaxed(c.since, now, t)
		})
	})
}

func (in *inbox) wasRemoved(from, to int) bool {
	return in.past.any(from, to, func(m *moment) bool {
		return m.anySetup(func(s setup) bool { return s.entries[in.host].removed })
	})
}

// wasUndeclaredUnseen reports whether found-1 left the config, and discovery may then have missed it for two intervals.
func (h history) wasUndeclaredUnseen(from, to int) bool {
	isDeclared := func(m *moment) bool { return m.anySetup(func(s setup) bool { return s.declared }) }
	isDiscovered := h[to].anySetup(func(s setup) bool { return !s.declared })
	return isDiscovered && h.any(from, to, isDeclared) && h.any(from, to, func(m *moment) bool { return m.faulty || !m.inSight("found-1", "") })
}

// serviceMayEnd reports whether an alert that is about no one component could rightly end at a real time.
func (in *inbox) serviceMayEnd(n notice, a *openAlert, at time.Time) bool {
	h, now, name := in.past, in.past.index(at), a.opening.name
	leftTheConfig := h.any(h.index(at.Add(-slack)), now, func(m *moment) bool {
		return m.anySetup(func(s setup) bool {
			if a.opening.kind == onReceiver {
				e := s.entries[hostOf(name)]
				return e.removed || !strings.Contains(in.inboxes[hostOf(name)].yaml(e), "name: "+name+",")
			}
			return a.opening.kind == onSource && s.source != name
		})
	})
	if n.state != recovered && (leftTheConfig || in.wasRemoved(h.index(at.Add(-slack)), now)) {
		return true
	}
	switch {
	case n.state == retired:
		return false
	case a.opening.kind == onSource:
		return h.any(h.freshFrom(at), now, func(m *moment) bool { return !m.down })
	case a.opening.kind == onReceiver:
		return h.any(h.sinceCalm(now), now, func(m *moment) bool { return m.receiverDown != hostOf(name) })
	}
	return true // a sweep has used the store, or it could not have sent this
}
