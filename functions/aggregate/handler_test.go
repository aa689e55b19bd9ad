package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"testing"
)

type fakeAggregator struct {
	failed []string
	err    error

	refreshed []string
	sweeps    int
	// hasNews makes a refresh signal news.
	hasNews       bool
	news          chan struct{}
	announcements int
}

func (f *fakeAggregator) Refresh(_ context.Context, ids []string) ([]string, error) {
	f.refreshed = append(f.refreshed, ids...)
	if f.hasNews {
		f.news <- struct{}{}
	}
	return f.failed, f.err
}

func (f *fakeAggregator) Announce(context.Context) error {
	f.announcements++
	return errors.New("throttled")
}

func (f *fakeAggregator) Sweep(context.Context) error {
	f.sweeps++
	return f.err
}

func (f *fakeAggregator) invoke(t *testing.T, fixture string) (string, error) {
	t.Helper()
	payload, err := os.ReadFile("testdata/" + fixture + ".json")
	if err != nil {
		t.Fatal(err)
	}
	f.news = make(chan struct{}, 1)
	reply, err := handler{f, f.news, slog.New(slog.DiscardHandler)}.Invoke(t.Context(), payload)
	return string(reply), err
}

func TestEachComponentInABatchIsRefreshedOnce(t *testing.T) {
	f := &fakeAggregator{}
	reply, err := f.invoke(t, "stream")
	if err != nil || reply != `{"batchItemFailures":null}` || !slices.Equal(f.refreshed, []string{"jet", "orders"}) || f.sweeps > 0 {
		t.Error(reply, f, err)
	}
}

func TestNewsIsAnnouncedBeforeTheFunctionReturnsAndFailingToDoesNotRetryTheBatch(t *testing.T) {
	for hasNews, want := range map[bool]int{true: 1, false: 0} {
		f := &fakeAggregator{hasNews: hasNews}
		if reply, err := f.invoke(t, "stream"); err != nil || reply != `{"batchItemFailures":null}` {
			t.Errorf("with news %v, the reply is %s, %v", hasNews, reply, err)
		}
		if f.announcements != want {
			t.Errorf("with news %v, it announced %d times", hasNews, f.announcements)
		}
	}
}

func TestABatchIsRetriedFromTheFirstRecordOfWhatFailed(t *testing.T) {
	for _, c := range []struct {
		failed []string
		from   string
	}{{[]string{"jet"}, "300"}, {[]string{"jet", "orders"}, "100"}, {[]string{"a-connector"}, "100"}} {
		f := &fakeAggregator{failed: c.failed, err: errors.New("throttled")}
		if reply, err := f.invoke(t, "stream"); err != nil || reply != `{"batchItemFailures":[{"itemIdentifier":"`+c.from+`"}]}` {
			t.Error(c.failed, reply, err)
		}
	}
}

func TestTheScheduleSweepsAndItsFailureIsTheFunctions(t *testing.T) {
	f := &fakeAggregator{err: errors.New("throttled")}
	if _, err := f.invoke(t, "schedule"); !errors.Is(err, f.err) || f.sweeps != 1 {
		t.Error(f, err)
	}
}

func TestAnyOtherEventIsAnError(t *testing.T) {
	f := &fakeAggregator{}
	if _, err := (handler{aggregator: f}).Invoke(t.Context(), []byte(`{}`)); err == nil || f.sweeps > 0 {
		t.Error(f, err)
	}
}
