package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/cli/mark"
	"sourcebacklog/internal/local"
	"sourcebacklog/internal/source"
)

// minUnanswered is how long a poll that the timeout cuts short must have run, to count as a failure.
const minUnanswered = 3 * time.Second

// waiter polls until every processor has passed its mark at one poll.
type waiter struct {
	poller     *local.Poller
	processors []*awaited
	note       func(format string, args ...any)
}

type awaited struct {
	id       string
	mark     *mark.Mark
	progress mark.Progress
}

func newWaiter(poller *local.Poller, ids []string, note func(string, ...any)) *waiter {
	w := &waiter{poller: poller, note: note}
	for _, id := range ids {
		w.processors = append(w.processors, &awaited{id: id})
	}
	w.doubtAll()
	return w
}

// doubtAll stands for a poll that has not ended.
func (w *waiter) doubtAll() {
	for _, p := range w.processors {
		p.progress.Doubt = "a source has not answered"
	}
}

func (w *waiter) wait(ctx context.Context, interval, timeout time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	deadline, _ := limited.Deadline()
	for {
		began := time.Now()
		err := w.poller.Poll(limited)
		if limited.Err() != nil || !time.Now().Before(deadline) {
			if time.Since(began) > max(interval, minUnanswered) { // a poll that had only just begun says nothing of the source
				w.doubtAll()
			}
			break
		}
		if err != nil {
			return err
		}
		if done, err := w.takePoll(ctx); done || err != nil {
			return err
		}
		if source.Sleep(limited, interval-time.Since(began)) != nil {
			break
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return w.timedOut(timeout)
}

// takePoll advances each mark, and tells of any change.
func (w *waiter) takePoll(ctx context.Context) (done bool, err error) {
	done = true
	for _, p := range w.processors {
		m, err := w.poller.Measurement(ctx, p.id)
		if err != nil {
			return false, err
		}
		before := p.progress
		if err := p.advance(m); err != nil {
			return false, fmt.Errorf("%s: %w", p.id, err)
		}
		if m != nil && m.LastJump.At.Equal(m.StartedAt) {
			w.note("%s: %s went in one poll, and are taken as consumed", p.id, backlog.FormatCount(m.LastJump.Records))
		}
		if p.progress.String() != before.String() {
			w.note("%s: %s", p.id, p.progress)
		}
		done = done && p.progress.Done()
	}
	return done, nil
}

func (p *awaited) advance(m *backlog.Measurement) (err error) {
	if p.mark == nil {
		if p.mark, err = mark.New(m); err != nil {
			return err
		}
	}
	p.progress, err = p.mark.Advance(m)
	return err
}

// timedOut is a failure, and no mere timeout, if the last poll left any doubt.
func (w *waiter) timedOut(timeout time.Duration) error {
	code, lines := exitTimeout, []string{}
	for _, p := range w.processors {
		if p.progress.Doubt != "" {
			code = exitFailed
		}
		if !p.progress.Done() {
			lines = append(lines, p.id+": "+p.progress.String())
		}
	}
	return &exitError{code, fmt.Errorf("gave up after %s\n%s", backlog.FormatDuration(timeout), strings.Join(lines, "\n"))}
}
