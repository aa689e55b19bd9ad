package faults

import (
	"context"
	"time"

	"sourcebacklog/internal/task"
)

// The task queue's settings in template.yaml.
const (
	visibilityTimeout = 75 * time.Second
	maxReceives       = 3
)

// message is a task on the queue.
type message struct {
	task      task.Task
	receives  int
	visibleAt time.Time
	// doomed makes every request of every delivery fail.
	doomed bool
}

// doomedKey is the key to a step's message.doomed.
type doomedKey struct{}

// runTasks delivers tasks as SQS does: one that fails is hidden for a time, and in the end becomes a dead letter.
func (s *simulation) runTasks() {
	var arrived []message
	for _, t := range s.Recorder.TakeTasks() {
		arrived = append(arrived, message{task: t, doomed: s.happens("task doomed", 15)})
	}
	for _, m := range deliver(s, "task", &s.tasks, arrived) {
		if time.Now().Before(m.visibleAt) {
			requeue(s, &s.tasks, m)
			continue
		}
		m.receives++
		m.task.Retry, m.visibleAt = m.receives > 1, time.Now().Add(visibilityTimeout)
		switch err := s.invoke(func(ctx context.Context, d deployment) error { return s.receive(ctx, d, m) }); {
		case err == nil:
		case m.receives < maxReceives:
			s.happens("task retried", 1)
			requeue(s, &s.tasks, m)
		default:
			s.happens("dead letter", 1)
		}
	}
}

func (s *simulation) receive(ctx context.Context, d deployment, m message) error {
	_, err := d.reporter.Run(context.WithValue(ctx, doomedKey{}, m.doomed), m.task)
	cfg := d.reporter.Config
	sameConfig := cfg.Sources[m.task.Source] != nil && (m.task.Fresh || m.task.ConfigHash == m.task.HashConfig(cfg))
	if err == nil && m.doomed && m.task.Retry && sameConfig {
		s.T.Errorf("delivery %d of a task that cannot succeed was deleted as a success", m.receives)
	}
	return err
}
