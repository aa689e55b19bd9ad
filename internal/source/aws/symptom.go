package aws

import (
	"context"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/source/awsapi"
)

// isBehind reports whether there is a lag for the function's own metrics to explain. Being disabled explains it already.
func (mp *mappingPoll) isBehind() bool {
	return !mp.disabled() && (mp.reporting() && mp.lag >= mp.usualLag() || !mp.unreadSince.IsZero())
}

// checkFunctions asks only about those that are behind, since each metric is billed.
func (s *Source) checkFunctions(ctx context.Context, polls []*mappingPoll) {
	var queries []*awsapi.Query
	for _, mp := range polls {
		if mp.metricsErr == nil && mp.isBehind() {
			mp.check = awsapi.NewFunctionCheck(mp.function, mp.now)
			queries = append(queries, mp.check.Queries()...)
		}
	}
	s.metrics.Read(ctx, queries)
}

// describeSymptom keeps the last poll's answer where this one did not ask.
func (mp *mappingPoll) describeSymptom(r *backlog.Reading) {
	switch last := mp.Previous[r.ID]; {
	case !mp.isBehind():
	case mp.check != nil:
		r.Symptom, r.SymptomText = mp.check.Symptom(mp.hasFailedLately())
		if err := mp.check.Err(); err != nil {
			mp.notes = append(mp.notes, "the function's errors and throttles are not known: "+err.Error())
		}
	case last != nil:
		r.Symptom, r.SymptomText = last.Symptom, last.SymptomText
	}
}
