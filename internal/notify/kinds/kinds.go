// Package kinds says how the kinds of receiver differ, so that code which serves them all names none.
package kinds

import "time"

// The values of a receiver's `type`.
const (
	Slack        = "slack"
	PagerDuty    = "pagerduty"
	Alertmanager = "alertmanager"
	SNS          = "sns"
	Webhook      = "webhook"
)

// Grouping says which alerts can share a message.
type Grouping int

const (
	// GroupFreely puts many changes of one kind in one message.
	GroupFreely Grouping = iota
	// GroupByKey opens many alerts under one key, which is closed with the last of them. A message has one key.
	GroupByKey
	// GroupNever leaves grouping to the receiver.
	GroupNever
)

// Traits describe one kind. The zero value is a receiver that shows each message to people, as it comes.
type Traits struct {
	// Needs lists the config keys that it must have, and Takes those that it may have as well.
	Needs, Takes []string
	// CriticalOnly says that it is sent no warning, unless its match names a severity.
	CriticalOnly bool
	Grouping     Grouping
	// PerSeverity says that an alert's severity is part of its identity, so that each severity needs an alert of its own.
	PerSeverity bool
	// ResendEvery is set for a receiver that can forget an alert. What is open is sent that often, even during a silence.
	ResendEvery time.Duration
	// ResendEndsFor is how long the end of an alert is resent too, for replicas that share an address.
	ResendEndsFor time.Duration
}

// Of returns a kind's traits.
func Of(kind string) Traits {
	switch kind {
	case Slack:
		return Traits{Needs: []string{"url"}, Takes: []string{"repeat"}}
	case PagerDuty:
		return Traits{Needs: []string{"routingKey"}, Takes: []string{"url", "repeat"}, CriticalOnly: true, Grouping: GroupByKey}
	case Alertmanager:
		return Traits{
			Needs: []string{"url"}, Takes: []string{"headers"}, Grouping: GroupNever, PerSeverity: true,
			ResendEvery: 50 * time.Second, ResendEndsFor: 5 * time.Minute,
		}
	case SNS:
		return Traits{Needs: []string{"topicArn"}, Takes: []string{"repeat"}}
	}
	return Traits{Needs: []string{"url"}, Takes: []string{"headers", "repeat"}}
}
