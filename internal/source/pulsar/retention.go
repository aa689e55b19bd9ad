package pulsar

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/source/connect"
)

const (
	// policyLife is how long a topic's policies, or a refusal to show them, are kept.
	policyLife = 10 * time.Minute
	// policyTime limits the reading of policies in one poll. The rest are read by the next.
	policyTime = 5 * time.Second
)

// retention is when a broker deletes messages that are not acknowledged. A limit of 0 is none.
type retention struct {
	// known is false where the policies could not be read.
	known bool
	// seconds is the TTL or an evicting quota's time, whichever is less, and bytes an evicting quota's size.
	seconds, bytes int64
	// evicts says that a backlog quota deletes messages, where others hold up the producers.
	evicts bool
}

// quota is a backlog quota. A limit that is not positive is none.
type quota struct {
	LimitSize, LimitTime int64
	Policy               string
}

func newRetention(ttl int64, quotas map[string]quota) retention {
	const eviction = "consumer_backlog_eviction"
	r := retention{known: true, seconds: max(ttl, 0)}
	if q := quotas["destination_storage"]; q.Policy == eviction && q.LimitSize > 0 {
		r.evicts, r.bytes = true, q.LimitSize
	}
	if q := quotas["message_age"]; q.Policy == eviction && q.LimitTime > 0 {
		r.evicts = true
		if r.seconds == 0 || q.LimitTime < r.seconds {
			r.seconds = q.LimitTime
		}
	}
	return r
}

// limits gives the reading's RetentionSeconds and SizeLimitPerMille.
func (p *part) limits() (seconds, perMille backlog.Count) {
	if p.retention.seconds > 0 {
		seconds = backlog.Of(p.retention.seconds)
	}
	if p.retention.bytes > 0 && p.sub.BacklogSize > 0 {
		perMille = backlog.Of(int64(min(1000, 1000*float64(p.sub.BacklogSize)/float64(p.retention.bytes))))
	}
	return seconds, perMille
}

// policyCache holds retention by topic. A topic with no name stands for a namespace whose topics all have the same answer.
type policyCache struct {
	mu      sync.Mutex
	entries map[topic]cachedRetention
}

type cachedRetention struct {
	retention
	until time.Time
}

func (c *policyCache) get(t topic, now time.Time) (retention, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range []topic{t, {namespace: t.namespace}} {
		if entry := c.entries[key]; now.Before(entry.until) {
			return entry.retention, true
		}
	}
	return retention{}, false
}

func (c *policyCache) put(t topic, r retention, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[t] = cachedRetention{r, now.Add(policyLife)}
}

func (c *policyCache) dropExpired(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(_ topic, entry cachedRetention) bool { return !now.Before(entry.until) })
}

// readRetention gives each topic's parts their retention. It never fails a poll: only a tenant's admin may read policies.
func (s *Source) readRetention(ctx context.Context, jobs []*topicJob) {
	ctx, cancel := context.WithTimeout(ctx, policyTime)
	defer cancel()
	now := s.env.Now()
	s.policies.dropExpired(now)
	parallel.Each(jobs, parallelism, func(j *topicJob) {
		t := j.topic
		if parent, ok := t.parent(); ok {
			t = parent // a partition has no policies of its own
		}
		r, cached := s.policies.get(t, now)
		if !cached {
			r = s.askRetention(ctx, t, now)
		}
		for _, p := range j.partitions {
			p.retention = r
		}
	})
}

func (s *Source) askRetention(ctx context.Context, t topic, now time.Time) retention {
	namespace := topic{namespace: t.namespace}
	r, err := s.admin.retention(ctx, t.path(""), "?applied=true")
	if connect.StatusOf(err) == http.StatusMethodNotAllowed { // topics' own policies are turned off
		t = namespace
		r, err = s.admin.retention(ctx, "namespaces/"+t.namespace+"/", "")
	}
	switch status := connect.StatusOf(err); {
	case err != nil && ctx.Err() != nil:
		return r
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		t = namespace
	case err != nil && status != http.StatusNotFound:
		s.env.Log.WarnContext(ctx, "going on without Pulsar's retention policies", "error", connect.Counted(s.env, err))
	}
	s.policies.put(t, r, now)
	return r
}

// retention reads the policies of a topic or a namespace. It leaves its caller to count a failure.
func (a *admin) retention(ctx context.Context, prefix, query string) (retention, error) {
	uncounted := *a
	uncounted.rest.Env.FetchErrors = nil
	read := func(policy string, into any) error {
		c := call{doing: "reading " + prefix + policy, needs: "to be an admin of the tenant", path: prefix + policy + query}
		return uncounted.send(ctx, c, func(_ http.Header, body io.Reader) error {
			if err := json.NewDecoder(body).Decode(into); !errors.Is(err, io.EOF) { // a policy that is not set has no body
				return err
			}
			return nil
		})
	}
	var ttl int64
	if err := read("messageTTL", &ttl); err != nil {
		return retention{}, err
	}
	var quotas map[string]quota
	if err := read("backlogQuotaMap", &quotas); err != nil {
		return retention{}, err
	}
	return newRetention(ttl, quotas), nil
}
