package awsapi

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sourcebacklog/internal/backlog"
)

const (
	// functionWindow is how far back a FunctionCheck asks, and functionMinutes how many of the newest minutes it judges by.
	functionWindow  = 15 * time.Minute
	functionMinutes = 3
	// troubleShare is the fraction of calls that must be throttled, or fail, for that to explain a lag.
	troubleShare = 0.1
)

// FunctionDimensions select the metrics of a Lambda function, or of its alias if the name has one.
func FunctionDimensions(function string) map[string]string {
	name, alias, _ := strings.Cut(function, ":")
	dimensions := map[string]string{"FunctionName": name}
	if alias != "" {
		dimensions["Resource"] = function
	}
	return dimensions
}

// FunctionCheck asks Lambda's own metrics why a function is behind. They cover all that invokes it.
type FunctionCheck struct {
	function string
	now      time.Time
	// Invocations count errors, and do not count throttles.
	invocations, errors, throttles *Query
}

// NewFunctionCheck makes no request. Its Queries are to be read first.
func NewFunctionCheck(function string, now time.Time) *FunctionCheck {
	query := func(name string) *Query {
		return &Query{Namespace: "AWS/Lambda", Name: name, Dimensions: FunctionDimensions(function), Sum: true, Span: Recent(now, functionWindow)}
	}
	return &FunctionCheck{function, now, query("Invocations"), query("Errors"), query("Throttles")}
}

// Queries are the three metrics.
func (c *FunctionCheck) Queries() []*Query { return []*Query{c.invocations, c.errors, c.throttles} }

// Err is why CloudWatch did not give them all.
func (c *FunctionCheck) Err() error { return cmp.Or(c.invocations.Err, c.errors.Err, c.throttles.Err) }

// Symptom is empty where the metrics explain nothing. With blockedByError, any error does: one batch that is retried holds up its shard.
func (c *FunctionCheck) Symptom(blockedByError bool) (code backlog.Code, text string) {
	newest := c.invocations.Last().At
	if at := c.throttles.Last().At; at.After(newest) {
		newest = at
	}
	if c.Err() != nil || c.now.Sub(newest) > 2*MetricDelay {
		return "", ""
	}
	from := newest.Add(-(functionMinutes - 1) * time.Minute)
	invocations, errors, throttles := c.invocations.sumFrom(from), c.errors.sumFrom(from), c.throttles.sumFrom(from)
	describe := func(what string, n, of int64) string {
		return fmt.Sprintf("function %s %s on %s of %s calls in %dm", c.function, what, backlog.FormatCount(n), backlog.FormatCount(max(n, of)), functionMinutes)
	}
	switch {
	case throttles > 0 && float64(throttles) >= troubleShare*float64(throttles+invocations):
		return backlog.FunctionThrottled, describe("was throttled", throttles, throttles+invocations)
	case errors > 0 && (blockedByError || float64(errors) >= troubleShare*float64(invocations)):
		return backlog.FunctionFailing, describe("failed", errors, invocations)
	}
	return "", ""
}

func (q *Query) sumFrom(from time.Time) (sum int64) {
	for _, p := range q.Points {
		if !p.At.Before(from) {
			sum += int64(min(p.Value, 1e15))
		}
	}
	return sum
}
