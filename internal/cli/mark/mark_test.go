package mark

import (
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
)

// at is a reading with a position and an end, on a scale of records.
func at(id string, done, end int64) backlog.Reading {
	waiting := backlog.Backlog{Counts: backlog.Counts{Records: backlog.Of(end - done)}, Precision: backlog.Exact}
	return backlog.Reading{ID: id, Backlog: waiting, Position: backlog.Of(done).String(), Done: backlog.Of(done), End: backlog.Of(end), InRecords: true}
}

func poll(readings ...backlog.Reading) *backlog.Measurement {
	m := &backlog.Measurement{StartedAt: time.Unix(1, 0)}
	for _, r := range readings {
		m.Parts = append(m.Parts, backlog.Part{Reading: r})
	}
	return m
}

// follow returns what the last of the polls shows.
func follow(polls ...*backlog.Measurement) string {
	m, err := New(polls[0])
	var progress Progress
	for i := 0; err == nil && i < len(polls); i++ {
		progress, err = m.Advance(polls[i])
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return progress.String()
}

func TestOnlyProofPasses(t *testing.T) {
	timed := func(done, end int64) backlog.Reading {
		r := at("shard", done, end)
		r.InRecords = false
		return r
	}
	unattended := func(m *backlog.Measurement, jump int64) *backlog.Measurement {
		if m.Group = (&backlog.Group{}); jump > 0 {
			m.LastJump = backlog.Jump{At: m.StartedAt, Records: jump}
		}
		return m
	}
	uncommitted := func(r backlog.Reading) backlog.Reading {
		r.Done = backlog.Count{}
		return r
	}
	type polls = []*backlog.Measurement
	start, down := poll(at("a", 5, 5), at("b", 0, 9)), &backlog.Measurement{Failure: &backlog.Failure{Reason: "refused"}}
	for name, tc := range map[string]struct {
		polls
		want string
	}{
		"a part added later":       {polls{start, poll(at("a", 5, 7), at("b", 9, 20), at("c", 0, 4))}, "passed"},
		"a scale of time":          {polls{poll(timed(10, 50)), poll(timed(50, 90))}, "passed"},
		"an outage":                {polls{start, down}, "cannot be measured: refused"},
		"an outage that ends":      {polls{start, down, poll(at("a", 5, 5), at("b", 9, 9))}, "passed"},
		"an empty, unread part":    {polls{poll(at("a", 5, 5), uncommitted(at("b", 0, 0)))}, "passed"},
		"no commit anywhere":       {polls{poll(uncommitted(at("a", 0, 0)))}, "error: it has no commit"},
		"a commit that is deleted": {polls{start, poll(at("a", 5, 5), uncommitted(at("b", 9, 9)))}, "passed on 1 of 2 parts; waiting for b (no commit)"},
		"a rewind after passing":   {polls{start, poll(at("a", 2, 5), at("b", 9, 9))}, "passed on 1 of 2 parts, 3 to go; waiting for a"},
		"a passed part is missing": {polls{start, poll(backlog.Reading{ID: "a", Error: "no leader"}, at("b", 9, 9))}, "cannot be measured: a is missing"},
		"missing from the first":   {polls{poll(backlog.Reading{ID: "a", Error: "no leader"})}, "error: cannot note where its logs end"},
		"a part that goes":         {polls{start, poll(at("a", 5, 5))}, "error: b has gone"},
		"a log that shrinks":       {polls{start, poll(at("a", 5, 5), at("b", 3, 3))}, "error: b ends earlier"},
		"a topic that is dropped":  {polls{start, poll(at("a", 5, 5), backlog.Reading{ID: "b", Abandoned: true})}, "error: b is no longer read"},
		"a jump with no member":    {polls{unattended(poll(at("a", 0, 500)), 0), unattended(poll(at("a", 500, 500)), 500)}, "error: its position jumped 500"},
		"an approximate count":     {polls{poll(backlog.Reading{ID: "q", Approximate: true})}, "error: its source gives only a statistic"},
		"a metric":                 {polls{poll(backlog.Reading{ID: "s", Basis: backlog.Reported, Done: backlog.Of(9), End: backlog.Of(9)})}, "error: its source gives"},
	} {
		got := follow(tc.polls...)
		if !strings.HasPrefix(got, tc.want) || tc.want == "passed" && got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
