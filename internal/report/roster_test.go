package report_test

import (
	"fmt"
	"slices"
	"testing"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/test/support/harness"
)

func TestAnUnlistedGroupIsRetiredOnlyOnceItIsNotFound(t *testing.T) {
	harness.Run(t, discovering, func(t *testing.T, r *harness.Harness) {
		isKept := func() bool {
			r.Poll(2 * backlog.RetireAfter)
			return slices.Contains(listed(r), "main.hidden")
		}
		r.Cluster.Set("hidden", 0)
		r.Poll(1)

		r.Cluster.Unlisted["hidden"] = true
		if !isKept() {
			t.Fatal("it was retired while it could be measured")
		}
		r.Cluster.Set("hidden") // a result with no parts is a failure
		if !isKept() {
			t.Fatal("it was retired because measuring it failed")
		}
		delete(r.Cluster.Groups, "hidden")
		if isKept() {
			t.Error("it stayed after the source said that there is no such group")
		}
	})
}

func TestNothingIsRetiredWhileTheSourceIsDown(t *testing.T) {
	harness.Run(t, discovering, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("behind", 500)
		r.Poll(1)
		delete(r.Cluster.Groups, "behind")
		r.Poll(backlog.RetireAfter)

		r.Cluster.Down = harness.ErrRefused
		r.Poll(90) // well past forgetAfter
		if !slices.Contains(listed(r), "main.behind") {
			t.Error("it was retired during the outage")
		}
	})
}

func TestAtTheLimitAGroupThatIsOnlyUnlistedKeepsItsPlace(t *testing.T) {
	harness.Run(t, discovering, func(t *testing.T, r *harness.Harness) {
		r.Cluster.Set("hidden", 5)
		r.Poll(1)
		r.Cluster.Unlisted["hidden"] = true
		r.Poll(backlog.RetireAfter)

		for i := range config.MaxProcessors {
			r.Cluster.Set(fmt.Sprint("g", i), 0)
		}
		r.Plan()
		if r.Stored("main.hidden") == nil {
			t.Error("a new group took the place of one that still exists")
		}
	})
}
