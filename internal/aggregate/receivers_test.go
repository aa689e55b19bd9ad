package aggregate_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sourcebacklog/internal/aggregate"
	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify"
	"sourcebacklog/test/support/harness"
)

func withReceivers(receivers ...string) string {
	return `
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
notify: [` + strings.Join(receivers, ", ") + `]`
}

const pager = `{type: pagerduty, name: pager, routingKey: "env:KEY"}`

// runPaged starts with one alert open at the pager.
func runPaged(t *testing.T, test func(t *testing.T, r *harness.Harness, key string)) {
	t.Helper()
	harness.Run(t, withReceivers(pager), func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("g", 5)
		r.Poll(12)
		test(t, r, expectAt(t, r, "pager", "main.g is STALLED")[0].Key)
	})
}

func TestTenantsAtOneURLKeepTheirOwnAlerts(t *testing.T) {
	const tenant = `{type: alertmanager, name: %s, url: "env:AM", headers: {X-Scope-OrgID: "env:%[1]s"}, match: {name: "%[1]s-.*"}}`
	harness.Run(t, withReceivers(fmt.Sprintf(tenant, "SHOP")), func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("SHOP-orders", 5)
		r.Poll(12)
		r.Recorder.Receiver("SHOP").TakeMessages()
		r.Deploy(withReceivers(fmt.Sprintf(tenant, "ADS"), fmt.Sprintf(tenant, "SHOP")))
		r.Poll(1)
		expectAt(t, r, "ADS")
		expectAt(t, r, "SHOP", "main.SHOP-orders is STALLED")
	})
}

func TestARemovedReceiversAlertsAreClosed(t *testing.T) {
	runPaged(t, func(t *testing.T, r *harness.Harness, key string) {
		r.Deploy(withReceivers())
		r.Poll(3)
		if m := expectAt(t, r, "pager", "main.g is no longer alerted on")[0]; m.State != alert.Retired || m.Key != key || !m.Closes {
			t.Errorf("it was sent %s on %s, want %s resolved", m.State, m.Key, key)
		}
	})
}

func TestAnAlertThatCannotBeClosedIsNamedInTheLog(t *testing.T) {
	runPaged(t, func(t *testing.T, r *harness.Harness, key string) {
		r.Recorder.TakeMessages()
		r.Recorder.Receiver("pager").NotifyErr = errors.New("env:KEY is not set")
		r.Deploy(withReceivers())
		r.Poll(62)
		_, after, found := strings.Cut(r.Recorder.Log(), "close it there")
		if line, rest, _ := strings.Cut(after, "\n"); !found || !strings.Contains(line, key) || strings.Contains(rest, "pager") {
			t.Errorf("the log does not end by naming %s: %s", key, after)
		}
		expectMessages(t, r) // a receiver that has left is not one that is failing
	})
}

func TestARenamedReferenceKeepsItsAlerts(t *testing.T) {
	for oldValue, toldAgain := range map[string][]string{"s3cret": nil, "": {"main.g is STALLED"}} {
		runPaged(t, func(t *testing.T, r *harness.Harness, key string) {
			r.Recorder.Secrets = map[config.Secret]string{"env:KEY": oldValue, "env:PAGER_KEY": "s3cret"}
			r.Deploy(withReceivers(strings.Replace(pager, "env:KEY", "env:PAGER_KEY", 1)))
			r.Poll(3)
			expectAt(t, r, "pager", toldAgain...)
			if named := strings.Contains(r.Recorder.Log(), key); named != (oldValue == "") {
				t.Errorf("where the old reference holds %q, the log names the alert: %v", oldValue, named)
			}
			r.Cluster.Groups["g"][0].Commit = 5
			r.Poll(1)
			if m := expectAt(t, r, "pager", "main.g is out of trouble")[0]; m.Key != key {
				t.Errorf("it was resolved on %s, want %s", m.Key, key)
			}
		})
	}
}

// picky refuses the messages about some components.
type picky struct{ notify.Notifier }

func (p picky) Notify(ctx context.Context, m alert.Message) error {
	if strings.Contains(m.Subject, "bad") {
		return fmt.Errorf("it answered 400: %w", notify.ErrRefused)
	}
	return p.Notifier.Notify(ctx, m)
}

func TestRefusedMessagesHoldUpNoOtherAndAreReportedOnce(t *testing.T) {
	harness.Run(t, withReceivers(`{type: slack, url: "env:SLACK"}`), func(t *testing.T, r *harness.Harness) {
		deps := r.Aggregator.Deps
		deps.Topic = picky{r.Recorder}
		r.Aggregator = aggregate.New(deps)
		for _, group := range []string{"bad1", "bad2", "bad3", "good"} {
			r.Cluster.Set(group, 5)
		}
		r.Poll(15)
		r.Cluster.Groups["good"][0].Commit = 5
		r.Poll(3)
		expectMessages(t, r, "main.good is STALLED", "main.good is out of trouble")
		expectAt(t, r, "slack", "main.bad1 is STALLED", "main.bad2 is STALLED", "main.bad3 is STALLED", "main.good is STALLED",
			"receiver default refuses some messages", "main.good is out of trouble")
	})
}

func TestACatchAllThatIsDownPagesNoTeam(t *testing.T) {
	runTeams(t, func(t *testing.T, r *harness.Harness) {
		r.Recorder.NotifyErr = errors.New("it answered 503")
		r.Cluster.Set("pay", 5)
		r.Poll(20)
		expectAt(t, r, "payments", "main.pay is STALLED")
		expectAt(t, r, "search")
		if failing := swept(r)["ReceiversFailing"]; failing != 1 || !strings.Contains(r.Recorder.Log(), "receiver default takes no messages") {
			t.Errorf("the metric is %v, and the log is %s", failing, r.Recorder.Log())
		}
	})
}
