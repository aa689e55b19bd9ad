package kafkacases

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/test/support/servers"
)

// Diagnoses bring about each incident that Kafka can show, with consumers that join, fetch and commit.
func Diagnoses() []Case {
	return []Case{
		{"a group that keeps restarting is in a crash loop", crashLoop},
		{"a new service that never gets to commit is in a crash loop", crashBeforeFirstCommit},
		{"a tailing consumer that is deployed once stays silent", silentTail},
		{"a group whose members have left has no consumers", noConsumers},
		{"an open transaction is not the consumer's fault", heldByTransaction},
		{"a group that hangs is stuck", stuckAll},
		{"a member that hangs is told from its twins", stuckMember},
		{"a poisoned partition is stuck", stuckPartition},
		{"a new partition that a commit-only consumer does not read is stuck", unreadPartition},
		{"a reset to earliest is a replay, with retention used by the record's time", replay},
		{"a flooded partition is hot", hotPartition},
		{"a slow member is told from its twins", slowMember},
		{"more input is a surge, which consumersNeeded members drain", inputSurge},
		{"less output is a consumer that has slowed", consumerSlowed},
		{"a group that never kept pace is undersized", undersized},
		{"a slow group that is reset to latest has skipped", skip},
		{"a running consumer's last commit, with no leader epoch, is no skip", commitWithoutEpoch},
	}
}

func crashLoop(l *Fixture) {
	d := healthyDrill(l, 2, 1)
	d.setPace(0)
	d.eachMinute = d.restart
	d.awaitDiagnosis(backlog.CrashLoop, "nothing is committed")
	d.awaitAlert()
}

func crashBeforeFirstCommit(l *Fixture) {
	d := newDrill(l, 2)
	d.start(1)
	d.setPace(0)
	d.eachMinute = d.restart
	d.awaitDiagnosis(backlog.CrashLoop, "nothing is committed")
	d.awaitAlert()
	d.require(d.last.ItemCount.OrZero() >= 2*usualInput, "what has arrived since it first joined is counted")
}

func silentTail(l *Fixture) {
	d := newDrill(l, 2)
	d.start(2)
	d.setPace(0)
	for minute := range 20 {
		if minute == 3 {
			d.restart()
		}
		d.minute()
		d.require(d.last.Diagnosis == nil && len(d.last.Findings) == 0, "a consumer that only tails has no diagnosis or finding")
	}
	l.WantText(d.last.Notes, "never committed")
	d.WantMessages()
}

func noConsumers(l *Fixture) {
	d := healthyDrill(l, 2, 2)
	d.stop()
	d.awaitDiagnosis(backlog.NoConsumers, "has had no consumer since")
	d.awaitAlert()
	d.require(d.last.Status == backlog.Stopped && d.last.GroupState == "Empty", "it is STOPPED, and its group Empty")
}

func heldByTransaction(l *Fixture) {
	d := healthyDrill(l, 2, 1)
	record := l.Records(1, 1, 10)[0]
	record.Timestamp = d.Now
	l.Begin(record)
	d.awaitDiagnosis(backlog.OpenTransaction, l.Name+"/1", "not at fault")
	d.awaitAlert()
}

func stuckAll(l *Fixture) {
	d := healthyDrill(l, 4, 2)
	d.setPace(0)
	d.awaitDiagnosis(backlog.StuckAll)
	d.awaitAlert()
}

func stuckMember(l *Fixture) {
	d := healthyDrill(l, 6, 3)
	d.workers[1].pace = 0
	d.awaitDiagnosis(backlog.StuckMember, d.holderOf(2)+" has moved none of its 2 parts")
	d.awaitAlert()
}

func stuckPartition(l *Fixture) {
	d := healthyDrill(l, 4, 2)
	d.poisoned[2] = true
	d.awaitDiagnosis(backlog.StuckPartition, l.Name+"/2 has not moved", "Peek")
	d.awaitAlert()
	d.require(!d.last.ConsumersNeeded.Known(), "no more consumers are asked for")
}

func unreadPartition(l *Fixture) {
	d := newDrill(l, 1)
	reader := l.NewClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{l.Name: {0: kgo.NewOffset().AtStart()}}))
	d.eachMinute = func() {
		var records []*kgo.Record
		for len(records) < usualInput {
			fetches := reader.PollFetches(l.T.Context())
			l.Must(fetches.Err())
			records = append(records, fetches.Records()...)
		}
		l.Must(l.Admin.CommitAllOffsets(l.T.Context(), l.Name, kadm.OffsetsFromRecords(*records[len(records)-4])))
	}
	d.keepPace()

	added, err := l.Admin.CreatePartitions(l.T.Context(), 1, l.Name)
	l.Must(errors.Join(err, added.Error()))
	servers.Eventually(l.T, Timeout, "the new partition", func() error {
		l.Client = l.NewClient() // one that has cached nothing
		l.Admin = kadm.NewClient(l.Client)
		ends, err := l.Admin.ListEndOffsets(l.T.Context(), l.Name)
		if _, listed := ends.Lookup(l.Name, 1); !listed {
			return errors.Join(err, errors.New("it is not listed"))
		}
		return ends.Error()
	})
	d.minute()
	d.input = append(d.input, usualInput)
	d.awaitDiagnosis(backlog.StuckPartition, l.Name+"/1 has not moved", "may not be reading it")
	d.awaitAlert()
}

func replay(l *Fixture) {
	d := newDrill(l, 1, "retention.ms=3600000")
	oldest := d.Now.Add(-44 * time.Minute)
	d.write(oldest)
	d.start(1)
	d.keepPace()
	d.stop()
	l.Commit(0, 0)
	d.start(1)
	d.setPace(usualInput / 2)
	d.awaitDiagnosis(backlog.Replay, "went back")
	want := d.Now.Sub(oldest.Add(30 * time.Second)).Hours() // it has read half of that first minute again
	d.require(d.last.RetentionUsed != nil && math.Abs(*d.last.RetentionUsed-want) < 0.005, "retentionUsed runs from the record's timestamp")
	d.require(d.last.RewoundTotal.OrZero() > 8*usualInput, "the rewind is counted")
}

func hotPartition(l *Fixture) {
	d := healthyDrill(l, 4, 4)
	d.setPace(2 * usualInput)
	d.input[2] = 6 * usualInput
	d.awaitDiagnosis(backlog.HotPartition, l.Name+"/2 receives", "More consumers will not help")
	d.require(!d.last.ConsumersNeeded.Known(), "no more consumers are asked for")
}

func slowMember(l *Fixture) {
	d := healthyDrill(l, 6, 3)
	d.workers[2].pace = usualInput / 2
	d.awaitDiagnosis(backlog.SlowMember, d.holderOf(4)+", which consumes 1 a second", "Another member consumes 4")
}

func inputSurge(l *Fixture) {
	const pace = 4 * usualInput
	d := healthyDrill(l, 6, 2)
	d.setPace(pace)
	d.input = slices.Repeat([]int{5 * usualInput / 2}, 6)
	d.awaitDiagnosis(backlog.InputSurge, "30 a second have arrived", "16 are consumed")
	d.until("it says how many consumers it needs", func() bool { return d.last.ConsumersNeeded.Known() })
	d.stop()
	d.start(int(d.last.ConsumersNeeded.OrZero()))
	d.setPace(pace)
	d.until("that many drain it", func() bool { return d.last.Status == backlog.KeepingPace })
	d.require(!d.last.SkippedTotal.Known(), "catching up is no skip")
}

func consumerSlowed(l *Fixture) {
	d := healthyDrill(l, 4, 2)
	d.setPace(usualInput / 2)
	d.awaitDiagnosis(backlog.ConsumerSlowed, "it consumes 2 a second", "while 8 arrive")
}

func undersized(l *Fixture) {
	d := newDrill(l, 4)
	d.start(2)
	d.setPace(usualInput)
	d.awaitDiagnosis(backlog.Undersized, "8 a second arrive, and 4 are consumed")
	d.until("it needs a member for each partition", func() bool { return d.last.ConsumersNeeded == backlog.Of(4) })
}

// skip has no poll between the stop and the reset, so only the size of the jump shows it.
func skip(l *Fixture) {
	d := newDrill(l, 1)
	d.input[0] = 10 * usualInput
	d.start(1)
	d.setPace(usualInput)
	d.awaitDiagnosis(backlog.Undersized)
	d.stop()
	waiting := d.last.ItemCount.OrZero()
	l.Commit(0, int64(len(d.course)*d.input[0]))
	d.input[0] = 0
	d.minute()
	skipped := d.last.SkippedTotal.OrZero()
	d.require(skipped <= waiting && skipped >= waiting-usualInput, "all but a minute's work is counted as skipped")
	d.require(*d.last.ConsumeRate <= usualInput/60, "a skip is no part of consumeRate")
	l.WantText(d.Recorder.TakeMessages(), "skipped")
}

// commitWithoutEpoch is a consumer that never joins, and that gives its own offsets when it shuts down.
func commitWithoutEpoch(l *Fixture) {
	d := newDrill(l, 1)
	var epoch int32
	d.eachMinute = func() {
		offsets := kadm.Offsets{}
		offsets.AddOffset(l.Name, 0, int64((len(d.course)+1)*usualInput-3), epoch)
		l.Must(l.Admin.CommitAllOffsets(l.T.Context(), l.Name, offsets))
	}
	d.keepPace()
	epoch = -1
	d.minute()
	d.require(!d.last.SkippedTotal.Known(), "nothing is counted as skipped")
}
