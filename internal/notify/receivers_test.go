package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sourcebacklog/internal/aggregate"
	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify"
	"sourcebacklog/internal/notify/kinds"
	"sourcebacklog/test/support/fake/receivers"
	"sourcebacklog/test/support/harness"
)

type secrets map[config.Secret]string

func (s secrets) Resolve(_ context.Context, ref config.Secret) (string, error) { return s[ref], nil }

// inProcess is a transport that calls a handler, so that a receiver can be reached in simulated time.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	return w.Result(), r.Context().Err()
}

func envOf(service http.Handler) notify.Env {
	return notify.Env{Transport: inProcess{service}, Secrets: secrets{
		"env:URL": "http://127.0.0.1:1/s3cret-path\n", "env:KEY": receivers.RoutingKey, "env:WRONG": "wr0ng-key", "env:AUTH": "Bearer t0ken",
	}}
}

const (
	toSlack     = `{type: slack, url: "env:URL"}`
	toPagerDuty = `{type: pagerduty, url: "env:URL", routingKey: "env:KEY"}`
)

// run gives a test the real steps, with one receiver that is the service.
func run(t *testing.T, receiver string, service http.Handler, test func(*testing.T, *harness.Harness)) {
	t.Helper()
	harness.Run(t, `
url: https://backlog.example.com
sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}
rules: [{runbook: "https://wiki.example.com/a?b=1&c=2"}, {match: {name: batch}, labels: {severity: warning}}]
notify: [`+receiver+`]`, func(t *testing.T, r *harness.Harness) {
		deps := r.Aggregator.Deps
		deps.Receivers = envOf(service)
		r.Aggregator = aggregate.New(deps)
		test(t, r)
	})
}

func drain(r *harness.Harness, groups ...string) {
	for _, group := range groups {
		p := r.Cluster.Groups[group][0]
		p.Commit = p.End
	}
	r.Poll(1)
}

func TestSlackGetsAllThatIsNeededAndANameMentionsNobody(t *testing.T) {
	slack := &receivers.Slack{}
	run(t, toSlack, slack, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("<!channel> @here & <@U1>", 1200)
		r.Poll(12)
		posts, _ := slack.Posts()
		if len(posts) != 1 || posts[0].Mentions != nil {
			t.Fatalf("posted %+v", posts)
		}
		for _, want := range []string{
			"is STALLED*", "(&lt;!channel&gt; @here &amp; &lt;@U1&gt;)", "Cause: data has waited unmoved for 10m", "1,200 waiting, the oldest for at least 10m", "worst part t/0",
			"<https://backlog.example.com/#/processors/main.", "<https://wiki.example.com/a?b=1&amp;c=2|Runbook>", "`backlog peek main.",
		} {
			if !strings.Contains(posts[0].Text, want) {
				t.Errorf("%q is not in\n%s", want, posts[0].Text)
			}
		}
	})
}

func TestSlacksRateLimitIsWaitedOutAndNothingIsLostOrRepeated(t *testing.T) {
	slack := &receivers.Slack{}
	run(t, toSlack, slack, func(t *testing.T, r *harness.Harness) {
		for i := range 5 {
			r.Cluster.Set(fmt.Sprint("g", i), 1)
		}
		r.Poll(11)
		if posts, limited := slack.Posts(); len(posts) != 5 || limited == 0 {
			t.Errorf("one sweep made %d posts, and met %d limits", len(posts), limited)
		}
		r.Poll(3)
		if posts, _ := slack.Posts(); len(posts) != 5 {
			t.Errorf("%d posts", len(posts))
		}
	})
}

func TestTheLargestMessagesFitEachService(t *testing.T) {
	slack, pagerDuty := &receivers.Slack{}, &receivers.PagerDuty{}
	for receiver, service := range map[string]http.Handler{toSlack: slack, toPagerDuty: pagerDuty} {
		for _, groups := range []int{1, 40} {
			run(t, receiver, service, func(_ *testing.T, r *harness.Harness) {
				for i := range groups {
					r.Cluster.Groups[fmt.Sprint(strings.Repeat("<", 250), i)] = []*harness.Partition{{Broken: strings.Repeat("<é", 5000)}}
				}
				r.Poll(5)
			})
		}
	}
	if posts, _ := slack.Posts(); len(posts) != 2 || len(pagerDuty.Alerts()) != 2 {
		t.Errorf("Slack took %d, and PagerDuty %d", len(posts), len(pagerDuty.Alerts()))
	}
}

func TestPagerDutyIsTriggeredUpdatedAndResolvedOnOneKey(t *testing.T) {
	pagerDuty := &receivers.PagerDuty{}
	run(t, toPagerDuty, pagerDuty, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("batch", 5)
		r.Poll(11)
		r.Cluster.Groups["batch"][0].Detached = true
		r.Poll(1)
		drain(r, "batch")
		alerts := pagerDuty.Alerts()
		if len(alerts) != 1 || len(alerts[0].Triggers) != 2 || !alerts[0].Resolved || alerts[0].Key != "backlog.example.com/component/main.batch" {
			t.Fatalf("got %+v", alerts)
		}
		first, second := alerts[0].Triggers[0], alerts[0].Triggers[1]
		if p := first.Payload; p.Summary != "main.batch is STALLED: nothing has been committed for 10m, though data waits" || p.Severity != "warning" || p.Component != "main.batch" ||
			len(first.Links) != 2 || !strings.HasPrefix(second.Payload.Summary, "main.batch is STOPPED") {
			t.Errorf("got %+v", alerts[0].Triggers)
		}
	})
}

func TestAGroupIsOnePagerDutyAlertUntilItsLastComponentRecovers(t *testing.T) {
	pagerDuty := &receivers.PagerDuty{}
	run(t, toPagerDuty, pagerDuty, func(t *testing.T, r *harness.Harness) {
		groups := strings.Fields("a b c d e f g h")
		for _, group := range groups {
			r.Cluster.Set(group, 1)
		}
		r.Poll(11)
		for _, some := range [][]string{groups[:6], groups[6:7], groups[7:]} {
			if alerts := pagerDuty.Alerts(); len(alerts) != 1 || alerts[0].Resolved {
				t.Fatalf("before %s recover, there is %+v", some, alerts)
			}
			drain(r, some...)
		}
		if alerts := pagerDuty.Alerts(); len(alerts) != 1 || !alerts[0].Resolved {
			t.Errorf("at the end there is %+v", alerts)
		}
	})
}

func TestAlertsThatOpenedApartAreEachResolvedThroughPagerDutysRateLimit(t *testing.T) {
	pagerDuty := &receivers.PagerDuty{PerMinute: 3}
	run(t, toPagerDuty, pagerDuty, func(t *testing.T, r *harness.Harness) {
		groups := strings.Fields("a b c d e f g h")
		for _, group := range groups {
			r.Cluster.Set(group, 1)
			r.Poll(1)
		}
		r.Poll(11)
		unresolved := func() int {
			return len(slices.DeleteFunc(pagerDuty.Alerts(), func(a receivers.PagerDutyAlert) bool { return a.Resolved }))
		}
		if drain(r, groups...); unresolved() != 5 {
			t.Errorf("%d are open after one sweep", unresolved())
		}
		if r.Poll(2); unresolved() != 0 || len(pagerDuty.Alerts()) != len(groups) {
			t.Errorf("got %+v", pagerDuty.Alerts())
		}
	})
}

func sendSample(t *testing.T, env notify.Env, r *config.Receiver) alert.Outcome {
	trouble, recovery := alert.Sample(r, "prod", "", time.Now())
	return notify.Send(t.Context(), env.Open(r), []alert.Message{trouble, recovery}, time.Now)
}

func TestAWebhookGetsTheJSONAndItsHeaders(t *testing.T) {
	var got []string
	hook := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m alert.Message
		err := json.NewDecoder(r.Body).Decode(&m)
		got = append(got, fmt.Sprintln(m.State, m.Test, r.Header.Get("Authorization"), r.URL.Path, err))
	})
	sendSample(t, envOf(hook), &config.Receiver{Type: kinds.Webhook, URL: "env:URL", Headers: map[string]config.Secret{"Authorization": "env:AUTH"}})
	if want := []string{"TROUBLE true Bearer t0ken /s3cret-path <nil>\n", "RECOVERED true Bearer t0ken /s3cret-path <nil>\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

type unreachable struct{}

func (unreachable) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, syscall.ECONNREFUSED
}

func TestAFailureNamesItsCauseAndNoCredentialAndAnEndNeverOvertakesItsAlert(t *testing.T) {
	echo := envOf(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "cannot POST "+r.URL.Path+" as "+r.Header.Get("Authorization"), http.StatusNotFound)
	}))
	dead := envOf(nil)
	dead.Transport = unreachable{}
	hook := &config.Receiver{Type: kinds.Webhook, URL: "env:URL", Headers: map[string]config.Secret{"Authorization": "env:AUTH"}}
	for want, o := range map[string]alert.Outcome{
		"it answered 404 Not Found":     sendSample(t, echo, hook),
		"posting: connection refused":   sendSample(t, dead, hook),
		"it answered 302 Found":         sendSample(t, envOf(http.RedirectHandler("/login", http.StatusFound)), hook),
		"env:WRONG does not hold a URL": sendSample(t, echo, &config.Receiver{Type: kinds.Slack, URL: "env:WRONG"}),
		"the routing key is not valid":  sendSample(t, envOf(&receivers.PagerDuty{}), &config.Receiver{Type: kinds.PagerDuty, URL: "env:URL", RoutingKey: "env:WRONG"}),
	} {
		text := fmt.Sprint(o.Err)
		if !strings.Contains(text, want) || strings.Contains(text, "s3cret") || strings.Contains(text, "wr0ng") || o.Failures != 1 || o.Delivered != nil {
			t.Errorf("got %+v, want one failure with %q", o, want)
		}
	}
}

func TestAlertmanagerIsGivenAlertsAndTheirEndsAgainEachMinuteUnderTheSameLabels(t *testing.T) {
	var got []string
	service := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var alerts []struct {
			Labels config.Labels
			EndsAt time.Time
		}
		_ = json.NewDecoder(r.Body).Decode(&alerts) // a bad body gives no alerts
		for _, a := range alerts {
			got = append(got, fmt.Sprint(r.URL.Path, " ", a.Labels, " ", a.EndsAt.After(time.Now())))
		}
	})
	run(t, `{type: alertmanager, url: "env:URL"}`, service, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("batch", 5)
		r.Poll(12)
		r.Cluster.Groups["batch"][0].Detached = true
		r.Poll(1)
		drain(r, "batch")
		r.Poll(9)
		const same = "/s3cret-path/api/v2/alerts alertname=BacklogComponent,component=main.batch,deployment=backlog.example.com,severity=warning,source=main "
		// Replicas may share the address, so the end too is sent each minute, for five.
		if want := append(slices.Repeat([]string{same + "true"}, 3), slices.Repeat([]string{same + "false"}, 5)...); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}
