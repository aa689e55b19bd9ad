package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sourcebacklog/internal/backlog"
)

// Limits on one batch, decompressed. Records are limited too, since each takes far more memory decoded than on the wire.
const (
	maxBatchBytes   = 32 << 20
	maxBatchRecords = 250_000
)

// Every format of batch starts with an offset and a length, and has its version at the same place.
const (
	batchPrefixSize = 12
	batchMagicAt    = 16
)

var (
	errInvalidBatch  = errors.New("invalid record batch")
	errBatchTooLarge = fmt.Errorf("a batch holds over %d MiB or %d records", maxBatchBytes>>20, maxBatchRecords)
)

// batches yields each whole batch. A broker may cut the last one short, and that one is ignored.
func batches(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(data) > batchMagicAt {
			size := batchPrefixSize + int64(binary.BigEndian.Uint32(data[batchPrefixSize-4:]))
			if size > int64(len(data)) || !yield(data[:size]) {
				return
			}
			data = data[size:]
		}
	}
}

// dropUnverifiedBatches is for the last answer of a reply that may have hit its size limit. Some implementations,
// such as kfake, then omit its aborted transactions. So if it stops short and lists none, it is cut
// before its first transactional batch. The result is whether it was cut.
func dropUnverifiedBatches(answer *kmsg.FetchResponseTopicPartition) bool {
	const transactional = 1 << 4
	var header kmsg.RecordBatch
	plain, unverified := 0, false
	for batch := range batches(answer.RecordBatches) {
		modern := readHeader(batch, &header)
		unverified = unverified || modern && header.Attributes&transactional != 0
		if !unverified {
			plain += len(batch)
		}
	}
	if !unverified || len(answer.AbortedTransactions) > 0 || offsetAfter(&header) >= answer.LastStableOffset {
		return false
	}
	answer.RecordBatches = answer.RecordBatches[:plain]
	return true
}

// readHeader reports false for the message sets of Kafka 0.10 and before, which have no transactions.
func readHeader(batch []byte, header *kmsg.RecordBatch) bool {
	return len(batch) > batchMagicAt && batch[batchMagicAt] == 2 && header.ReadFrom(batch) == nil
}

// offsetsIn returns how many offsets a batch spans.
func offsetsIn(batch []byte) int64 {
	var header kmsg.RecordBatch
	if !readHeader(batch, &header) {
		return 1
	}
	return int64(header.LastOffsetDelta) + 1
}

// beforeTransactions returns the whole batches that come before the first with a transaction's records, and whether there is one.
func beforeTransactions(data []byte) (plain []byte, found bool) {
	const transactional, control = 1 << 4, 1 << 5
	size := 0
	for batch := range batches(data) {
		var header kmsg.RecordBatch
		if readHeader(batch, &header) && header.Attributes&(transactional|control) == transactional {
			return data[:size], true
		}
		size += len(batch)
	}
	return data, false
}

func offsetAfter(header *kmsg.RecordBatch) int64 {
	return header.FirstOffset + int64(header.LastOffsetDelta) + 1
}

// scanner decodes fetched batches, until it has decompressed decompressLeft bytes.
type scanner struct {
	decompressor   kgo.Decompressor
	decompressLeft int64
	records        recordBuffer
}

// recordBuffer is a kgo.PoolRecords that decodes each batch over the last one.
type recordBuffer []kgo.Record

func (b *recordBuffer) GetRecords(n int) []kgo.Record {
	clear(*b)
	*b = slices.Grow((*b)[:0], n)[:n]
	return *b
}

func (*recordBuffer) PutRecords([]kgo.Record) {}

// visitor is given each record, with the reason why a committed reader would not receive it, if there is one.
// It may keep the record's key, value and headers, but not the record.
type visitor func(r *kgo.Record, kind backlog.MessageKind)

// scan visits the records of an answer from offset on, and returns the offset to fetch from next.
func (s *scanner) scan(t *topic, answer *kmsg.FetchResponseTopicPartition, offset int64, visit visitor) (int64, error) {
	slices.SortFunc(answer.AbortedTransactions, func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborts := aborts{ahead: answer.AbortedTransactions, within: map[int64]bool{}}
	var latestMillis int64
	for batch := range batches(answer.RecordBatches) {
		if s.decompressLeft <= 0 {
			break
		}
		t.largestBatch = max(t.largestBatch, int64(len(batch)))
		records, next, err := s.decode(batch, offset)
		if err != nil {
			return offset, err
		}
		if int64(len(records)) < next-offset {
			t.gaps |= gapCompaction
		}
		t.read.addBatch(records, int64(len(batch)), offsetsIn(batch), &latestMillis)
		for _, r := range records {
			if r.Attrs.IsTransactional() || r.Attrs.IsControl() {
				t.gaps |= gapTransactions
			}
			visit(r, aborts.classify(r))
		}
		offset = next
	}
	return offset, nil
}

// decode returns all of one batch's records from offset on, markers and aborted ones too, or an error.
func (s *scanner) decode(batch []byte, offset int64) (records []*kgo.Record, next int64, err error) {
	if len(batch) <= batchMagicAt+1 {
		return nil, 0, errInvalidBatch
	}
	var header kmsg.RecordBatch
	modern := readHeader(batch, &header)
	if header.NumRecords > maxBatchRecords {
		return nil, 0, errBatchTooLarge
	}
	decoded, next := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: offset, Pools: []kgo.Pool{&s.records}},
		&kmsg.FetchResponseTopicPartition{RecordBatches: batch}, s.decompressor,
		func(m kgo.FetchBatchMetrics) { s.decompressLeft -= int64(m.UncompressedBytes) },
	)
	_, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](decoded.Err)
	switch {
	case tooLarge:
		s.decompressLeft -= maxBatchBytes
		return nil, 0, errBatchTooLarge
	case decoded.Err != nil:
		return nil, 0, fmt.Errorf("%w: %w", errInvalidBatch, decoded.Err)
	case modern && next != max(offset, offsetAfter(&header)):
		return nil, 0, fmt.Errorf("%w: its records do not match its header", errInvalidBatch)
	}
	return decoded.Records, next, nil
}

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// aborts follows a reply's aborted transactions as Kafka's own consumer does: a producer's records
// are aborted from the transaction's first offset until its abort marker.
type aborts struct {
	ahead  []abortedTransaction
	within map[int64]bool
}

// classify must see records in order.
func (a *aborts) classify(r *kgo.Record) backlog.MessageKind {
	for ; len(a.ahead) > 0 && a.ahead[0].FirstOffset <= r.Offset; a.ahead = a.ahead[1:] {
		a.within[a.ahead[0].ProducerID] = true
	}
	switch {
	case r.Attrs.IsControl():
		if markerType(r) == markerAbort {
			delete(a.within, r.ProducerID)
		}
		return backlog.ServerMarker
	case r.Attrs.IsTransactional() && a.within[r.ProducerID]:
		return backlog.TxnAborted
	}
	return ""
}

const (
	markerAbort  = "ABORT"
	markerCommit = "COMMIT"
)

// markerType reads a control record's key: a version, then a type.
func markerType(r *kgo.Record) string {
	if len(r.Key) >= 4 {
		switch binary.BigEndian.Uint16(r.Key[2:]) {
		case 0:
			return markerAbort
		case 1:
			return markerCommit
		}
	}
	return "UNKNOWN"
}
