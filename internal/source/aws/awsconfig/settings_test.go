package awsconfig_test

import (
	"strings"
	"testing"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/catalog"
)

func TestMistakesAreNamed(t *testing.T) {
	const processor = "{sources: {a: {type: aws}}, processors: [{id: p, source: a, "
	for text, want := range map[string]string{
		"sources: {a: {type: aws, discover: {kinds: [sns]}}}":            "unknown value",
		"sources: {a: {type: aws, discover: {tags: {env: 'prod*'}}}}":    "is no pattern",
		"sources: {a: {type: sqs, discover: {tags: {env: '${Stage}'}}}}": "is not a tag",
		"sources: {a: {type: aws, discover: {listEvery: 0}}}":            "more than 0",
		"sources: {a: {type: aws, labelsFromTags: [1st]}}":               "cannot name a label",
		"sources: {a: {type: aws, region: europe}}":                      "not an AWS region",
		processor + "lambdaFunction: f}]}":                               "with stream or table",
		processor + "queue: q, stream: s}]}":                             "needs queue; or",
		processor + "checkpointTable: t/x, stream: s}]}":                 "bare name",
		processor + "lambdaFunction: f, stream: s, deadLetter: true}]}":  "deadLetter: needs queue",
	} {
		if _, err := catalog.Parse("f", []byte(text)); err == nil || strings.Count(err.Error(), want) != 1 {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestEveryListedNameLeadsBackToItsTarget(t *testing.T) {
	cfg, err := catalog.Parse("f", []byte("sources: {a: {type: aws, discover: true}}"))
	if err != nil {
		t.Fatal(err)
	}
	for name, valid := range map[string]bool{
		"sqs.jobs.fifo": true, "lambda.f:live.kinesis.a.kinesis.b": true, "lambda.f.dynamodb.a.b": true, "kcl.my:app.a.b": true,
		"": false, "sqs.": false, "jobs": false, "lambda.f": false, "kcl.app": false, "sqs.a/b": false,
	} {
		p, _ := cfg.Discover("a", name, config.Details{})
		if (p != nil) != valid || valid && (p.Target.Identity() != name || cfg.Processor(p.ID) == nil) {
			t.Errorf("%q gave %+v", name, p)
		}
	}
}
