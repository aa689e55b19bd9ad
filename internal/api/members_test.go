package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/cloud"
	"sourcebacklog/internal/wire"
	"sourcebacklog/test/support/harness"
)

func TestEachMemberHasTheSubtotalOfItsPartsWorstFirst(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		part := func(id string, records int) string {
			return fmt.Sprintf(`{"id":%q,"backlog":{"recordCount":%d,"precision":"EXACT"}}`, id, records)
		}
		r.Push("jet", "a", `{"parts":[`+part("s0", 1)+`]}`)
		r.Push("jet", "b", `{"parts":[`+part("s1", 20)+","+part("s2", 300)+`]}`)
		var got []string
		for _, m := range harness.Call[wire.Members](r, 200, "GET", "/processors/jet/backlog/members", "").Members {
			got = append(got, fmt.Sprint(m.Node, " ", m.Parts, m.PartCount, m.ItemCount, m.ProduceRate))
		}
		if want := []string{"b [s2 s1] 2 320 <nil>", "a [s0] 1 1 <nil>"}; !slices.Equal(got, want) {
			t.Errorf("the members are %q, want %q", got, want)
		}
	})
}

func TestAMembersRatesAreTheSumOfItsPartsUnlessOneIsMissing(t *testing.T) {
	run(t, flows, func(t *testing.T, r *harness.Harness) {
		member := func() wire.Member {
			return harness.Call[wire.Members](r, 200, "GET", "/processors/orders/backlog/members", "").Members[0]
		}
		for range 5 {
			for _, p := range r.Cluster.Groups["orders"] {
				p.End, p.Commit = p.End+120, p.Commit+60
			}
			r.Poll(1)
		}
		if m := member(); m.ProduceRate == nil || m.ConsumeRate == nil || backlog.FormatRate(*m.ProduceRate)+" "+backlog.FormatRate(*m.ConsumeRate) != "4 2" {
			t.Errorf("want 4 a second in and 2 out, got %+v", m)
		}
		r.Cluster.Groups["orders"][1].Broken = "no leader"
		r.Poll(1)
		if m := member(); m.MissingCount != 1 || m.ProduceRate != nil || m.Backlog.Precision != backlog.AtLeast {
			t.Errorf("with a part missing, want a lower bound and no rate, got %+v", m)
		}
	})
}

func TestAListWithADiagnosisOnEveryRowComesInPagesThatFitLambdasReply(t *testing.T) {
	const groups = 1000
	const yaml = `{stallAfter: 2m, sources: {main: {type: kafka, brokers: ["127.0.0.1:1"], discover: {}}}, rules: [{runbook: "https://wiki.example.com/%s"}]}`
	harness.Run(t, fmt.Sprintf(yaml, strings.Repeat("r", 900)), func(t *testing.T, r *harness.Harness) {
		for g := range groups {
			name := fmt.Sprintf("%04d%s", g, strings.Repeat("x", 990))
			r.Cluster.Set(name, 100)
			r.Cluster.Groups[name][0].Topic = strings.Repeat("t", 249)
		}
		r.Poll(4)
		diagnosed, pages := map[string]bool{}, 0
		for token := ""; pages == 0 || token != ""; pages++ {
			path := "/processors?pageToken=" + token
			if inBase64 := r.Do("GET", path, "").Body.Len() * 4 / 3; inBase64 > cloud.MaxReply-16<<10 {
				t.Errorf("page %d takes %d bytes", pages, inBase64)
			}
			page := harness.Call[wire.List](r, 200, "GET", path, "")
			for _, e := range page.Processors {
				if e.Diagnosis != nil {
					diagnosed[e.ID] = true
				}
			}
			token = page.NextPageToken
		}
		if len(diagnosed) != groups || pages != 2 {
			t.Errorf("%d rows have a diagnosis, on %d pages; want %d on 2", len(diagnosed), pages, groups)
		}
	})
}
