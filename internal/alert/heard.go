package alert

import (
	"slices"

	"sourcebacklog/internal/backlog"
)

// AnyTopic is the topic of a finding that was told without a record of its topic. It covers them all.
const AnyTopic = "*"

// hear returns what the receiver will have heard once it is told, and what of the audible is news.
// A finding that takes over from a worse one is no news. One that comes back after it was over is.
func hear(heard, held, audible backlog.Findings) (next, news backlog.Findings) {
	isCovered := func(f *backlog.Finding) bool {
		return heard.Any(func(h *backlog.Finding) bool { return !h.Unproven && covers(h, f) })
	}
	news = audible.Where(func(f *backlog.Finding) bool { return !isCovered(f) })
	for _, f := range held {
		known := heard.Find(f.ID())
		toldNow := news != nil && audible.Find(f.ID()) != nil
		kept := backlog.Finding{Kind: f.Kind, Severity: f.Severity, Topic: f.Topic, FromWarn: f.FromWarn, Limit: f.Limit}
		switch {
		case known != nil && known.Unproven && toldNow:
		case known != nil && (covers(known, &f) || !toldNow && !isCovered(&f)):
			kept.Kind, kept.Severity, kept.Unproven = known.Kind, known.Severity, known.Unproven
		case !toldNow && !isCovered(&f):
			continue
		}
		next = append(next, kept)
	}
	return next, news
}

// inDoubt returns what was heard, marked as what may not have reached the receiver.
// Such a finding is news when it is next audible, and keeps the alert open meanwhile.
func inDoubt(heard backlog.Findings) backlog.Findings {
	heard = slices.Clone(heard)
	for i := range heard {
		heard[i].Unproven = true
	}
	return heard
}

// covers reports whether a receiver that has heard of one finding needs no message about another.
func covers(heard, f *backlog.Finding) bool {
	sameTopic := heard.Topic == f.Topic || heard.Topic == AnyTopic
	if !sameTopic || !heard.Severity.AtLeast(f.Severity) {
		return false
	}
	had, has := gravityOf(heard.Kind), gravityOf(f.Kind)
	if has == (gravity{}) {
		return heard.Kind == f.Kind
	}
	return had.pace >= has.pace && had.loss >= has.loss && had.doubt >= has.doubt
}

// gravity says how bad a kind of finding is, in each of the ways that trouble can get worse.
type gravity struct{ pace, loss, doubt int }

func gravityOf(kind backlog.Kind) gravity {
	switch kind {
	case backlog.KindAge, backlog.KindRecords, backlog.KindBytes:
		return gravity{pace: 1}
	case backlog.KindBlocked:
		return gravity{pace: 2}
	case backlog.KindStalled:
		return gravity{pace: 3}
	case backlog.KindStopped, backlog.KindCrashLoop:
		return gravity{pace: 4}
	case backlog.KindRetention:
		return gravity{pace: 1, loss: 1}
	case backlog.KindLosingData:
		return gravity{pace: 1, loss: 2}
	case backlog.KindUnknown:
		return gravity{doubt: 1}
	case backlog.KindVanished:
		return gravity{doubt: 2}
	}
	return gravity{}
}
