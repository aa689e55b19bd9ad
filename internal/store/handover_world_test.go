package store_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/test/support/harness"
)

// The handover is a deployment with every kind of alert open, as version 1 of the notification log stored it.
// Commit bc28e65 wrote testdata/handover.*, by running this world for handoverPolls: once as serve on a data file, and once
// as a stack on DynamoDB. It first muted main.muted, and silenced `name: by-patt.*`, `labels: {team: search}` and `id: by-topic, topic: t`.
const (
	handoverPolls  = 40
	handoverConfig = `
url: http://127.0.0.1:8080
webhook: {url: "env:DEFAULT"}
sources:
  main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}
  far: {type: kafka, brokers: ["127.0.0.1:2"]}
rules:
  - {match: {name: "orders|by-topic", topic: t}, alarm: {records: 5}}
  - {match: {name: "orders|stalled"}, labels: {team: payments}}
  - {match: {name: by-label}, labels: {team: search}}
  - {match: {name: "torn|blip"}, labels: {team: night}}
  - {match: {name: "dormant|stopped"}, alertDormant: false, forgetAfter: 20m}
notify:
  - {type: pagerduty, url: "env:PAGERDUTY", routingKey: "env:KEY"}
  - {type: alertmanager, url: "env:ALERTMANAGER"}
  - {type: webhook, url: "env:TENANTS", headers: {X-Tenant: "env:A"}, match: {labels: {team: payments}}}
  - {type: webhook, url: "env:TENANTS", headers: {X-Tenant: "env:B"}, match: {labels: {team: night}}}
  - {type: webhook, name: down, url: "env:DOWN", match: {labels: {team: night}}}
processors:
  - {id: orders, source: main, group: orders}
  - {id: by-topic, source: main, group: by-topic}
  - {id: remote, source: far, group: remote}`
)

// handover is the world, and the receivers' side of their requests.
type handover struct {
	*harness.Harness
	now       time.Time
	main, far harness.Cluster
	// healed ends all the trouble, and back ends that of the receiver named down.
	healed, back bool
	// speedsUp lets those that are behind gain ground first, so that their healing is not taken for a skip.
	speedsUp bool

	mu    sync.Mutex
	posts []post
}

// post is what a receiver took: one webhook, one PagerDuty event, or one of Alertmanager's alerts.
type post struct {
	To string
	// Says is a webhook's subject, PagerDuty's action, or whether Alertmanager's alert is "firing" or "ended".
	Says string
	// Key is PagerDuty's dedup_key, or Alertmanager's labels.
	Key string
}

func newHandover(t *testing.T, now time.Time) *handover {
	h := &handover{now: now}
	open := func(ctx context.Context, s *config.Source, env source.Env) (source.Source, error) {
		if s.Name == "far" {
			return h.far.Open(ctx, s, env)
		}
		return h.main.Open(ctx, s, env)
	}
	h.Harness = harness.New(t, handoverConfig, open, func() time.Time { return h.now })
	return h
}

// poll moves on a minute, to the poll of that number.
func (h *handover) poll(n int64) {
	h.now = h.now.Add(time.Minute)
	stallsAt := func(poll int64) []*harness.Partition { return []*harness.Partition{{Commit: min(n, poll), End: n}} }
	groups := map[string][]*harness.Partition{
		"healthy":    stallsAt(n),
		"orders":     {{Commit: 60 * n, End: 100 * n}},
		"by-topic":   {{Commit: 60 * n, End: 100 * n}},
		"stalled":    stallsAt(2),
		"stopped":    {{Commit: min(n, 4), End: n, Detached: n > 4}},
		"torn":       append(stallsAt(6), stallsAt(n)...),
		"blip":       stallsAt(8),
		"muted":      stallsAt(2),
		"by-pattern": stallsAt(2),
		"by-label":   stallsAt(2),
	}
	for i := range 6 {
		groups[fmt.Sprint("herd-", i)] = stallsAt(12)
	}
	if n >= 25 {
		groups["torn"][1].Broken, groups["blip"], h.far.Down = "no leader", stallsAt(n), harness.ErrRefused
	}
	if h.speedsUp {
		groups["orders"][0].Commit, groups["by-topic"][0].Commit = 60*n+400, 60*n+400
	}
	if h.healed {
		h.far.Down = nil
		for _, partitions := range groups {
			for _, p := range partitions {
				*p = harness.Partition{Commit: p.End, End: p.End}
			}
		}
	}
	groups["dormant"] = []*harness.Partition{{End: 9, Detached: true}}
	h.main.Groups, h.far.Groups = groups, map[string][]*harness.Partition{"remote": stallsAt(n)}
	h.Work(h.Plan())
	h.Sweep()
}

func (h *handover) answers() map[string]any {
	return answersTo(h.Harness, "/processors", "/processors/orders/backlog/history", "/processors/remote/backlog/history",
		"/processors/main.torn/backlog/history", "/processors/main.torn/backlog/parts")
}

// Resolve makes env:NAME a URL that ends with name.
func (h *handover) Resolve(_ context.Context, ref config.Secret) (string, error) {
	return "http://127.0.0.1:1/" + strings.ToLower(strings.TrimPrefix(string(ref), "env:")), nil
}

// RoundTrip answers for every receiver.
func (h *handover) RoundTrip(req *http.Request) (*http.Response, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	to := strings.Split(req.URL.Path, "/")[1] + strings.TrimPrefix(req.Header.Get("X-Tenant"), "http://127.0.0.1:1")
	if to == "down" && !h.back {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
	}
	posts, err := readPosts(to, req.Body)
	h.posts = append(h.posts, posts...)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func readPosts(to string, body io.Reader) (posts []post, _ error) {
	if to != "alertmanager" {
		var m struct {
			Subject string
			Action  string `json:"event_action"`
			Key     string `json:"dedup_key"`
		}
		err := json.NewDecoder(body).Decode(&m)
		return []post{{to, m.Subject + m.Action, m.Key}}, err
	}
	var alerts []struct {
		Labels map[string]string
		EndsAt time.Time
	}
	err := json.NewDecoder(body).Decode(&alerts)
	for _, a := range alerts {
		p := post{to, "ended", fmt.Sprint(a.Labels)}
		if (time.Until(a.EndsAt) - 24*time.Hour).Abs() < time.Minute { // it is dated by the real clock
			p.Says = "firing"
		}
		posts = append(posts, p)
	}
	return posts, err
}

func (h *handover) takePosts() (posts []post) {
	h.mu.Lock()
	defer h.mu.Unlock()
	posts, h.posts = h.posts, nil
	return posts
}

// handoverRecord is what the API answered at the end, and what the receivers had taken by then, less repeats.
type handoverRecord struct {
	Answers  map[string]any
	Silences []any
	Posts    []post
}
