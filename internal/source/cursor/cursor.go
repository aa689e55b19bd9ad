// Package cursor packs what a source remembers between polls into a backlog.Reading's Cursor.
//
// A cursor is a version byte, the length of the rest, and the fields in order. A source lists its fields
// once, in a function that both Encode and Decode call. To add a field, list it last: older cursors read it
// as zero, and older releases skip it. Zero fields at the end are not stored.
package cursor

import (
	"encoding/binary"
	"slices"
	"time"
)

// Version starts every cursor. Keep it odd, because an Unversioned cursor starts with an even byte.
const Version = 3

// Legacy is the format that a source wrote before Version. Neither of them has a length.
type Legacy int

// The legacy formats.
const (
	Unversioned Legacy = iota // Kafka and S3: only the fields
	Version1                  // Kinesis and Pulsar: the byte 1, then the fields
)

// Codec stores or loads each field that it is given.
type Codec struct {
	// data is the bytes written so far, or those left to read. used is how many were written up to the last nonzero field.
	data []byte
	used int

	decoding, legacy, damaged bool
}

// Encode returns the cursor that holds the listed fields.
func Encode(fields func(*Codec)) []byte {
	c := Codec{data: make([]byte, 0, 64)} // room for most
	fields(&c)
	return slices.Concat(binary.AppendUvarint([]byte{Version}, uint64(c.used)), c.data[:c.used])
}

// OmitEmpty returns nil for an encoded cursor whose fields are all zero, so that nothing is stored.
func OmitEmpty(encoded []byte) []byte {
	if encoded[1] == 0 {
		return nil
	}
	return encoded
}

// Decode loads the listed fields. It reports false for a cursor that is absent, damaged or of an
// unknown version; the caller must then discard the fields.
func Decode(data []byte, legacy Legacy, fields func(*Codec)) bool {
	c := Codec{decoding: true}
	switch {
	case len(data) == 0:
		return false
	case data[0] == Version:
		length, n := binary.Uvarint(data[1:])
		if n <= 0 || length != uint64(len(data)-1-n) {
			return false
		}
		c.data = data[1+n:]
	case legacy == Version1 && data[0] == 1:
		c.data, c.legacy = data[1:], true
	case legacy == Unversioned && data[0]%2 == 0:
		c.data, c.legacy = data, true
	default:
		return false
	}
	fields(&c)
	return !c.damaged && (!c.legacy || len(c.data) == 0)
}

// IsLegacy reports whether a legacy cursor is being read.
func (c *Codec) IsLegacy() bool { return c.legacy }

// LegacyEnded reports whether a legacy cursor has no more fields. Reading past its end counts as damage,
// so check this before an optional field, and before any that was added later.
func (c *Codec) LegacyEnded() bool { return c.legacy && len(c.data) == 0 }

// Require marks the cursor as damaged unless ok. It has no effect on encoding.
func (c *Codec) Require(ok bool) {
	if c.decoding && !ok {
		c.damaged, c.data = true, nil
	}
}

func (c *Codec) write(field []byte) {
	c.data = append(c.data, field...)
	if slices.Max(field) > 0 {
		c.used = len(c.data)
	}
}

// skip moves past a field of n bytes. If n is not positive the field could not be read, which is
// damage unless the cursor has simply ended.
func (c *Codec) skip(n int) {
	c.Require(n > 0 || len(c.data) == 0 && !c.legacy)
	c.data = c.data[max(n, 0):]
}

// Int codes signed numbers as varints.
func (c *Codec) Int(values ...*int64) {
	for _, v := range values {
		if c.decoding {
			value, n := binary.Varint(c.data)
			*v = value
			c.skip(n)
		} else {
			c.write(binary.AppendVarint(nil, *v))
		}
	}
}

// Count is Int for numbers that cannot be negative.
func (c *Codec) Count(values ...*int64) {
	for _, v := range values {
		c.Int(v)
		c.Require(*v >= 0)
	}
}

// Delta codes a number as its difference from base, which is shorter when they are close.
func (c *Codec) Delta(v *int64, base int64) {
	delta := *v - base
	c.Int(&delta)
	*v = base + delta
}

// Time codes times to the millisecond. The zero time is a zero field.
func (c *Codec) Time(times ...*time.Time) {
	for _, t := range times {
		var millis int64
		if !t.IsZero() {
			millis = t.UnixMilli()
		}
		c.Int(&millis)
		if c.decoding && millis != 0 {
			*t = time.UnixMilli(millis).UTC()
		}
	}
}

// Fixed codes a pointer's target, such as a hash, at its full width. It takes what binary.Append takes.
func (c *Codec) Fixed(v any) {
	if c.decoding {
		n, _ := binary.Decode(c.data, binary.BigEndian, v) // n is 0 if the data is too short
		c.skip(n)
	} else {
		field, _ := binary.Append(nil, binary.BigEndian, v) // fails only for a type of no fixed size
		c.write(field)
	}
}

// Flags codes up to eight booleans in one byte.
func (c *Codec) Flags(flags ...*bool) {
	var bits uint8
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	c.Fixed(&bits)
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

// Text codes a string with its length.
func (c *Codec) Text(s *string) {
	length := int64(len(*s))
	c.Count(&length)
	c.Require(length <= int64(len(c.data)))
	if !c.decoding && length > 0 {
		c.data = append(c.data, *s...)
		c.used = len(c.data)
	} else if c.decoding && !c.damaged {
		*s, c.data = string(c.data[:length]), c.data[length:]
	}
}

// TrailingText is Text for a string that a legacy cursor kept last, with no length.
func (c *Codec) TrailingText(s *string) {
	if c.legacy {
		*s, c.data = string(c.data), nil
	} else {
		c.Text(s)
	}
}

// List codes a short slice with its length. In a legacy cursor, the items run to the end.
func List[T any](c *Codec, items *[]T, fields func(*T)) {
	const maxItems = 1000 // so that a damaged length cannot exhaust memory
	length := int64(len(*items))
	if !c.legacy {
		c.Count(&length)
		c.Require(length <= maxItems)
	}
	for i := 0; !c.damaged && (int64(i) < length || c.legacy && len(c.data) > 0); i++ {
		if c.decoding {
			*items = append(*items, *new(T))
		}
		fields(&(*items)[i])
	}
}
