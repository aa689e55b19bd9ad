//go:build integration

package ui

import (
	"fmt"
	"testing"
	"time"
)

func showsWarningsApartFromWhatIsCritical(t *testing.T, p *tab) {
	s := newSite(t, `
processors:
  - {id: a-mild, pushed: true, warn: {records: 10}}
  - {id: billing, pushed: true, warn: {records: 10}, alarm: {records: 20}}
  - {id: c-new, pushed: true, alarm: {records: 20, for: 1h}}
  - {id: fine, pushed: true}`)
	for _, id := range []string{"a-mild", "billing", "c-new", "fine"} {
		s.put("/processors/"+id+"/nodes/a", `{"backlog":{"recordCount":50,"precision":"EXACT"}}`)
		s.awaitMeasured("/processors/" + id)
	}
	p.open(s.link(opsToken))
	p.reads("h1", "3 of 4 need attention")
	p.reads(names, "billing | a-mild | c-new | fine")
	p.reads(row("billing")+" .remarks.bad", "Critical: records 50 is above 20")
	p.reads(row("billing")+" .remarks.warn", "Warning: records 50 is above 10")
	p.reads(row("c-new")+" .remarks.warn", "Critical: records 50 is above 20 (pending)")
	p.snapshot("findings")
	p.click(row("c-new")+" a", "")
	p.shows(".notice.warn", "has not lasted long enough to alert anyone")

	// Without READ there is no list, so the findings of a failure come in the Problem.
	s.put("/processors/billing/nodes/a", `{"error":"the disk is full"}`)
	p.open(s.link(teamToken))
	p.open(s.url + "#/processors/billing")
	p.shows("main", "the disk is full", "Critical", "records was above 20", "(unproven)", "so it still counts")
	p.snapshot("findings-unproven")
}

func listsAndEndsAMuteAmongTheSilences(t *testing.T, p *tab) {
	s := newSite(t, `processors: [{id: job, pushed: true, alarm: {records: 20}}]`)
	s.put("/processors/job/nodes/a", `{"backlog":{"recordCount":50,"precision":"EXACT"}}`)
	s.put("/processors/job/mute", fmt.Sprintf(`{"until":%q,"reason":"replaying"}`, time.Now().Add(time.Hour).Format(time.RFC3339)))
	p.open(s.link(opsToken))
	p.shows(row("job"), "muted until", "records 50 is above 20 (silenced)")
	p.click("header button", "Silences")
	p.shows("#silences li", "Mute of job", "replaying", "Until", "token:ops")
	p.click("#silences li button", "Unmute")
	p.shows("#silences", "None is in force")
	p.click("#silences button", "Close")
	p.reads(row("job")+" .remarks.bad", "Critical: records 50 is above 20")
}
