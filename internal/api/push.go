package api

import (
	"errors"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/store"
	"sourcebacklog/internal/wire"
)

// Decoded and stored, a push takes some fifty times its size. So only this many bytes of them are worked on at once,
// and each counts as at least minPushBytes.
const maxPushingBytes, minPushBytes = MaxBody, MaxBody / 32

// pushTarget finds the processor or the queue that the path names, and checks the node's name.
func (c *call) pushTarget() (*config.Processor, store.Ref, error) {
	p, noun, name := c.processor, "processor", c.id
	if c.connector != nil {
		noun, name = "queue", c.r.PathValue("queue")
		q := c.connector.Queue(name)
		if q == nil {
			return nil, store.Ref{}, notFound("connector %s has no queue %.200q", c.id, name)
		}
		p = q.Processor
	}
	node := c.r.PathValue("node")
	switch {
	case !p.Pushed:
		return nil, store.Ref{}, notSupported("%s %s takes no pushes: it lacks `pushed: true`", noun, name)
	case !config.ValidID(node):
		return nil, store.Ref{}, badRequest("a node's name is 1 to %d of A-Z a-z 0-9 . _ - ~, and %.200q is not", config.MaxIDLength, node)
	}
	return p, store.RefOf(p, node), nil
}

func (c *call) pushNode() (any, error)  { return c.push(&wire.Push{}) }
func (c *call) pushQueue() (any, error) { return c.push(&wire.QueuePush{}) }

// pushBody is what a node sends.
type pushBody interface {
	Measurement(from backlog.Reporter, at time.Time) (backlog.Measurement, []backlog.Reading, error)
}

// push stamps a node's view on receipt and stores it, unless it breaks a limit.
func (c *call) push(body pushBody) (any, error) {
	p, ref, err := c.pushTarget()
	if err != nil {
		return nil, err
	}
	text, err := c.receiveBody()
	if err != nil {
		return nil, err
	}
	at, err := c.storePush(p, ref, text, body)
	if err != nil {
		return nil, err
	}
	c.changed()
	return wire.Receipt{ReceivedAt: backlog.FormatInstant(at)}, nil
}

func (c *call) storePush(p *config.Processor, ref store.Ref, text []byte, body pushBody) (at time.Time, _ error) {
	weight := int64(max(len(text), minPushBytes))
	if err := c.pushing.Acquire(c.ctx, weight); err != nil {
		return at, err
	}
	defer c.pushing.Release(weight)
	if err := decodeBody(text, body); err != nil {
		return at, err
	}
	docs, err := c.Store.Measurements(c.ctx, ref)
	if err != nil {
		return at, err
	}
	c.readClock()
	doc, nodes := docs[0], c.nodesOf(p.ID)
	at = nodes.stamp(c.now, doc.Value.DropIfFutureDated(c.now))
	next, readings, err := body.Measurement(ref.Reporter, at)
	if err != nil {
		return at, badRequest("%v", err)
	}
	next.Reporter, next.ConfigHash, next.StartedAt = ref.Reporter, p.Rules.ConfigHash, at

	var admitting bool
	defer func() {
		if admitting {
			nodes.admitting.Release(1)
		}
	}()
	admit := func(g *growth) error {
		if !admitting {
			if err := nodes.admitting.Acquire(c.ctx, 1); err != nil {
				return err
			}
			admitting = true
		}
		packed, err := c.Store.PackedInputs(c.ctx, c.id)
		if err != nil {
			return err
		}
		return nodes.admit(c.ctx, g, packed)
	}
	var refused error
	err = store.UpdateOne(c.ctx, c.Store, doc, func() bool {
		prev := doc.Value.DropIfFutureDated(c.Now())
		if prev != nil && prev.StartedAt.After(at) {
			return false // a later push from the same node overtook this one
		}
		doc.Value, doc.Expires = backlog.Advance(p.Rules, prev, next, readings, nil), at.Add(p.Rules.NodeLife()+time.Minute)
		if g := growthOf(p.Rules, prev, doc.Value); g != nil {
			refused = admit(g)
		}
		return refused == nil
	})
	return at, errors.Join(refused, err)
}

// deleteNode deletes a node's view. Deleting one that is not there is no error, so that a retry is safe.
func (c *call) deleteNode() (any, error) {
	_, ref, err := c.pushTarget()
	if err != nil {
		return nil, err
	}
	if err := c.Store.DeleteMeasurement(c.ctx, ref); err != nil {
		return nil, err
	}
	c.changed()
	return nil, nil
}
