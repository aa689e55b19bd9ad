package api

import (
	"net/http"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/wire"
)

// maxConcurrentPeeks limits the peeks that one process runs at once.
const maxConcurrentPeeks = 4

const maxPartID = 2000

func (c *call) peek() (any, error) {
	q := query{r: c.r}
	opts := backlog.PeekOptions{
		Count:              q.number("count", backlog.DefaultPeekCount, 1, backlog.MaxPeekCount),
		ShowServerMarker:   q.flag("showServerMarker"),
		ShowTxnUncommitted: q.flag("showTxnUncommitted"),
		ShowTxnAborted:     q.flag("showTxnAborted"),
		Part:               param(&q, "part", "", "a part's id or number", func(id string) (string, bool) { return id, len(id) <= maxPartID }),
	}
	param(&q, "transactionIsolationLevel", "", "READ_COMMITTED or READ_UNCOMMITTED", func(level string) (string, bool) {
		return level, opts.SetIsolation(level)
	})
	if q.err != nil {
		return nil, q.err
	} else if !c.processor.CanPeek() {
		return nil, notSupported("processor %s has no source, or no position on it, to peek from", c.id)
	}
	done, err := c.startPeek()
	if err != nil {
		return nil, err
	}
	defer done()
	messages, err := c.Peeker.Peek(c.ctx, c.id, opts)
	partial, err := backlog.SplitPeekError(err)
	c.Log.InfoContext(c.ctx, "peek", "audit", true, "caller", c.caller.Name, "component", c.id, "asked", opts.Count, "shown", len(messages), "failed", err != nil)
	if err != nil {
		return nil, problem(http.StatusBadGateway, wire.CodeReportingFailed, "%v", err)
	}
	return wire.NewMessages(messages).WithMissing(partial).Explained(opts, c.processor.Traits.HasTransactions), nil
}

// listQueue lists a queue's first items now. It is a POST, since the listing is one in NiFi, and is not free of risk there.
func (c *call) listQueue() (any, error) {
	q := c.connector.Queue(c.r.PathValue("queue"))
	if q == nil {
		return nil, notFound("connector %s has no queue %.100q", c.id, c.r.PathValue("queue"))
	} else if !q.Processor.CanListItems() {
		return nil, notSupported("the items of queue %s cannot be listed on request: it is pushed, or its source has no such listing", q.ID)
	}
	done, err := c.startPeek()
	if err != nil {
		return nil, err
	}
	defer done()
	snapshot, err := c.Peeker.ListQueue(c.ctx, q.Processor.ID)
	c.Log.InfoContext(c.ctx, "list queue", "audit", true, "caller", c.caller.Name, "component", c.id, "queue", q.ID, "failed", err != nil)
	if err != nil {
		return nil, problem(http.StatusBadGateway, wire.CodeReportingFailed, "%v", err)
	}
	return wire.NewListedQueue(q.ID, snapshot, c.now), nil
}

// startPeek takes one of the places for a call that reads a source. The caller calls done.
func (c *call) startPeek() (done func(), err error) {
	select {
	case c.peeks <- struct{}{}:
		return func() { <-c.peeks }, nil
	default:
		c.w.Header().Set("Retry-After", "1")
		return nil, problem(http.StatusTooManyRequests, wire.CodeTooManyRequests, "%d peeks are under way already", maxConcurrentPeeks)
	}
}
