package s3_test

import (
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
)

func TestArrivalsShowWhetherTheyWaitOrWereTaken(t *testing.T) {
	b := newBucket(t)
	b.SetParameter("/last", "a")
	if first := b.watch("position: key, parameter: /last").poll(); !first.Quiet || !first.LastArrival.IsZero() {
		t.Errorf("with nothing written, got %+v", first)
	}
	b.put(time.Minute, "b")
	if got := b.poll().LastArrival; !got.Equal(noon.Add(-time.Minute)) {
		t.Errorf("an object that waits arrived at %s", got)
	}
	b.now = noon.Add(time.Hour)
	b.put(0, "c")
	b.SetParameter("/last", "c")
	if got := b.poll().LastArrival; !got.Equal(b.now) {
		t.Errorf("an object that was taken between two polls arrived at %s", got)
	}
	if later := b.poll(); !later.Quiet {
		t.Errorf("with nothing more written, got %+v", later)
	}
	if drained := b.watch("position: drain").poll(); drained.Quiet || !drained.LastArrival.IsZero() {
		t.Errorf("a consumer that drains hides arrivals, but got %+v", drained)
	}
}

func TestOnlyAPositionThatGoesBackIsARewind(t *testing.T) {
	b := newBucket(t)
	b.put(2*time.Hour, "a")
	b.put(time.Minute, "c", "d")
	b.SetParameter("/last", "b")
	first := b.watch("position: key, parameter: /last").want(backlog.Exact, 2)
	b.put(time.Hour, "e") // a multipart upload ends
	b.SetParameter("/last", "c")
	if late := b.want(backlog.Exact, 2); late.Done.Known() {
		t.Errorf("a late object took Done from %s to %s", first.Done, late.Done)
	}
	before := b.poll()
	b.SetParameter("/last", "0")
	if after := b.want(backlog.Exact, 4); !after.Done.Known() || after.Done.OrZero() >= before.Done.OrZero() {
		t.Errorf("a rewind took Done from %s to %s", before.Done, after.Done)
	}
}
