package store_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/store"
	"sourcebacklog/internal/store/dynamo"
	"sourcebacklog/test/support/configtest"
	dynamofake "sourcebacklog/test/support/fake/dynamo"
	"sourcebacklog/test/support/storetest"
)

func roundTrip[T any](t *testing.T, read func(*store.Store) ([]*store.Versioned[T], error), want *T) {
	t.Helper()
	s := store.New(dynamo.New(&dynamofake.DB{}, "table"), time.Now, slog.Default())
	docs, _ := read(s)
	docs[0].Value = want
	if err := store.Save(t.Context(), s, docs...)[0]; err != nil {
		t.Fatal(err)
	}
	docs, _ = read(s)
	if diff := cmp.Diff(want, docs[0].Value, cmp.Transformer("", func(s *backlog.Summary) backlog.Summary { return *s })); diff != "" {
		t.Fatal(docs[0].Err, diff)
	}
}

func TestEveryFieldIsStored(t *testing.T) {
	for seed := range uint64(50) {
		roundTrip(t, func(s *store.Store) ([]*store.Versioned[backlog.Measurement], error) {
			return s.Measurements(t.Context(), store.Ref{Component: "p"})
		}, storetest.Measurement(seed, 5))
		summary := &backlog.Summary{}
		storetest.Fill(rand.New(rand.NewPCG(seed, 0)), summary)
		summary.FirstSeen = summary.FirstSeen.Truncate(time.Second) // as it is set
		roundTrip(t, func(s *store.Store) ([]*store.Versioned[backlog.Summary], error) {
			return s.Summaries(t.Context(), "p")
		}, summary)
		roster := &store.Roster{}
		storetest.Fill(rand.New(rand.NewPCG(seed, 0)), roster)
		source := configtest.Parse(t, "sources: {main: {type: sqs}}\nprocessors: [{id: p, pushed: true}]").Sources["main"]
		roster.Identity = source.Spec.Identity()
		roundTrip(t, func(s *store.Store) ([]*store.Versioned[store.Roster], error) {
			doc, err := s.Roster(t.Context(), source)
			return []*store.Versioned[store.Roster]{doc}, err
		}, roster)
		log := &alert.NotificationLog{Receivers: map[string]alert.ReceiverState{}}
		storetest.Fill(rand.New(rand.NewPCG(seed, 0)), log)
		roundTrip(t, func(s *store.Store) ([]*store.Versioned[alert.NotificationLog], error) {
			doc, err := s.NotificationLog(t.Context())
			return []*store.Versioned[alert.NotificationLog]{doc}, err
		}, log)
	}
}

func TestSimilarIDsAreSpreadEvenlyOverTheBuckets(t *testing.T) {
	ids := make([]string, 20_000)
	for i := range ids {
		ids[i] = fmt.Sprintf("main.service-%05d", i)
	}
	for _, bucket := range store.New(nil, time.Now, slog.Default()).ByBucket(ids) {
		if share := float64(len(bucket.IDs)) * store.Buckets / float64(len(ids)); share > 1.5 {
			t.Errorf("a bucket has %.1f times its share", share)
		}
	}
}
