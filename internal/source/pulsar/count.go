package pulsar

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"sourcebacklog/internal/parallel"
)

// countingTime limits the scans and header reads of one call. After it, the statistics still give figures.
const countingTime = 20 * time.Second

// counter turns the entries of one call's parts into messages.
type counter struct {
	admin  *admin
	budget *budget
	// mayScan asks for the broker's version on first use.
	mayScan func() error
}

// count scans and reads headers within the budget. The cheapest parts go first, so that as many as possible are exact.
// It returns the share of the source's budget that it spent.
func (s *Source) count(ctx context.Context, parts []*part, share float64) (spent float64) {
	if s.spec.ReadBudget == 0 || share == 0 {
		for _, p := range parts {
			p.stopReason = errors.New("readBudget is 0, or is used up")
		}
		return 0
	}
	limit := countingTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)*3/4)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	c := &counter{
		admin: s.admin, budget: newBudget(s.spec.ReadBudget, share),
		mayScan: sync.OnceValue(func() error { return s.admin.checkScanIsSafe(ctx) }),
	}
	defer func(before int64) { s.env.BytesRead.Add(before - c.budget.bytes) }(c.budget.bytes)
	cost := func(p *part) float64 { return float64(p.rest) * float64(p.entrySize()) }
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(cost(a), cost(b)) })
	readHeadersIf := func(wanted func(*part) bool, limit int64) func(*part) {
		return func(p *part) {
			if wanted(p) {
				p.stopReason = cmp.Or(p.stopReason, c.readHeaders(ctx, p, limit))
			}
		}
	}
	parallel.Each(parts, parallelism, func(p *part) {
		p.stopReason = c.scan(ctx, p)
		readHeadersIf((*part).needsHeaders, firstHeaders)(p)
	})
	parallel.Each(parts, parallelism, readHeadersIf((*part).shouldCheckHeaders, firstHeaders))
	parallel.Each(parts, parallelism, readHeadersIf((*part).shouldReadAllHeaders, maxHeaderEntries))
	return c.budget.spent(s.spec.ReadBudget)
}
