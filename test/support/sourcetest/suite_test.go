package sourcetest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/test/support/sourcetest"
)

// faultVariable names the one flaw that TestAQueueInMemoryConforms is to be run with.
const faultVariable = "SOURCETEST_FAULT"

// queue is both a system and its source. It is sound unless it has a fault.
type queue struct {
	fault string
	env   source.Env

	mu              sync.Mutex
	payload         []byte
	done, end       int64
	groups, opens   int
	broken, limited bool
	// start is the first message that has not expired.
	start int64
}

// settings are those of the queue's source, and of its consumers.
type settings struct{}

func (settings) Identity() string                          { return "" }
func (settings) Address() string                           { return "" }
func (settings) ConsumerName() string                      { return "" }
func (settings) Grants([]config.TargetSpec) []config.Grant { return nil }
func (settings) Traits(config.DiscoverSpec) config.Traits {
	return config.Traits{CanPeek: config.Always}
}

func (*queue) Config() *config.Config {
	cfg := &config.Config{Sources: map[string]*config.Source{"memory": {Type: "memory", Spec: settings{}}}}
	for _, id := range []string{sourcetest.Present, sourcetest.Missing} {
		cfg.Processors = append(cfg.Processors, &config.Processor{Component: config.Component{ID: id}, Source: "memory", Target: settings{}})
	}
	return cfg.Prepare()
}

func (q *queue) Open(_ context.Context, _ *config.Source, env source.Env) (source.Source, error) {
	q.env = env
	q.opens++
	return q, nil
}

func (q *queue) Produce(_ *testing.T, n int, payload []byte) int64 {
	q.end, q.payload = q.end+int64(n), payload
	return int64(len(payload))
}

func (q *queue) Consume(_ *testing.T, n int)   { q.done += int64(n) }
func (q *queue) NextTime(*testing.T) time.Time { return time.Unix(q.done, 0) }
func (q *queue) Expire(*testing.T)             { q.start = q.end }
func (q *queue) State(*testing.T) string       { return fmt.Sprint(q.done, q.groups) }
func (q *queue) Break(*testing.T)              { q.broken = true }
func (*queue) DatesMessagesItself()            {}
func (*queue) Close()                          {}

func (q *queue) LimitBudget(*config.Config) int {
	q.limited = true
	return 10
}

func (q *queue) reach(ctx context.Context, p *config.Processor) error {
	switch {
	case q.broken && q.fault != "hides an outage":
		if q.fault != "counts no errors" {
			q.env.FetchErrors.Add(1)
		}
		return errors.New("unreachable")
	case p.ID == sourcetest.Missing && q.fault == "creates a group":
		q.groups++
		return source.ErrNotFound
	case p.ID == sourcetest.Missing && q.fault != "invents a consumer":
		return source.ErrNotFound
	case q.fault == "ignores its context":
		return nil
	}
	return ctx.Err()
}

func (q *queue) Measure(ctx context.Context, req source.Request) (results []source.Result, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, target := range req.Targets {
		result := source.Result{Err: q.reach(ctx, target.Processor)}
		if result.Err == nil {
			result.Parts = []backlog.Reading{q.reading()}
		}
		results = append(results, result)
	}
	return results, nil
}

func (q *queue) reading() backlog.Reading {
	r := backlog.Reading{ID: "0", Basis: backlog.Counted, Position: fmt.Sprint(q.done), Done: backlog.Of(q.done), End: backlog.Of(q.end)}
	r.Backlog = backlog.Backlog{Counts: backlog.Counts{Records: backlog.Of(q.end - max(q.done, q.start))}, Precision: backlog.Exact}
	if r.Backlog.Positive() {
		r.OldestWaiting = time.Unix(q.done, 0)
	}
	if q.limited {
		r.Backlog.Records, r.Backlog.Precision = backlog.Of(1), backlog.AtLeast
	}
	if q.start > q.done && q.fault != "hides a loss" {
		r.LostToRetention = backlog.Of(q.start - q.done)
	}
	switch q.fault {
	case "dates the last consumed":
		if r.Backlog.Positive() {
			r.OldestWaiting = time.Unix(q.done-1, 0)
		}
	case "has no age beyond its budget":
		if q.limited {
			r.OldestWaiting = time.Time{}
		}
	case "overcounts":
		r.Backlog = backlog.Backlog{Counts: backlog.Counts{Records: backlog.Of(q.end + 1)}, Precision: backlog.AtLeast}
	case "miscounts bytes":
		r.Backlog.Bytes = backlog.Of(0)
	case "moves with the producer":
		r.Position = fmt.Sprint(q.done, q.end)
	case "never moves":
		r.Position = "0"
	case "forgets on reopening":
		r.Position = fmt.Sprint(q.done, q.opens)
	case "is done too soon":
		r.Done = r.End
	case "stores a payload":
		r.Cursor = q.payload
	case "logs a payload":
		q.env.Log.Debug("read", "value", q.payload)
	case "logs a secret":
		q.env.Log.Debug("connected", "password", sourcetest.SecretValue)
	}
	return r
}

func (q *queue) Peek(ctx context.Context, p *config.Processor, opts backlog.PeekOptions) (messages []backlog.Message, _ error) {
	if err := q.reach(ctx, p); err != nil {
		return nil, err
	}
	if opts.Part != "" {
		return nil, source.ErrNotFound
	}
	if q.fault == "peeks by subscribing" {
		q.groups++
	}
	for i := q.done; i < q.end && len(messages) < opts.Count; i++ {
		messages = append(messages, backlog.Message{Position: fmt.Sprint(i), Payload: q.payload, Size: int64(len(q.payload))})
	}
	return messages, nil
}

func TestAQueueInMemoryConforms(t *testing.T) {
	sourcetest.Run(t, func(*testing.T) sourcetest.Subject { return &queue{fault: os.Getenv(faultVariable)} })
}

func TestTheSuiteCatchesEachBrokenPromise(t *testing.T) {
	for fault, complaint := range map[string]string{
		"overcounts":                   "(exact: false), but",
		"miscounts bytes":              "of 0 bytes (exact: true)",
		"moves with the producer":      "hides a dead consumer",
		"never moves":                  "stalls a live one",
		"forgets on reopening":         "reopening moved the position",
		"is done too soon":             "has reached the earlier end",
		"dates the last consumed":      "but the next was written at",
		"has no age beyond its budget": "but the next was written at",
		"hides a loss":                 "reads as CAUGHT_UP",
		"hides an outage":              "want an error that names the cause",
		"counts no errors":             "no fetch error was counted",
		"ignores its context":          "want an error that names the cause",
		"invents a consumer":           "want source.ErrNotFound",
		"creates a group":              "the system was disturbed",
		"peeks by subscribing":         "the system was disturbed",
		"stores a payload":             "a reading holds",
		"logs a payload":               "the log holds",
		"logs a secret":                "the log holds",
	} {
		t.Run(fault, func(t *testing.T) {
			suite := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestAQueueInMemoryConforms$", "-test.failfast")
			suite.Env = append(os.Environ(), faultVariable+"="+fault)
			if out, err := suite.CombinedOutput(); err == nil || !strings.Contains(string(out), complaint) {
				t.Errorf("the suite ended with %v, and did not say %q:\n%s", err, complaint, out)
			}
		})
	}
}
