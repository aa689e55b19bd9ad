package aws

import (
	"strings"
	"time"
)

// Outcome is how a call of a function ends.
type Outcome int

// The outcomes.
const (
	Succeeds Outcome = iota
	Fails
	IsThrottled
)

// publish adds to a metric of the function, and of its alias.
func (m *Mapping) publish(metric string, value float64) {
	name, alias, _ := strings.Cut(m.function, ":")
	m.account.AddMetric("AWS/Lambda", metric, value, "FunctionName", name)
	if alias != "" {
		m.account.AddMetric("AWS/Lambda", metric, value, "FunctionName", name, "Resource", m.function)
	}
}

// call publishes what Lambda does for a call. One that is throttled is neither an invocation nor an error.
func (m *Mapping) call(outcome Outcome) {
	counts := map[Outcome]map[string]float64{
		Succeeds:    {"Invocations": 1, "Errors": 0, "Throttles": 0},
		Fails:       {"Invocations": 1, "Errors": 1, "Throttles": 0},
		IsThrottled: {"Throttles": 1},
	}
	for metric, n := range counts[outcome] {
		m.publish(metric, n)
	}
}

// Invoked records an invocation that succeeds, with a stream's batch of that age.
func (m *Mapping) Invoked(age time.Duration) { m.Called(age, Succeeds) }

// Called records a call with a stream's batch of that age.
func (m *Mapping) Called(age time.Duration, outcome Outcome) {
	if m.call(outcome); outcome != IsThrottled {
		m.publish("IteratorAge", float64(age.Milliseconds()))
	}
}

// Deliver calls the function with each of a queue's n oldest messages, which are deleted only if it succeeds.
func (m *Mapping) Deliver(q *Queue, n int, outcome Outcome) {
	for range n {
		m.call(outcome)
	}
	if outcome == Succeeds {
		q.Consume(n)
	}
}
