package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sourcebacklog/internal/yamlconf"
)

// MaxReceivers bounds `notify`.
const MaxReceivers = 100

// The types of receiver.
const (
	Slack        = "slack"
	PagerDuty    = "pagerduty"
	Alertmanager = "alertmanager"
	SNS          = "sns"
	PlainWebhook = "webhook"
)

// Receiver is somewhere that messages go.
type Receiver struct {
	Type       string            `yaml:"type" required:"true" enum:"slack,pagerduty,alertmanager,sns,webhook" doc:"The kind of receiver."`
	Name       string            `yaml:"name" doc:"A name to show. Default: the type, with a number if there are several."`
	Match      Match             `yaml:"match" doc:"The components that it is told of. Default: all."`
	URL        Secret            `yaml:"url" doc:"A reference to the URL. For pagerduty, it replaces the service's own."`
	RoutingKey Secret            `yaml:"routingKey" doc:"For pagerduty: a reference to the integration key."`
	TopicARN   string            `yaml:"topicArn" doc:"For sns: the topic."`
	Headers    map[string]Secret `yaml:"headers" doc:"For webhook and alertmanager: a reference to the value of each header to send."`

	// Key identifies the receiver in the notification log. It follows the destination, so
	// renaming a receiver, moving it or changing its match sends nothing again.
	Key string `yaml:"-"`
}

var (
	topicARN   = Syntax(`^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}$`)
	headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

// Validate checks that the keys fit the type.
func (r *Receiver) Validate(complain Complain) {
	if r.Type == "" { // missing or unknown, which the reader has reported
		return
	}
	for _, key := range []struct {
		name              string
		set, used, needed bool
	}{
		{"url", r.URL != "", r.Type != SNS, r.Type != SNS && r.Type != PagerDuty},
		{"routingKey", r.RoutingKey != "", r.Type == PagerDuty, r.Type == PagerDuty},
		{"topicArn", r.TopicARN != "", r.Type == SNS, r.Type == SNS},
		{"headers", len(r.Headers) > 0, r.Type == PlainWebhook || r.Type == Alertmanager, false},
	} {
		switch {
		case key.needed && !key.set:
			complain(key.name, "is required for %s", r.Type)
		case key.set && !key.used:
			complain(key.name, "%s does not use %s", r.Type, key.name)
		}
	}
	if r.Name != "" {
		checkID(complain, "name", r.Name)
	}
	if r.TopicARN != "" && !topicARN().MatchString(r.TopicARN) {
		complain("topicArn", "%s is not the ARN of a standard topic, such as arn:aws:sns:eu-west-1:123456789012:alerts", yamlconf.Quote(r.TopicARN))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		if !headerName.MatchString(name) {
			complain("headers", "has a key that is not a header's name: use A-Z a-z 0-9 _ -")
		}
	}
}

// Region is that of an SNS receiver's topic.
func (r *Receiver) Region() string {
	return append(strings.Split(r.TopicARN, ":"), "", "", "")[3]
}

// prepareReceivers gives each receiver its key, and a name if it has none.
func (c *Config) prepareReceivers() {
	ofType, repeats := map[string]int{}, map[string]int{}
	for _, r := range c.Notify {
		ofType[r.Type]++
	}
	for i, r := range c.Notify {
		if r.Key != "" {
			continue // prepared before, and perhaps in use
		}
		destination := Hash(r.Type, string(r.URL), string(r.RoutingKey), r.TopicARN)
		r.Key = destination + "-" + strconv.Itoa(repeats[destination])
		repeats[destination]++
		if ofType[r.Type] > 1 {
			r.Name = cmp.Or(r.Name, fmt.Sprint(r.Type, "-", i+1))
		}
		r.Name = cmp.Or(r.Name, r.Type)
	}
}

// receiversOf names the receivers under `notify` that are told of a component.
func (c *Config) receiversOf(comp *Component, source string) (names []string) {
	for _, r := range c.Notify {
		if r.Match.Selects(comp, source) && (!r.Match.Topic.IsSet() || comp.Rules.TopicOf != nil) {
			names = append(names, r.Name)
		}
	}
	return names
}

// Deployment names an installation that is not a stack, at receivers that several may share.
func (c *Config) Deployment() string {
	_, address, _ := strings.Cut(c.URL, "://")
	return cmp.Or(strings.TrimSuffix(address, "/"), "backlog")
}
