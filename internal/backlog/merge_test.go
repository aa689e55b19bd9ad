package backlog

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func records(n int64) Counts { return Counts{Records: Of(n)} }

func member(c Counts, p Precision, caughtUp time.Time) *Member {
	return &Member{Figures: Figures{Backlog: Backlog{c, caughtUp, p}}}
}

func TestMergeFollowsNiFisClusterRules(t *testing.T) {
	var never time.Time
	earlier := t0.Add(-time.Hour)
	full, zeros := Counts{Of(10), Of(100), Of(1000)}, Counts{Of(0), Of(0), Of(0)}
	for name, c := range map[string]struct {
		members []*Member
		want    Backlog
	}{
		"counts add, and the earliest time wins": {
			[]*Member{member(full, Exact, t0), member(full, Exact, earlier)}, Backlog{Counts{Of(20), Of(200), Of(2000)}, earlier, Exact}},
		"one lower bound makes the sum one": {
			[]*Member{member(records(1), Exact, t0), member(records(2), AtLeast, t0)}, Backlog{records(3), t0, AtLeast}},
		"unequal dimensions are not exact": {
			[]*Member{member(zeros, Exact, t0), member(records(5), Exact, t0)}, Backlog{Counts{Of(0), Of(0), Of(5)}, t0, AtLeast}},
		"a time alone leaves precision alone": {
			[]*Member{member(full, Exact, t0), member(Counts{}, AtLeast, earlier)}, Backlog{full, earlier, Exact}},
		"a member without a time clears it": {
			[]*Member{member(full, Exact, t0), member(zeros, Exact, never)}, Backlog{full, never, Exact}},
		"zero and a missing member is at least zero": {
			[]*Member{member(zeros, Exact, t0), {Reason: "gone", Figures: Figures{Estimate: records(7)}}}, Backlog{zeros, never, AtLeast}},
	} {
		if got, err := Merge(c.members); err != nil || got.Backlog != c.want {
			t.Errorf("%s: got %+v, %v; want %+v", name, got.Backlog, err, c.want)
		}
	}
}

func TestMergeFailsOnOverflowAndWithNoUsableMember(t *testing.T) {
	if _, err := Merge([]*Member{member(records(math.MaxInt64), Exact, t0), member(records(1), Exact, t0)}); !errors.Is(err, ErrOverflow) {
		t.Errorf("overflow gave %v", err)
	}
	for _, members := range [][]*Member{nil, {{Reason: "gone"}}} {
		if _, err := Merge(members); !errors.Is(err, ErrNoMember) {
			t.Errorf("%v gave %v", members, err)
		}
	}
}

func TestAMissingMembersLastValueIsInTheEstimateOnly(t *testing.T) {
	got, err := Merge([]*Member{member(records(5), Exact, t0), {Reason: "gone", Figures: Figures{Estimate: records(7)}}})
	if err != nil || got.Backlog.Counts != records(5) || got.Estimate != records(12) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNegativeCountsAndUnknownPrecisionsAreRejected(t *testing.T) {
	for _, b := range []Backlog{
		{Counts{FlowFiles: Of(-1)}, t0, Exact}, {Counts{Bytes: Of(-1)}, t0, Exact}, {records(-1), t0, Exact}, {records(1), t0, "ROUGHLY"},
	} {
		if b.Validate() == nil {
			t.Errorf("%+v passed", b)
		}
	}
}

func randomMembers(rng *rand.Rand) []*Member {
	count := func() Count {
		if rng.IntN(5) == 0 {
			return Count{}
		}
		return Of(rng.Int64N(1000))
	}
	members := make([]*Member, 1+rng.IntN(5))
	for i := range members {
		m := member(Counts{count(), count(), count()}, []Precision{Exact, Exact, Exact, AtLeast}[rng.IntN(4)], time.Time{})
		if rng.IntN(5) > 0 {
			m.Backlog.LastCaughtUp, m.OldestWaiting = t0.Add(-time.Duration(rng.IntN(1e9))), t0.Add(time.Duration(rng.IntN(1e9)))
		}
		m.Estimate.Records, m.AgeSeconds, m.Basis = count(), count(), []Basis{Counted, Offsets, Reported}[rng.IntN(3)]
		if rng.IntN(8) == 0 {
			m.Reason = "gone"
		}
		members[i] = m
	}
	return members
}

func TestMergingIgnoresOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		members := randomMembers(rng)
		want, wantErr := Merge(members)
		rng.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		if got, err := Merge(members); got != want || !errors.Is(err, wantErr) {
			t.Fatalf("%+v merged to %+v, and in another order to %+v", members, want, got)
		}
	}
}

func TestLosingAMemberNeverGivesExactOrALargerCount(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		members := randomMembers(rng)
		whole, _ := Merge(members)
		members[rng.IntN(len(members))].Reason = "lost"
		got, err := Merge(members)
		if errors.Is(err, ErrNoMember) {
			continue
		}
		b := got.Backlog
		if err != nil || b.Precision == Exact || !b.LastCaughtUp.IsZero() || b.Max(whole.Backlog.Counts) != whole.Backlog.Counts {
			t.Fatalf("%+v became %+v, %v", whole.Backlog, b, err)
		}
	}
}
