package kafka

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
)

// The bytes were written by release 327bc2a.
func TestAnUnversionedCursorReadsWhole(t *testing.T) {
	const at = 1_800_000_000_000
	for stored, want := range map[string]memory{
		"04":                                   {gaps: gapCompaction},
		"0000002800a01f00":                     {spans: []span{{100, 120, 20, 2000, at, 0}}},
		"0606002804901c0014020200ffbfe285e368": {gaps: allGaps, leaderEpoch: 3, spans: []span{{100, 120, 18, 1800, at, 0}, {130, 131, 0, 0, 0, 0}}},
		"0606002804901c00140202":               {}, // cut short
	} {
		r := &backlog.Reading{Done: backlog.Of(100), OldestWaiting: time.UnixMilli(at)}
		r.Cursor, _ = hex.DecodeString(stored)
		if got := decodeMemory(r); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v", stored, got)
		}
		r.Cursor = want.encode(r)
		if got := decodeMemory(r); !reflect.DeepEqual(got, want) {
			t.Errorf("stored again, %s gave %+v", stored, got)
		}
	}
}

func TestAPartitionWithNothingToRememberHasNoCursor(t *testing.T) {
	if got := (memory{leaderEpoch: 7}).encode(&backlog.Reading{}); got != nil {
		t.Errorf("got %x", got)
	}
}

// Release 806c25b knew nothing of restarts or resets. Its cursors must read whole, and it must be able to skip those fields in ours.
func TestACursorFromBeforeRestartsWereFollowedReadsWhole(t *testing.T) {
	const at = 1_800_000_000_000
	want := memory{
		gaps: gapCompaction, leaderEpoch: 3, spans: []span{{100, 120, 18, 1800, at, 2}}, proven: proven{earliest: true},
		passedOver: 1, held: true, heldAt: 90, unreadSince: 7, expiredSince: 8, pace: pace{9, 10},
	}
	r := &backlog.Reading{Done: backlog.Of(100), OldestWaiting: time.UnixMilli(at)}
	stored, _ := hex.DecodeString("0317040602002804901c0000000000000c0402b4010e101214")
	if r.Cursor = stored; !reflect.DeepEqual(decodeMemory(r), want) {
		t.Errorf("got %+v, want %+v", decodeMemory(r), want)
	}
	want.seenEmpty, want.commitHadEpoch, want.restarts = true, true, restarts{witness: 5, since: 6, count: 3, looping: true}
	if r.Cursor = want.encode(r); !reflect.DeepEqual(decodeMemory(r), want) || !bytes.HasPrefix(r.Cursor[2:], stored[2:]) {
		t.Errorf("with the new fields it is %x, and reads as %+v", r.Cursor, decodeMemory(r))
	}
}
