package store

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sourcebacklog/internal/alert"
)

// silenceStore is a store that encodes, on a clock that stands still.
func silenceStore() (_ *Store, log *bytes.Buffer) {
	log = &bytes.Buffer{}
	now := func() time.Time { return time.Date(2026, 12, 25, 8, 0, 0, 0, time.UTC) }
	return New(NewMemoryTable(), now, slog.New(slog.NewTextHandler(log, nil))), log
}

// saveFormerSilences writes the list as it was when mutes were items of their own.
func saveFormerSilences(t *testing.T, s *Store, silences ...storedSilence) {
	t.Helper()
	doc := &Versioned[silenceList]{key: Key{"l#", "silences"}, Value: &silenceList{Silences: silences}}
	if err := Save(t.Context(), s, doc)[0]; err != nil {
		t.Fatal(err)
	}
}

// expectSilences compares those in force, each named by its component or else its id.
func expectSilences(t *testing.T, s *Store, when string, want ...string) alert.Silences {
	t.Helper()
	silences, err := s.Silences(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := convert(silences, func(s *alert.Silence) string {
		if s.Component != "" {
			return s.Component
		}
		return s.ID
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", when, diff)
	}
	return silences
}

func TestAStoredSilenceWhosePatternIsTooLargeCostsOnlyItself(t *testing.T) {
	s, log := silenceStore()
	until := s.now().Add(time.Hour)
	saveFormerSilences(t, s,
		storedSilence{ID: "before", Match: storedMatch{Name: "a.*"}, Until: until},
		storedSilence{ID: "huge", Match: storedMatch{Name: "(" + strings.Repeat("x", 980) + "){1000}", Source: "main"}, Until: until},
		storedSilence{ID: "after", Match: storedMatch{Topic: "t"}, Until: until})

	expectSilences(t, s, "at first", "before", "after")
	if !strings.Contains(log.String(), "silence=huge") {
		t.Errorf("the log does not name the silence that was skipped: %s", log)
	}
	err := s.UpdateSilences(t.Context(), func(all alert.Silences) (alert.Silences, error) {
		return append(all, &alert.Silence{ID: "new", Until: until}), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	expectSilences(t, s, "after one is added", "before", "after", "new")
}

func TestAMuteThatWasAnItemBecomesASilenceOnce(t *testing.T) {
	s, _ := silenceStore()
	until := s.now().Add(time.Hour)
	mute := func(id string, until time.Time) Item {
		return Item{Key: Key{inputsPK(bucketOf(id)), id + "#mute"}, Version: 1, Expires: until}
	}
	saveFormerSilences(t, s, storedSilence{ID: "silence", Match: storedMatch{Name: "a.*"}, Until: until})
	if err := s.table.Put(t.Context(), []Item{mute("orders", until), mute("ended", s.now())}); err != nil {
		t.Fatal(err)
	}

	expectSilences(t, s, "at first", "silence", "orders")
	if got := expectSilences(t, s, "when read again", "silence", "orders")[1].Until; !got.Equal(until) {
		t.Errorf("the mute ends at %s, and ended at %s", got, until)
	}
	if err := s.UpdateSilences(t.Context(), func(all alert.Silences) (alert.Silences, error) { return all[:1], nil }); err != nil {
		t.Fatal(err)
	}
	expectSilences(t, s, "after it is ended, though its item is still there", "silence")
}
