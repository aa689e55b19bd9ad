package nifi

import (
	"cmp"
	"context"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/nifi/nificonfig"
)

// parallelism bounds the queues and components that are read at once.
const parallelism = 4

// Measure implements source.Measurer. A queue, and a component that reports its backlog, each have one part.
func (c *Client) Measure(ctx context.Context, req source.Request) ([]source.Result, error) {
	nodes, err := c.cluster(ctx)
	if err != nil {
		return nil, err
	}
	results := parallel.Map(req.Targets, parallelism, func(t source.Target) source.Result {
		if component, ok := t.Processor.Target.(*nificonfig.Target); ok {
			return c.measureComponent(ctx, nodes, component)
		}
		of := backlog.Reporter{Queue: t.Processor.Rules.Queue}
		previous := cmp.Or(t.Previous[of.String()], &backlog.Reading{})
		return c.measureQueue(ctx, nodes, t.Processor.Target.(*nificonfig.Queue), of, previous)
	})
	return results, nil
}
