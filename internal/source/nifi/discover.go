package nifi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/nifi/nificonfig"
)

// groupStatus is a process group with all that is in it. It is far smaller than the processors' configurations.
type groupStatus struct {
	ID                          string
	ProcessorStatusSnapshots    []processorEntity
	ProcessGroupStatusSnapshots []struct{ ProcessGroupStatusSnapshot groupStatus }
}

type processorEntity struct {
	CanRead                 bool
	ProcessorStatusSnapshot processorStatus
}

type processorStatus struct{ ID, Type, RunStatus string }

type groupStatusReply struct {
	ProcessGroupStatus struct{ AggregateSnapshot groupStatus }
}

func (r *groupStatusReply) valid() bool { return r.ProcessGroupStatus.AggregateSnapshot.ID != "" }

// processors lists all but the disabled and the invalid: NiFi gives no backlog for them.
func (g *groupStatus) processors() (all []processorEntity) {
	for _, p := range g.ProcessorStatusSnapshots {
		if status := p.ProcessorStatusSnapshot.RunStatus; status != "Disabled" && status != "Invalid" {
			all = append(all, p)
		}
	}
	for _, child := range g.ProcessGroupStatusSnapshots {
		all = append(all, child.ProcessGroupStatusSnapshot.processors()...)
	}
	return all
}

type connectorsReply struct {
	Connectors []struct {
		ID string
		// Component is nil if the user may not view it.
		Component *Processor
	}
}

func (*connectorsReply) valid() bool { return true } // NiFi has answered for its processors just before

// List implements source.Lister. It lists the processors and connectors that report a backlog, with GETs only.
// One that the user may no longer view stays listed, so that the lost policy shows as its failure.
func (c *Client) List(ctx context.Context, before map[string]config.Details) (source.Listing, error) {
	var flow groupStatusReply
	if err := c.do(ctx, call{http.MethodGet, "/flow/process-groups/root/status?recursive=true", viewUI}, &flow); err != nil {
		return source.Listing{}, fmt.Errorf("listing NiFi's processors: %w", err)
	}
	var names []string
	keepIfKnown := func(name string) {
		if _, known := before[name]; known {
			names = append(names, name)
		}
	}
	for _, entity := range flow.ProcessGroupStatus.AggregateSnapshot.processors() {
		p := entity.ProcessorStatusSnapshot
		if !entity.CanRead {
			keepIfKnown(p.ID)
			continue
		}
		switch reports, err := c.typeReports(ctx, p); {
		case reports:
			names = append(names, p.ID)
		case err != nil && !errors.Is(err, source.ErrNotFound): // a processor may be deleted at any time
			return source.ListingOf(names), fmt.Errorf("NiFi processor %s: %w", p.ID, err)
		}
	}
	var out connectorsReply
	if err := c.do(ctx, call{http.MethodGet, "/flow/connectors", viewUI}, &out); err != nil && !errors.Is(err, source.ErrNotFound) {
		return source.ListingOf(names), fmt.Errorf("listing NiFi's connectors: %w", err)
	}
	for _, connector := range out.Connectors {
		name := (&nificonfig.Target{Connector: connector.ID}).Identity()
		if connector.Component == nil {
			keepIfKnown(name)
		} else if connector.Component.SupportsBacklogReporting {
			names = append(names, name)
		}
	}
	return source.ListingOf(names), nil
}

// typeReports asks after one processor of each type, once.
func (c *Client) typeReports(ctx context.Context, status processorStatus) (bool, error) {
	if reports, known := c.reportsBacklog.Load(status.Type); known {
		return reports.(bool), nil
	}
	p, err := c.Processor(ctx, status.ID)
	if err == nil {
		c.reportsBacklog.Store(status.Type, p.SupportsBacklogReporting)
	}
	return p.SupportsBacklogReporting, err
}
