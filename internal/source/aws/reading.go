package aws

import (
	"slices"
	"strings"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/source/cursor"
)

// reading says how far behind the function is. It has a count only while the function is not being invoked.
func (mp *mappingPoll) reading() backlog.Reading {
	r := backlog.Reading{
		ID: mp.sourceName(), Epoch: mp.epoch(), Basis: backlog.Reported, Approximate: true, Member: mp.function, Consumer: backlog.Attached,
		Backlog: backlog.Backlog{Counts: backlog.Counts{Records: backlog.Of(0)}, Precision: backlog.AtLeast},
	}
	if mp.disabled() {
		r.Consumer, r.Disabled = backlog.Detached, mp.Processor.RunsEvery == 0
	}
	switch {
	case mp.reporting():
		mp.describeLag(&r)
	case !mp.unreadSince.IsZero():
		mp.describeUnread(&r)
	case mp.foreign() && mp.troubled():
		r.Approximate = false
		mp.notes = append(mp.notes, "what waits is not known, since the stream's metrics are in account "+mp.source.AccountID)
	case mp.failing() && mp.lagAt.IsZero():
		r.Approximate = false
		mp.notes = append(mp.notes, "what waits is not known, since CloudWatch has no IteratorAge for the function")
	case !mp.writesImplyBacklog():
		mp.notes = append(mp.notes, "the function is not being invoked, and its mapping reports no problem")
	}
	if r.Waiting() {
		r.AgePrecision = backlog.Estimated
		if kept := mp.keptFor(); kept > 0 {
			r.RetentionSeconds = backlog.Of(int64(kept.Seconds()))
		}
	}
	mp.describeSymptom(&r)
	if mp.metricsErr != nil {
		mp.notes = append(mp.notes, "without CloudWatch the count stands still: "+mp.metricsErr.Error())
	}
	if trouble := mp.trouble(); trouble != "" {
		mp.notes = slices.Insert(mp.notes, 0, trouble)
	}
	r.Note, r.Cursor = strings.Join(mp.notes, "; "), cursor.Encode(mp.fields)
	return r
}

// describeLag treats the lag as current. Dating it from its data point would add CloudWatch's delay to every age.
func (mp *mappingPoll) describeLag(r *backlog.Reading) {
	r.MillisBehindLatest = backlog.Of(mp.lag.Milliseconds())
	if mp.lag >= time.Second {
		r.OldestWaiting = mp.now.Add(-mp.lag).UTC()
	}
	if streams := mp.siblings.each((*mapping).sourceName); len(streams) > 1 {
		const named = 5
		if len(streams) > named {
			streams = append(streams[:named], "others")
		}
		mp.notes = append(mp.notes, "the function has one IteratorAge for all of its streams, so this is the worst of "+strings.Join(streams, ", "))
	}
	if mp.expiring() {
		mp.notes = append(mp.notes, "records are expiring before the function has processed them")
	}
	siblingsFault := !mp.failing() && slices.ContainsFunc(mp.siblings, (*mapping).failing)
	if mp.lag >= mp.usualLag() && !siblingsFault {
		r.Position = mp.positionText()
	}
}

func (mp *mappingPoll) describeUnread(r *backlog.Reading) {
	r.OldestWaiting, r.Position = mp.unreadSince.UTC(), mp.positionText()
	expired := mp.keptFor() > 0 && mp.now.Sub(mp.unreadSince) > mp.keptFor()
	switch {
	case expired:
		mp.notes = append(mp.notes, "the oldest of what was written since the function last ran has expired unread")
	case mp.filtered():
		mp.notes = append(mp.notes, "there have been writes since the function last ran, though its filter may pass over them")
	case mp.spec.Stream != "":
		r.Estimate.Records = backlog.Of(max(1, mp.settled+mp.unsettled))
		mp.notes = append(mp.notes, "the count is the stream's IncomingRecords since the function last ran, which is minutes late")
	default:
		mp.notes = append(mp.notes, "the table has had writes since the function last ran")
	}
}

func (mp *mappingPoll) positionText() string {
	if mp.position.IsZero() {
		return "no progress seen"
	}
	return backlog.FormatInstant(mp.position.Truncate(time.Second))
}
