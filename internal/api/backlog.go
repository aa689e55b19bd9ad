package api

import (
	"cmp"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/store"
	"sourcebacklog/internal/wire"
)

const (
	maxUnreadable  = 10
	defaultHistory = 24 * time.Hour
)

func (c *call) backlog() (any, error) {
	s, err := c.summary()
	if err != nil {
		return nil, err
	}
	out := c.render.Summary(c.component, c.source(), s)
	if s.Failure != nil {
		p := noFigure(s.Failure)
		p.LastKnown, p.Missing, p.Findings = out.LastKnown, out.Missing, out.Findings
		return nil, p
	}
	return out, nil
}

func (c *call) topics() (any, error) {
	if _, err := c.backlog(); err != nil {
		return nil, err
	}
	rules := c.processor.Rules
	if rules.TopicOf == nil {
		return nil, notSupported("processor %s is of type %s, which has no topics", c.id, c.processor.Type)
	}
	inputs, err := c.Store.Inputs(c.ctx, c.id)
	if err != nil {
		return nil, err
	}
	if inputs.Unreadable != nil { // a polled processor has one measurement
		return nil, noFigure(&backlog.Failure{Cause: backlog.Failed, Reason: inputs.Unreadable.Error()})
	}
	return wire.Topics{Topics: c.render.Topics(rules, backlog.Parts(rules, inputs.Measurements, nil, c.now))}, nil
}

func (c *call) memberSubtotals() (any, error) {
	if _, err := c.backlog(); err != nil {
		return nil, err
	}
	inputs, err := c.Store.Inputs(c.ctx, c.id)
	if err != nil {
		return nil, err
	}
	if inputs.Unreadable != nil { // whose parts it held is not known
		return nil, noFigure(&backlog.Failure{Cause: backlog.Failed, Reason: inputs.Unreadable.Error()})
	}
	return c.render.Members(backlog.Parts(c.processor.Rules, inputs.Measurements, nil, c.now)), nil
}

// history gives five-minute steps up to where the recent polls begin, and then each of those.
func (c *call) history() (any, error) {
	q := query{r: c.r}
	to := q.time("to", c.now.Add(time.Minute)) // a measurement's clock may be a little ahead of this one
	from := q.time("from", to.Add(-defaultHistory))
	if q.err != nil {
		return nil, q.err
	} else if from.After(to) {
		return nil, badRequest("from is after to")
	}
	s, err := c.summary()
	if err != nil {
		return nil, err
	}
	points, unreadable, err := c.Store.History(c.ctx, store.Series{ID: c.id, Key: s.HistoryOf(c.component.Rules)}, from, to)
	if err != nil {
		return nil, err
	}
	out := wire.History{Points: []wire.Point{}, Unreadable: unreadable[:min(len(unreadable), maxUnreadable)]}
	points = s.History(points)
	for i, p := range points {
		next := c.now
		if i+1 < len(points) {
			next = points[i+1].At
		}
		if !cmp.Or(p.Until, p.At).Before(from) && !p.At.After(to) {
			out.Points = append(out.Points, wire.NewPoint(p, s.MissedPoll(c.component.Rules, p, next)))
		}
	}
	return out, nil
}

func (c *call) queues() (any, error) {
	inputs, err := c.Store.Inputs(c.ctx, c.id)
	if err != nil {
		return nil, err
	}
	out := wire.Queues{Queues: []wire.Queue{}}
	for _, q := range c.connector.Queues {
		for _, queue := range c.render.Queue(q.Processor.Rules, inputs.Measurements) {
			queue.Listable = q.Processor.CanListItems()
			out.Queues = append(out.Queues, queue)
		}
	}
	if inputs.Unreadable != nil {
		unreadable := backlog.Unreadable(inputs.Unreadable)
		out.Queues = append(out.Queues, wire.Queue{ID: unreadable.ID, Error: unreadable.Reason})
	}
	return out, nil
}
