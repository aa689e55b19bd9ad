package report

import (
	"cmp"
	"context"
	"fmt"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/source"
)

// Peek returns the first messages that wait for a processor, each cut to backlog.MaxPeekBytes.
// As with source.Peeker, they may come with a *backlog.PartialPeekError.
func (r *Reporter) Peek(ctx context.Context, id string, opts backlog.PeekOptions) (messages []backlog.Message, err error) {
	p := r.Config.Processor(id)
	switch {
	case p == nil:
		return nil, fmt.Errorf("there is no processor %q", id)
	case !p.CanPeek():
		return nil, fmt.Errorf("processor %s has no source, or no position on it, to peek from", id)
	case opts.Count < 1 || opts.Count > backlog.MaxPeekCount:
		return nil, fmt.Errorf("count is %d, and must be from 1 to %d", opts.Count, backlog.MaxPeekCount)
	}
	ctx, cancel := r.withDeadline(ctx, r.Timeout)
	defer cancel()
	var leaseErr error
	failure := use(ctx, r.clients[p.Source], func(s source.Peeker) error {
		leaseErr = r.withLease(ctx, p.Source, s, false, func(ctx context.Context) { messages, err = s.Peek(ctx, p, opts) })
		_, failure := backlog.SplitPeekError(err) // neither one unread part nor a busy source is a reason to reconnect
		return failure
	})
	failure = cmp.Or(leaseErr, failure)
	if failure != nil {
		return nil, failure
	}
	messages = messages[:min(len(messages), opts.Count)]
	for i := range messages {
		messages[i] = messages[i].Cut()
	}
	return messages, err
}

// ListQueue lists the first items of the queue whose processor has that id. It stores nothing.
func (r *Reporter) ListQueue(ctx context.Context, id string) (snapshot backlog.Snapshot, err error) {
	p := r.Config.QueueProcessor(id)
	if p == nil || !p.CanListItems() {
		return snapshot, fmt.Errorf("there is no queue %q whose items can be listed", id)
	}
	ctx, cancel := r.withDeadline(ctx, r.Timeout)
	defer cancel()
	err = use(ctx, r.clients[p.Source], func(s source.QueueLister) (err error) {
		snapshot, err = s.ListQueue(ctx, p.Target)
		return err
	})
	return snapshot, err
}
