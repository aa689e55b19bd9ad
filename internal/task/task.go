// Package task defines the message that asks the report step to measure.
package task

import (
	"cmp"
	"context"
	"time"

	"sourcebacklog/internal/config"
)

// Task is some whole processors (a queue is one) of one source, to be measured by one invocation.
// It may be delivered twice, late or out of order.
type Task struct {
	Source string `json:"source"`
	// Due is the earliest time at which the task may start. It can lie a few seconds ahead.
	Due time.Time `json:"due"`
	// ConfigHash is a hash of what was to be measured when the task was made.
	ConfigHash string   `json:"definition"`
	Processors []string `json:"processors,omitempty"`
	// Share is this task's fraction of its source's read budget.
	Share float64 `json:"share"`
	// Parts is the size that the planner took the task to have.
	Parts int `json:"parts,omitempty"`
	// Delay is how long a queue holds the task back, so that the tasks of one poll do not all write at once.
	Delay time.Duration `json:"delay,omitempty"`
	// Fresh marks a task that names no processors: it is for those that fresh requests asked to have measured at Due.
	Fresh bool `json:"fresh,omitempty"`
	// Retry is set by the receiver on a task that has been delivered before. Such a task is never overdue.
	Retry bool `json:"-"`
}

// Queue delivers each task at least once, not before it is due and its delay has passed.
type Queue interface {
	Send(ctx context.Context, tasks []Task) error
}

// Size is the number of processors that t names.
func (t Task) Size() int { return len(t.Processors) }

// HashConfig hashes what t names, as cfg defines it.
func (t Task) HashConfig(cfg *config.Config) string {
	hashes := make([]string, 0, t.Size())
	for _, id := range t.Processors {
		if p := cmp.Or(cfg.Processor(id), cfg.QueueProcessor(id)); p != nil && p.Source == t.Source {
			hashes = append(hashes, p.ConfigHash)
		}
	}
	return config.Hash(hashes...)
}

const (
	// MaxParts is the most parts that a task is planned to have. It keeps the work inside one invocation's time and memory.
	MaxParts = 30_000
	// MinParts is what a processor counts as if it has fewer, or has never been measured. So a task has 1,000 processors at most.
	MinParts = 30
)

// QueueFunc lets a function serve as a Queue.
type QueueFunc func(ctx context.Context, tasks []Task) error

// Send calls f.
func (f QueueFunc) Send(ctx context.Context, tasks []Task) error { return f(ctx, tasks) }
