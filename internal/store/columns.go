package store

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"sourcebacklog/internal/backlog"
)

// maxRows bounds what a damaged item can make a reader allocate. Parts that are no longer listed stay for a few polls.
const maxRows = 8 * backlog.MaxParts

var errDamaged = errors.New("its packed rows are damaged")

// columns packs rows one field at a time, each number as a varint of its distance from a likely value.
// Like values then lie together, and compress well: DynamoDB charges by the kilobyte written.
//
// Each method writes the value that it is given or, when reading, sets it.
// So one description of a layout serves both ways, and the two cannot drift apart.
type columns struct {
	buf     []byte
	reading bool
	// framed says that each column starts with its length, as it does from format 2 on.
	framed bool
	err    error
}

func (c *columns) uvarint(n uint64) uint64 {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, n)
		return n
	}
	n, size := binary.Uvarint(c.buf)
	if size <= 0 {
		c.buf, c.err = nil, errDamaged
		return 0
	}
	c.buf = c.buf[size:]
	return n
}

// length codes a number of things that each take at least one of the bytes to come.
func (c *columns) length(n int) int {
	length := c.uvarint(uint64(n))
	if c.reading && length > uint64(len(c.buf)) {
		c.buf, c.err = nil, errDamaged
		return 0
	}
	return int(length)
}

// optional codes an absent number as 0, and any other as one more than its zigzag distance from near.
func (c *columns) optional(n int64, present bool, near int64) (int64, bool) {
	var code uint64
	if present {
		distance := n - near
		code = uint64(distance<<1^distance>>63) + 1
	}
	code = c.uvarint(code)
	if code == 0 {
		return 0, false
	}
	code--
	return near + (int64(code>>1) ^ -int64(code&1)), true
}

func (c *columns) number(n *int64, near int64) {
	if got, _ := c.optional(*n, true, near); c.reading {
		*n = got
	}
}

func (c *columns) rate(r *backlog.Rate, near backlog.Rate) {
	if n, known := c.optional(int64(*r), r.Known(), int64(near)); c.reading && known {
		*r = backlog.Rate(n)
	}
}

func (c *columns) count(count *backlog.Count, near backlog.Count) {
	n, known := count.Get()
	n, known = c.optional(n, known, near.OrZero())
	if c.reading && known {
		*count = backlog.Of(n)
	}
}

func (c *columns) time(t *time.Time, near time.Time) {
	if ms, present := c.optional(t.UnixMilli(), !t.IsZero(), near.UnixMilli()); c.reading && present {
		*t = time.UnixMilli(ms).UTC()
	}
}

func (c *columns) flag(b *bool) {
	if _, set := c.optional(0, *b, 0); c.reading {
		*b = set
	}
}

func (c *columns) bytes(b *[]byte) {
	n := c.length(len(*b))
	if !c.reading {
		c.buf = append(c.buf, *b...)
	} else if n > 0 {
		*b, c.buf = c.buf[:n:n], c.buf[n:]
	}
}

// text codes a string as the length that it shares with the start of near, and the rest.
func text[S ~string](c *columns, s *S, near S) {
	shared := 0
	if *s == near {
		shared = len(near)
	}
	for shared < min(len(*s), len(near)) && (*s)[shared] == near[shared] {
		shared++
	}
	dropped := c.uvarint(uint64(len(near) - shared)) // 0 for a repeat, whatever its length
	if !c.reading {
		c.length(len(*s) - shared)
		c.buf = append(c.buf, (*s)[shared:]...)
		return
	}
	var rest []byte
	c.bytes(&rest)
	if dropped > uint64(len(near)) {
		c.buf, c.err = nil, errDamaged
		return
	}
	*s = near[:len(near)-int(dropped)]
	if rest != nil {
		*s += S(rest)
	}
}

// column codes one field of a row. It also sees the row before, to guess from.
type column[R any] func(row, before *R)

// each codes the column of every row. before is a zero row, which stands before the first.
func (code column[R]) each(rows []R, before *R) {
	for i := range rows {
		code(&rows[i], before)
		before = &rows[i]
	}
}

// list codes the number of rows, and then each column with no length. Its layout can never grow.
func list[R any](c *columns, rows *[]R, zero *R, layout ...column[R]) {
	if n := c.length(len(*rows)); c.reading && n > 0 {
		*rows = make([]R, n)
	}
	if len(*rows) == 0 {
		return
	}
	for _, code := range layout {
		code.each(*rows, zero)
	}
}

// table codes the number of rows and of columns, and then each column after its length. A column whose codes are
// all 0 has length 0, so a code of 0 must leave a row as it is. A reader skips the columns that it does not know, and leaves those that are absent at zero.
// Format 1 had the first format1Columns of the layout, as a list.
func table[R any](c *columns, rows *[]R, format1Columns int, layout ...column[R]) {
	zero := new(R)
	if !c.framed {
		list(c, rows, zero, layout[:format1Columns]...)
		return
	}
	n, stored := c.uvarint(uint64(len(*rows))), c.length(len(layout))
	if n > maxRows {
		c.buf, c.err = nil, errDamaged
		return
	}
	if c.reading && n > 0 {
		*rows = make([]R, n)
	}
	var data []byte
	for i := range stored {
		if c.reading {
			data = nil
			c.bytes(&data)
		}
		if i < len(layout) && (!c.reading || len(data) > 0) {
			outer := c.buf
			c.buf = data
			layout[i].each(*rows, zero)
			data, c.buf = c.buf, outer
		}
		if !c.reading {
			if !slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) {
				data = data[:0]
			}
			c.bytes(&data)
			data = data[:0]
		}
	}
}
