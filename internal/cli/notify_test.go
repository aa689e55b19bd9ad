package cli

import (
	"net/http/httptest"
	"testing"

	"sourcebacklog/test/support/fake/receivers"
)

func TestASampleReachesEachReceiverAndAFailureIsNamed(t *testing.T) {
	isolate(t)
	slack, pagerDuty := &receivers.Slack{}, &receivers.PagerDuty{}
	slackServer, pagerDutyServer := httptest.NewServer(slack), httptest.NewServer(pagerDuty)
	defer slackServer.Close()
	defer pagerDutyServer.Close()
	t.Setenv("SLACK", slackServer.URL)
	t.Setenv("PD", pagerDutyServer.URL)
	t.Setenv("KEY", receivers.RoutingKey)
	write(t, "backlog.yaml", `
webhook: {url: "env:UNSET_HOOK"}
notify: [{type: slack, url: "env:SLACK", match: {labels: {team: pay}}}, {type: pagerduty, url: "env:PD", routingKey: "env:KEY"}]`)
	run(t, "notify").expect(t, exitOK, "slack (slack) is told of labels:team=pay", "default (webhook) is told of everything")
	run(t, "notify --test slak").expect(t, exitUsage, "only default, slack, pagerduty")
	run(t, "notify --test").expect(t, exitFailed, "slack: sent", "pagerduty: sent", "default: FAILED: secret env:UNSET_HOOK")
	if posts, _ := slack.Posts(); len(posts) != 2 || len(pagerDuty.Alerts()) != 1 || !pagerDuty.Alerts()[0].Resolved {
		t.Errorf("Slack has %+v, and PagerDuty %+v", posts, pagerDuty.Alerts())
	}
	write(t, "backlog.yaml", "interval: 1m")
	run(t, "notify --test").expect(t, exitUsage, "has no receiver")
}
