package incidents

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sourcebacklog/internal/cli"
	"sourcebacklog/internal/source/kafka"
	"sourcebacklog/test/support/harness"
)

// The limits that `backlog init` writes or leaves at their defaults, and that on idleness.
const (
	stallAfter     = 10 * minute
	ageLimit       = 10 * minute
	retentionLimit = 0.5
	alarmFor       = 3 * minute
	idleLimit      = 10 * minute
)

// shown is what the API says of a component.
type shown struct {
	Name              string          `json:"name"`
	Status            string          `json:"status"`
	ItemCount         *float64        `json:"itemCount"`
	ConsumeRate       *float64        `json:"consumeRate"`
	ProduceRate       *float64        `json:"produceRate"`
	Findings          []finding       `json:"findings"`
	Diagnosis         diagnosis       `json:"diagnosis"`
	ConsumersNeeded   *int            `json:"consumersNeeded"`
	TimeToLossSeconds *float64        `json:"timeToLossSeconds"`
	SkippedTotal      float64         `json:"skippedTotal"`
	LastSkip          json.RawMessage `json:"lastSkip"`
	GroupState        string          `json:"groupState"`
	LastArrival       time.Time       `json:"lastArrival"`
	RetentionUsed     *float64        `json:"retentionUsed"`
}

type finding struct {
	Kind     string `json:"kind"`
	Severity string `json:"severity"`
}

type diagnosis struct {
	Code   string `json:"code"`
	Text   string `json:"text"`
	Advice string `json:"advice"`
}

// message is what a webhook is sent.
type message struct {
	State          string `json:"state"`
	Severity       string `json:"severity"`
	Subject        string `json:"subject"`
	Components     []told `json:"components"`
	ComponentCount int    `json:"componentCount"`
}

// told is what a message says of one component.
type told struct {
	Name      string    `json:"name"`
	Findings  []finding `json:"findings"`
	Diagnosis diagnosis `json:"diagnosis"`
	Cause     string    `json:"cause"`

	// message is the one that it came in.
	message *message
}

// product is the real Kafka source, and the real report, aggregate and api steps, on the world's clock.
type product struct {
	*harness.Harness
	second atomic.Int64
}

func startProduct(t *testing.T, b *broker) *product {
	p := &product{}
	// A poll comes a moment after the second whose records it sees.
	now := func() time.Time { return timeOf(int(p.second.Load())).Add(50 * time.Millisecond) }
	p.Harness = harness.New(t, configFor(t, b), kafka.Open, now)
	return p
}

// configFor is what `backlog init` writes, with a rule for each batch job and for each service whose producer may die.
func configFor(t *testing.T, b *broker) string {
	var starter, complaints strings.Builder
	if cli.Run(t.Context(), []string{"init", "kafka://" + b.address, "--config", "-"}, cli.Env{Stdout: &starter, Stderr: &complaints}) != 0 {
		t.Fatalf("backlog init failed: %s", &complaints)
	}
	config := starter.String()
	if limits := "alarm: {age: 10m, retention: 50%, for: 3m}"; !strings.Contains(config, limits) {
		t.Fatalf("the oracle's limits are those of %q, which backlog init no longer writes:\n%s", limits, config)
	}
	// The rules are its last key.
	for _, s := range b.services {
		if s.runsEvery > 0 {
			config += fmt.Sprintf("  - {match: {name: %s}, runsEvery: %ds}\n", s.name, s.runsEvery)
		}
		if s.alarmsOnIdle {
			config += fmt.Sprintf("  - {match: {name: %s}, alarm: {idle: %ds}}\n", s.name, idleLimit)
		}
	}
	return config
}

// poll polls and sweeps, and returns what users then see, by group.
func (p *product) poll(second int) (map[string]shown, map[string][]told) {
	p.second.Store(int64(second))
	p.Work(p.Plan())
	p.Sweep()
	p.Recorder.TakeMetrics()
	list := harness.Call[struct{ Processors []shown }](p.Harness, http.StatusOK, http.MethodGet, "/processors", "")
	components := map[string]shown{}
	for _, c := range list.Processors {
		components[c.Name] = c
	}
	return components, p.takeMessages()
}

func (p *product) takeMessages() map[string][]told {
	byGroup := map[string][]told{}
	for _, sent := range p.Recorder.TakeMessages() {
		body, err := json.Marshal(sent)
		p.Must(err)
		m := &message{}
		p.Must(json.Unmarshal(body, m))
		if len(m.Components) == 0 || len(m.Components) < m.ComponentCount {
			p.T.Fatalf("a message does not name all that it is about, so it cannot be judged: %s", body)
		}
		for _, c := range m.Components {
			c.message = m
			byGroup[c.Name] = append(byGroup[c.Name], c)
		}
	}
	return byGroup
}
