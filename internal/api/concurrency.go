package api

import "golang.org/x/sync/semaphore"

// workload is a kind of request whose memory grows with the fleet.
type workload int

const (
	scrapes workload = iota
	lists
	partReads
)

// newTurns says how many requests of each workload one process serves at once.
func newTurns() map[workload]*semaphore.Weighted {
	return map[workload]*semaphore.Weighted{scrapes: semaphore.NewWeighted(1), lists: semaphore.NewWeighted(2), partReads: semaphore.NewWeighted(2)}
}

// limitConcurrency makes a handler wait until there is room for it.
// The turn ends before the reply is sent, so a slow caller holds up nobody.
func limitConcurrency(w workload, handle func(*call) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		if err := c.turns[w].Acquire(c.ctx, 1); err != nil {
			return nil, err
		}
		defer c.turns[w].Release(1)
		c.readClock()
		return handle(c)
	}
}
