package aws

import (
	"cmp"
	"time"

	"sourcebacklog/internal/source/awsapi"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
)

// writesImplyBacklog reports whether a write with no invocation after it means that something waits. It does not for a mapping that
// says all is well, if it has a filter, or reads a table, where a write that changes nothing makes no record.
func (mp *mappingPoll) writesImplyBacklog() bool {
	return !mp.foreign() && (mp.troubled() || !mp.filtered() && mp.spec.Stream != "")
}

func (mp *mappingPoll) writesQuery() *awsapi.Query {
	if mp.reporting() || !mp.writesImplyBacklog() {
		return nil
	}
	mp.writes = &awsapi.Query{Namespace: "AWS/Kinesis", Name: "IncomingRecords", Dimensions: map[string]string{"StreamName": mp.spec.Stream}, Sum: true}
	if mp.spec.Table != "" {
		mp.writes = &awsapi.Query{Namespace: "AWS/DynamoDB", Name: "ConsumedWriteCapacityUnits", Dimensions: map[string]string{"TableName": mp.spec.Table}, Sum: true}
	}
	if mp.troubled() && !mp.lookedBack {
		mp.countedTo, mp.settled = time.Time{}, 0
	}
	switch {
	case !mp.countedTo.IsZero():
		mp.writes.Span = mp.since(mp.countedTo)
	case mp.troubled() || !mp.lagAt.IsZero():
		mp.writes.Span = mp.since(mp.unreadFrom())
	default:
		mp.writes.Span = awsapi.Recent(mp.now, recentWindow)
	}
	return mp.writes
}

// unreadFrom is the first minute whose writes the function may not have read. Lambda invokes it for as long as records remain,
// so one that fell silent while its mapping was enabled and working had read them all, however far behind it began that minute.
func (mp *mappingPoll) unreadFrom() time.Time {
	if mp.lagAt.IsZero() {
		return mp.reached().Add(time.Minute - time.Millisecond).Truncate(time.Minute)
	}
	cutShort := mp.disabled() && mp.lag >= mp.usualLag() && sdk.ToTime(mp.LastModified).Sub(mp.lagAt) <= 2*time.Minute
	if cutShort || mp.failing() {
		return mp.reached().Add(-time.Minute).Truncate(time.Minute)
	}
	return mp.lagAt.Add(time.Minute)
}

// unread returns the minutes with writes that have been neither read nor counted. A mapping that
// says all is well is given time for its metric to show that it has read them.
func (mp *mappingPoll) unread() (points []awsapi.Point) {
	if mp.writes == nil {
		return nil
	}
	from := mp.unreadFrom()
	for _, p := range mp.writes.Points {
		overdue := mp.troubled() || !mp.unreadSince.IsZero() || len(points) > 0 || mp.now.Sub(p.At) > awsapi.MetricDelay+mp.usualLag()
		if p.Value > 0 && overdue && !p.At.Before(from) && !p.At.Before(mp.countedTo) && mp.now.Sub(p.At) < cmp.Or(mp.keptFor(), minRetention)+mp.writes.Period {
			points = append(points, p)
		}
	}
	return points
}

func (mp *mappingPoll) takeWrites() {
	if mp.writes == nil {
		mp.unreadSince, mp.countedTo, mp.settled, mp.unsettled = time.Time{}, time.Time{}, 0, 0
		return
	}
	unread := mp.unread()
	mp.countedTo, mp.unsettled = mp.now.Add(-awsapi.MetricDelay-mp.usualLag()).Truncate(time.Minute), 0
	mp.countedTo = mp.writes.From.Add(mp.countedTo.Sub(mp.writes.From).Truncate(mp.writes.Period)) // the start of a period
	for _, p := range unread {
		if mp.unreadSince.IsZero() || p.At.Before(mp.unreadSince) {
			mp.unreadSince = p.At
		}
		n := int64(min(p.Value, 1e12))
		if p.At.Before(mp.countedTo) {
			mp.settled += n
		} else {
			mp.unsettled += n
		}
	}
	if !mp.disabled() && mp.settled+mp.unsettled == 0 { // only a probe had seen it
		mp.unreadSince = time.Time{}
	}
}
