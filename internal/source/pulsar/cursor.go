package pulsar

import "sourcebacklog/internal/source/cursor"

// unbounded stands for a bound that is not known. It leaves room for additions.
const unbounded = 1 << 60

// memory is what one poll of a part leaves for the next.
type memory struct {
	// known is false on a first poll.
	known bool

	// mark and acked are the subscription's position, as in pending.
	mark  position
	acked int64
	// delivered, expired and lastAck are the broker's msgOutCounter, totalMsgExpired and lastAckedTimestamp.
	delivered, expired, lastAck int64

	// batchAcks is an upper bound on the messages that are acknowledged inside batches that are still pending.
	// No request shows those, but a message cannot be acknowledged before it has been delivered.
	batchAcks int64
	// scan and headers are what has been counted in each way since the subscription moved.
	scan    scanTotals
	headers headerTotals
	// seen is what headers have shown that a scan would miscount.
	seen inexactFlags
	// noHeadersUntil is the Unix time at which to try again after an unreadable entry.
	noHeadersUntil int64
	// subscriptionType indexes subscriptionTypes. A broker forgets the type when it reloads a topic with no consumer.
	subscriptionType int64
	// entries counts the pending entries, and added is the broker's entriesAddedCounter.
	entries, added int64
	// address is a checksum of the first consumer's, where the reading names none.
	address int64
}

// subscriptionTypes starts with the one that a broker gives where it knows none. Its order is stored.
var subscriptionTypes = []string{"None", "Exclusive", "Failover", "Shared", "Key_Shared"}

// fields lists the stored fields, with those that are most often zero last.
func (m *memory) fields(c *cursor.Codec) {
	t, h, retired := &m.scan, &m.headers, new(int64)
	for _, field := range []*int64{
		&m.mark.ledger, &m.mark.entry, &m.delivered, &m.lastAck, (*int64)(&m.seen), &m.expired, &m.acked, &m.batchAcks, retired,
		&t.through.ledger, &t.through.entry, &t.entries, &t.messages, &t.markers, &t.skipped, (*int64)(&t.flags), &m.noHeadersUntil,
		&m.subscriptionType, &m.entries, &m.added,
		&h.entries, &h.ready, &h.readyEntries, &h.oldest, &h.delayed, &h.nextDue, &h.dropped, &h.undecided, &m.address,
	} {
		if !c.LegacyEnded() {
			c.Int(field)
			c.Require(-1 <= *field && *field <= unbounded)
		}
	}
	c.Require(0 <= m.subscriptionType && m.subscriptionType < int64(len(subscriptionTypes)) && h.entries >= 0)
}

func (m *memory) encode() []byte { return cursor.Encode(m.fields) }

// decodeMemory returns no memory for a cursor that it cannot read.
func decodeMemory(data []byte) memory {
	m := memory{known: true}
	if !cursor.Decode(data, cursor.Version1, m.fields) {
		return memory{}
	}
	return m
}
