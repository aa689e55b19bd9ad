package config_test

import (
	"testing"

	"sourcebacklog/test/support/configtest"
)

func TestAConsumerIsTheSameHoweverTheConfigNamesIt(t *testing.T) {
	for _, c := range []struct{ source, discoveredAs, target, otherTarget, otherSource string }{
		{"type: kafka, brokers: [a, b]", "g", "group: g, topics: [t], isolation: read_uncommitted", "group: h", "type: kafka, brokers: [c]"},
		{"type: sqs", "jobs", "queue: 'https://sqs.us-east-1.amazonaws.com/123456789012/jobs'", "queue: mail", "type: sqs, region: eu-west-1"},
		{"type: aws", "lambda.f.kinesis.s", "lambdaFunction: f, stream: s", "lambdaFunction: f, stream: t", "type: aws, region: eu-west-1"},
		{"type: pulsar, url: 'http://a'", "t~2Fs", "topic: t, subscription: s", "topic: u, subscription: s", "type: pulsar, url: 'http://b'"},
		{"type: nifi, url: 'http://a'", "abc", "processor: abc", "connector: abc", "type: nifi, url: 'http://b'"},
		{"type: kinesis, stream: a", "", "checkpointTable: app", "lambdaFunction: app", "type: kinesis, stream: b"},
		{"type: s3, bucket: one", "", "prefix: a/, position: drain", "prefix: b/, position: drain", "type: s3, bucket: two"},
	} {
		declared := func(name, source, target string) string {
			text := "sources: {" + name + ": {" + source + "}}\nprocessors: [{id: " + name + "-p, source: " + name + ", " + target + "}]"
			p := configtest.Parse(t, text).Processors[0]
			if p.SourceName != name {
				t.Errorf("%s: the source's name is %q, want %q", source, p.SourceName, name)
			}
			return p.Consumer
		}
		want := declared("main", c.source, c.target)
		if declared("renamed", c.source, c.target+", alarm: {age: 1m}") != want {
			t.Errorf("%s: new names and a threshold made it another consumer", c.source)
		}
		if declared("main", c.source, c.otherTarget) == want {
			t.Errorf("%s: %q is taken for the same consumer", c.source, c.otherTarget)
		}
		if declared("main", c.otherSource, c.target) == want {
			t.Errorf("%s: its namesake on %q is taken for the same consumer", c.source, c.otherSource)
		}
		if c.discoveredAs == "" {
			continue
		}
		cfg := configtest.Parse(t, "sources: {s: {"+c.source+", discover: true}}\nrules: [{offsetReset: latest}]")
		if cfg.Processor("s."+c.discoveredAs).Consumer != want {
			t.Errorf("%s: it is another consumer when it is discovered", c.source)
		}
	}
}

const everyKindOfComponent = `
sources:
  main: {type: kafka, brokers: a, discover: {exclude: test-.*}}
  plain: {type: kafka, brokers: b}
processors:
  - {id: orders, source: main, group: orders}
  - {id: one, pushed: true}
  - {id: two, pushed: true}
  - {id: sink}
connectors: [{id: flow, processors: [orders]}]`

func TestOnlyAProcessorThatReportsIsAConsumer(t *testing.T) {
	cfg := configtest.Parse(t, everyKindOfComponent)
	if got := cfg.Connector("flow").Consumer; got != "" {
		t.Errorf("a connector is the consumer %q", got)
	}
	if got := cfg.Processor("sink").Consumer; got != "" {
		t.Errorf("a processor with no source is the consumer %q", got)
	}
	if cfg.Processor("one").Consumer == cfg.Processor("two").Consumer {
		t.Error("two pushed processors are the same consumer")
	}
}

func TestAConfigCanHaveWhatItDeclaresOrWouldDiscover(t *testing.T) {
	cfg := configtest.Parse(t, everyKindOfComponent)
	for id, want := range map[string]bool{
		"orders": true, "flow": true, "sink": true, "main.any": true, "main.a~20b": true,
		"main.orders": false, "main.test-1": false, "plain.any": false, "gone.any": false, "main.": false, "": false,
	} {
		if got := cfg.CanHave(id); got != want {
			t.Errorf("CanHave(%q) = %t, want %t", id, got, want)
		}
	}
}
