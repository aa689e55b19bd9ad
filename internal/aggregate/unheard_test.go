package aggregate_test

import (
	"errors"
	"strings"
	"testing"

	"sourcebacklog/internal/config"
	"sourcebacklog/test/support/harness"
)

func TestNewsThatALaterMessageReplacedIsStillTold(t *testing.T) {
	const yaml = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{match: {topic: "a|b"}, alarm: {records: 10}}]
notify: [{type: webhook, url: "env:HOOK"}]`
	harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
		hook := r.Recorder.Receiver("webhook")
		r.Cluster.Groups["g"] = []*harness.Partition{{Topic: "a", End: 50}, {Topic: "b"}}
		hook.NotifyErr = errors.New("it answered 503")
		r.Poll(1)
		r.Do("POST", "/silences", `{"match":{"topic":"a"},"until":"2000-01-01T00:05:30Z","reason":"replay"}`)
		r.Cluster.Groups["g"][1].End = 50
		r.Poll(1)
		hook.NotifyErr = nil
		r.Poll(1)
		expectAt(t, r, "webhook", "main.g is past its alarm threshold on topic b")
		r.Poll(3)
		expectAt(t, r, "webhook", "main.g is past its alarm threshold on topic a")
	})
}

func TestDeletingAnOldReferenceIsNoRecovery(t *testing.T) {
	const yaml = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{alarm: {records: 10}}]
notify: [{type: webhook, url: "env:OLD", match: {topic: a}}]`
	harness.Run(t, yaml, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Groups["g"] = []*harness.Partition{{Topic: "a", End: 50}, {Topic: "b"}}
		r.Poll(1)
		expectAt(t, r, "webhook", "main.g is past its alarm threshold")
		r.Cluster.Groups["g"][0].Commit, r.Cluster.Groups["g"][1].End = 50, 50 // the worst part is now on another topic
		r.Recorder.Secrets = map[config.Secret]string{"env:OLD": ""}
		r.Deploy(strings.Replace(yaml, "env:OLD", "env:NEW", 1))
		r.Poll(2)
		expectAt(t, r, "webhook")
	})
}

func TestAnIDThatComesBackDoesNotPageForTroubleThatEndedMeanwhile(t *testing.T) {
	const discovered = `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{alarm: {records: 100}}]`
	const declared = discovered + "\nprocessors: [{id: own, source: main, group: g}]"
	harness.Run(t, declared, func(t *testing.T, r *harness.Harness) {
		keepBehind(r, 500, 1)
		r.Deploy(discovered)
		keepBehind(r, 0, 6)
		expectMessages(t, r, "own is past its alarm threshold", "main.g is out of trouble")
		r.Deploy(declared)
		r.Sweep()
		for _, m := range r.Recorder.TakeMessages() {
			if strings.Contains(m.Subject, "threshold") {
				t.Errorf("it was told %q of a consumer that has caught up", m.Subject)
			}
		}
	})
}
