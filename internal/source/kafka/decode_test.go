package kafka

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sourcebacklog/internal/backlog"
)

// batchOf encodes a batch at offset 10 that holds one record, and claims to hold that many.
func batchOf(claimed int32) []byte {
	record := kmsg.Record{Value: []byte("value")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	header := kmsg.RecordBatch{FirstOffset: 10, Magic: 2, NumRecords: claimed, LastOffsetDelta: claimed - 1, Records: record.AppendTo(nil)}
	return setLengthAndChecksum(header.AppendTo(nil))
}

// setLengthAndChecksum gives a batch its length and checksum.
func setLengthAndChecksum(batch []byte) []byte {
	if len(batch) > 21 {
		binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-batchPrefixSize))
		binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	}
	return batch
}

func scanAll(data []byte) (offsets []int64, next int64, err error) {
	s := scanner{decompressor: kgo.DefaultDecompressor(), decompressLeft: maxBatchBytes}
	next, err = s.scan(&topic{}, &kmsg.FetchResponseTopicPartition{RecordBatches: data}, 10, func(r *kgo.Record, _ backlog.MessageKind) {
		offsets = append(offsets, r.Offset)
	})
	return offsets, next, err
}

func TestBatchIsCountedOnlyIfItHoldsWhatItClaims(t *testing.T) {
	for claimed, want := range map[int32]error{1: nil, 2: errInvalidBatch, maxBatchRecords + 1: errBatchTooLarge} {
		offsets, next, err := scanAll(batchOf(claimed))
		if !errors.Is(err, want) || (len(offsets) == 1) != (want == nil) || next != 10+int64(len(offsets)) {
			t.Errorf("a claim of %d gave %v up to %d, and %v", claimed, offsets, next, err)
		}
	}
}

func FuzzScanVisitsOnlyOffsetsBelowTheOneItReturns(f *testing.F) {
	f.Add(batchOf(1))
	f.Add(batchOf(2))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > 22 {
			data[22] &^= 7 // uncompressed: this decompressor has no cap
		}
		offsets, next, _ := scanAll(setLengthAndChecksum(data))
		if next < 10 || len(offsets) > 0 && (offsets[0] < 10 || offsets[len(offsets)-1] >= next) {
			t.Errorf("visited %v, and returned 10 up to %d", offsets, next)
		}
	})
}

func FuzzCursorRoundTripsOrIsIgnored(f *testing.F) {
	r := backlog.Reading{Done: backlog.Of(100), OldestWaiting: time.UnixMilli(5000)}
	valid := memory{gaps: gapTransactions, leaderEpoch: 3, spans: []span{{100, 120, 18, 1800, 5000, 1}, {130, 131, 0, 0, 0, 0}}}
	f.Add(valid.encode(&r))
	f.Add([]byte{0xff})
	f.Fuzz(func(t *testing.T, cursor []byte) {
		r.Cursor = cursor
		m := decodeMemory(&r)
		count := newOffsetCount(0, 1<<40, m.spans)
		if sum := count.sum(); count.unread() < 0 || sum.records > sum.offsets() {
			t.Errorf("%x gave %+v", cursor, m)
		}
		r.Cursor = m.encode(&r)
		if again := decodeMemory(&r); again.gaps != m.gaps || !reflect.DeepEqual(again.spans, m.spans) {
			t.Errorf("%+v came back as %+v", m, again)
		}
	})
}

func TestCountedRecordsAreForgottenWhenTheLogMayHaveChanged(t *testing.T) {
	previous := &backlog.Reading{ID: "t/0", Epoch: "id", Done: backlog.Of(0)}
	previous.Cursor = (&memory{leaderEpoch: 4, spans: []span{{0, 20, 20, 200, 1, 0}}}).encode(previous)
	for name, test := range map[string]struct {
		change func(*partition)
		spans  int
	}{
		"nothing":           {func(*partition) {}, 1},
		"a new leader":      {func(p *partition) { p.leaderEpoch++ }, 0},
		"truncation":        {func(p *partition) { p.high = 19 }, 0},
		"a new topic":       {func(p *partition) { p.topic.epoch = "other" }, 0},
		"compaction":        {func(p *partition) { p.topic.cleanup = cleanupCompact }, 0},
		"an unknown policy": {func(p *partition) { p.topic.cleanup = cleanupUnknown }, 0},
	} {
		log := &partition{topic: &topic{name: "t", epoch: "id", topicConfig: topicConfig{cleanup: cleanupDelete}}, leaderEpoch: 4, high: 30}
		test.change(log)
		gp := newGroupPartition(&target{group: &group{}, previous: map[string]*backlog.Reading{previous.ID: previous}}, log)
		if gp.memory.dropChangedSpans(log); len(gp.memory.spans) != test.spans {
			t.Errorf("after %s, %+v was restored", name, gp.memory)
		}
	}
}

func TestShareGroupsBoundAllowsForWhatTheyMayHaveAcknowledged(t *testing.T) {
	for name, test := range map[string]struct {
		lag             backlog.Count
		bound, estimate int64
	}{
		"no lag from the broker":     {backlog.Count{}, 0, 8},
		"acknowledgements, and gaps": {backlog.Of(5), 3, 5},
	} {
		r := backlog.Reading{Backlog: backlog.Backlog{Counts: backlog.Counts{Records: backlog.Of(8)}, Precision: backlog.Exact}}
		if discountAcknowledged(&r, 10, test.lag); r.Backlog != atLeast(test.bound) || r.Estimate.Records != backlog.Of(test.estimate) {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}
