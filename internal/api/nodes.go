package api

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/store"
)

const (
	// MaxNodes is the most nodes that may report for one processor, or for one queue.
	MaxNodes = 256
	// MaxStoredParts is the most parts that a processor's nodes may hold, where one that several nodes name counts for each.
	MaxStoredParts = 5 * backlog.MaxParts
	// safeSum is a node's total that cannot make the sum of all nodes overflow, even if races have let in too many.
	safeSum = math.MaxInt64 / (16 * MaxNodes)
)

// nodeSet is what one process remembers of the nodes of a pushed processor or queue.
type nodeSet struct {
	mu       sync.Mutex
	lastPush time.Time

	// admitting is held by a push that adds a node or parts, until it is stored. It guards sizes.
	admitting *semaphore.Weighted
	sizes     store.Digests[nodeSize]
}

// nodeSize is what the limits need to know of a node.
type nodeSize struct {
	// outline is its measurement without the parts.
	outline *backlog.Measurement
	// listed counts the parts of its last push. stored also counts those that it has lately given up.
	listed, stored int
	mayOverflow    bool
}

func sizeOf(m *backlog.Measurement) nodeSize {
	size := nodeSize{outline: &backlog.Measurement{Reporter: m.Reporter, ConfigHash: m.ConfigHash, StartedAt: m.StartedAt}, stored: len(m.Parts)}
	var sum float64
	for i := range m.Parts {
		p := &m.Parts[i]
		if p.MissedListings == 0 {
			size.listed++
		}
		sum += float64(max(p.Backlog.FlowFiles.OrZero(), p.Backlog.Records.OrZero(), p.Backlog.Bytes.OrZero()))
	}
	size.mayOverflow = sum > safeSum
	return size
}

// nodesOf returns the set of a processor or queue. Only declared ones take pushes, so there are few.
func (s *server) nodesOf(id string) *nodeSet {
	set, _ := s.nodeSets.LoadOrStore(id, &nodeSet{admitting: semaphore.NewWeighted(1)})
	return set.(*nodeSet)
}

// stamp returns the time of a push, after that of any before it: the last received wins a part that two nodes report.
func (n *nodeSet) stamp(now time.Time, own *backlog.Measurement) time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	if own != nil && own.StartedAt.After(n.lastPush) { // another instance took it
		n.lastPush = own.StartedAt
	}
	if n.lastPush.Before(now) || backlog.IsFutureDated(n.lastPush, now) {
		n.lastPush = now
	} else {
		n.lastPush = n.lastPush.Add(time.Millisecond)
	}
	return n.lastPush
}

// growth is a push that could break a limit of all nodes together.
type growth struct {
	rules   *backlog.Rules
	next    *backlog.Measurement
	newNode bool
}

// growthOf returns nil for the push of a known node that adds no parts. Such a push reads no other node, and no other can get it refused.
func growthOf(rules *backlog.Rules, prev, next *backlog.Measurement) *growth {
	known := prev != nil && isCurrent(rules, prev, next.StartedAt)
	if size := sizeOf(next); known && !size.mayOverflow && size.listed <= sizeOf(prev).listed {
		return nil
	}
	return &growth{rules, next, !known}
}

func isCurrent(rules *backlog.Rules, m *backlog.Measurement, now time.Time) bool {
	return len(rules.Current([]*backlog.Measurement{m}, now)) == 1
}

// admit refuses growth that breaks a limit. Instances that admit at the same moment can pass a limit between them.
func (n *nodeSet) admit(ctx context.Context, g *growth, packed store.Packed) error {
	sizes, err := n.sizes.Read(ctx, packed, sizeOf)
	if err != nil {
		return err
	}
	now, peers, total := g.next.StartedAt, 0, sizeOf(g.next)
	for _, size := range sizes {
		if size.outline.Node != g.next.Node && isCurrent(g.rules, size.outline, now) {
			peers, total.stored, total.mayOverflow = peers+1, total.stored+size.stored, total.mayOverflow || size.mayOverflow
		}
	}
	switch {
	case g.newNode && peers >= MaxNodes:
		return badRequest("too many nodes: %d have reported, which is the limit; DELETE those that are gone", MaxNodes)
	case total.stored > MaxStoredParts:
		return badRequest("the nodes would hold %d parts, counting a part once for each node that names it, and the limit is %d; DELETE those that are gone", total.stored, MaxStoredParts)
	case total.stored <= backlog.MaxParts && !total.mayOverflow:
		return nil
	}
	inputs, err := packed.Open(ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(inputs.Measurements, func(m *backlog.Measurement) bool { return m.Reporter == g.next.Reporter })
	return checkSum(g.rules, append(others, g.next), now)
}

// checkSum refuses a push that is sound by itself, but would break the sum of all nodes.
func checkSum(rules *backlog.Rules, measurements []*backlog.Measurement, now time.Time) error {
	members := backlog.Summands(rules, measurements, now)
	if _, err := backlog.Merge(members); errors.Is(err, backlog.ErrOverflow) {
		return badRequest("with the other parts and nodes, %v", err)
	}
	if parts := len(slices.DeleteFunc(members, func(m *backlog.Member) bool { return m.Reason != "" })); parts > backlog.MaxParts {
		return badRequest("with the other nodes' there would be %d parts, and the limit is %d", parts, backlog.MaxParts)
	}
	return nil
}
