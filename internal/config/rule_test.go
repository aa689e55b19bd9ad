package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/catalog"
	"sourcebacklog/internal/source/kafka/kafkaconfig"
	"sourcebacklog/test/support/configtest"
)

const ruled = `
sources:
  main: {type: kafka, brokers: h, discover: {alarm: {age: 30m, records: 9, for: 5m}, labels: {env: prod}, isolation: read_uncommitted}}
processors:
  - {id: payments-own, source: main, group: own, alarm: {age: 1m}, labels: {team: core}, offsetReset: latest}
  - {id: payments-sink}
rules:
  - {match: {name: "payments-.*"}, labels: {team: payments}, alarm: {age: 5m, retention: 80%}, isolation: read_uncommitted}
  - {match: {labels: {team: payments}}, alarm: {for: 0}, runbook: "https://wiki.example.com/payments"}
  - {match: {name: "payments-.*"}, isolation: read_committed, offsetReset: earliest}
  - {match: {name: payments-api, topic: "refunds|returns"}, alarm: {records: 100}}
  - {match: {topic: refunds}, alarm: {for: 1m}}
  - {match: {name: nightly}, runsEvery: 24h}
  - {match: {source: main, type: kafka}, alertDormant: false}
notify:
  - {type: slack, url: "env:A", match: {labels: {team: payments}}}
  - {type: slack, url: "env:B", name: all}`

func TestRulesApplyInOrderKeyByKeyOverDiscoverAndUnderAComponentsOwnOptions(t *testing.T) {
	loaded := configtest.Parse(t, ruled)
	for _, cfg := range []*config.Config{loaded, loaded.WithInterval(time.Hour)} {
		for id, want := range map[string]string{
			"main.payments-api": "env=prod,team=payments age 300 records 9 retention 800 for 0s stall 10m0s read_committed earliest [0 1 2 3 4 6] [slack-1 all] true",
			"payments-own":      "team=core age 60 records - retention 800 for 0s stall 10m0s read_committed latest [0 2 4 6] [all] true",
			"main.other":        "env=prod age 1800 records 9 retention - for 5m0s stall 10m0s read_uncommitted  [4 6] [all] true",
			"main.nightly":      "env=prod age 88200 records 9 retention - for 5m0s stall 24h10m0s read_uncommitted  [4 5 6] [all] false",
		} {
			p := cfg.Processor(id)
			limits, target := p.Rules.Alarm, p.Target.(*kafkaconfig.Target)
			text := func(c backlog.Count) string {
				if !c.Known() {
					return "-"
				}
				return fmt.Sprint(c.OrZero())
			}
			got := fmt.Sprintf("%s age %s records %s retention %s for %s stall %s %s %s %v %v %v", p.Labels, text(limits.AgeSeconds), text(limits.Items),
				text(limits.RetentionPerMille), limits.For, p.Rules.StallAfter, target.Isolation, target.OffsetReset, p.MatchedRules, p.Receivers, p.Rules.IgnoreDormant)
			if got != want {
				t.Errorf("%s:\n got %s\nwant %s", id, got, want)
			}
		}
	}
	if sink := loaded.Processor("payments-sink"); sink.Alarm != nil {
		t.Error("a processor that reports nothing got an alarm")
	}
	alarmOn := loaded.Processor("main.payments-api").Rules.TopicAlarm
	if refunds := alarmOn("refunds").Alarm; refunds.Items != backlog.Of(100) || refunds.For != time.Minute || alarmOn("returns").Alarm.For != 0 || alarmOn("orders").Alarm.Items.Known() {
		t.Errorf("refunds has %+v", refunds)
	}
}

func TestRulesMatchOnTheLabelsThatASourceGives(t *testing.T) {
	cfg := configtest.Parse(t, ruled)
	p, err := cfg.Discover("main", "tagged", config.Details{Labels: config.Labels{"team": "payments"}})
	if err != nil || p.Labels.String() != "env=prod,team=payments" || p.Runbook == "" || len(cfg.Processor("main.tagged").Labels) != 1 {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestAReceiverKeepsItsKeyWhenItIsMovedRenamedOrRematched(t *testing.T) {
	before := configtest.Parse(t, ruled).Notify
	after := configtest.Parse(t, `notify: [{type: slack, url: "env:B"}, {type: slack, url: "env:A", name: x}, {type: slack, url: "env:A"}]`).Notify
	if before[0].Key != after[1].Key || before[1].Key != after[0].Key || after[1].Key != after[2].Key {
		t.Errorf("the keys are %s, %s and %s", after[0].Key, after[1].Key, after[2].Key)
	}
}

func TestMistakesInRulesAndReceiversAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`rules: [{match: {name: a}}]`:                                                          "sets nothing",
		`rules: [{match: {topic: a}, labels: {a: b}}]`:                                         "on that topic's subtotal",
		`rules: [{match: {nme: a}, runsEvery: 1h}]`:                                            `did you mean "name"`,
		`rules: [{isolation: sometimes}]`:                                                      "unknown value",
		`rules: [{group: g}]`:                                                                  `unknown key "group"`,
		`rules: [{labels: {my-team: a}}]`:                                                      "not a label's name",
		`rules: [{labels: {team: ""}}]`:                                                        "needs a value",
		`rules: [{alarm: {retention: 0.8}}]`:                                                   "such as 80%",
		`rules: [{alarm: {retention: 100%}}]`:                                                  "such as 80%",
		`rules: [{runbook: "javascript:alert(1)"}]`:                                            "must be a URL",
		`processors: [{id: p, pushed: true, alarm: {for: 1m}}]`:                                "sets no threshold",
		`notify: [{type: slack}]`:                                                              "url: is required for slack",
		`notify: [{type: slack, url: "https://hooks.example.com/x"}]`:                          "must be a reference",
		`notify: [{type: pagerduty, routingKey: "env:K", topicArn: x}]`:                        "pagerduty does not use topicArn",
		`notify: [{type: sns, topicArn: "arn:aws:sns:eu-west-1:123456789012:*"}]`:              "not the ARN",
		`notify: [{type: webhook, url: "env:U", headers: {"a b": "env:H"}}]`:                   "not a header's name",
		`notify: [{type: slack, url: "env:A", name: a}, {type: slack, url: "env:B", name: a}]`: "listed twice",
	} {
		if _, err := catalog.Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestLintFindsAlarmsThatCannotFireAndConsumersThatWouldPageTwice(t *testing.T) {
	const queue = "sources: {q: {type: sqs}}\nconnectors: [{id: flow, includeQueues: true, queues: [{id: a, source: q, queue: a}]"
	for text, want := range map[string]string{
		ruled:                                      "",
		queue + ", alarm: {records: 1}}]":          "",
		queue + ", alarm: {bytes: 1}}]":            "connectors[0].alarm.bytes can never fire: flow gives no such figure",
		queue + "}]\nrules: [{alarm: {bytes: 1}}]": "rules[0].alarm.bytes can never fire",
		queue + "}]\nrules: [{match: {topic: t}, alarm: {records: 1}}]":                                                                     "matches nothing that has topics",
		queue + "}]\nrules: [{match: {source: mian}, runsEvery: 1h}]":                                                                       "rules[0] matches no declared component",
		"processors: [{id: p, pushed: true, alarm: {retention: 50%}}]":                                                                      "processors[0].alarm.retention can never fire",
		"sources: {a: {type: kafka, brokers: 'x, y', discover: true}, b: {type: kafka, brokers: y, discover: true}}":                        "any consumer that both discover would page twice",
		"sources: {a: {type: kafka, brokers: x, discover: true}, b: {type: kafka, brokers: y, discover: true}}":                             "",
		"sources: {a: {type: kafka, brokers: x, discover: true}, b: {type: kafka, brokers: x}}\nprocessors: [{id: p, source: b, group: g}]": "p, which is also a.g, would page twice",
	} {
		cfg, err := catalog.Parse("f", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		found := cfg.Lint()
		if got := strings.Join(slices.Concat(found.DeadAlarms, found.Warnings), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s\ngave %q, want %q", text, got, want)
		}
	}
}
