//go:build integration

package ui

import (
	"net/http"
	"strings"
	"testing"
)

func makesAndEndsSilences(t *testing.T, p *tab) {
	e := newEstate(t)
	e.visit(p)
	p.click("header button", "Silences")
	p.shows("#silences", "None is in force")
	p.click("#silences button.primary", "Silence")
	p.shows("#silences [role=alert]", "Give a name, a source or a label")
	p.click("#silence-name", "")
	p.press("bill.*")
	p.click("#silence-reason", "")
	p.press("<b>upgrade</b>\r")
	p.shows("#silences li", "name=bill.*", "<b>upgrade</b>", "Covers 1 component", "token:")
	p.snapshot("silences")
	p.click("#silences button", "Close")
	p.shows(row("billing"), "silenced until")

	p.click(row("billing")+" a", "")
	p.shows("#mute", "Silenced until")
	p.click("#mute button", "Silences")
	p.click("#silences li button", "End")
	p.shows("#silences", "None is in force")
	p.click("#silences button", "Close")
	p.reads("#mute", "Mute alarms…")
	if left := e.call(http.MethodGet, "/silences", "").Body.String(); strings.Contains(left, "bill") {
		t.Errorf("the API still has %s", left)
	}
}

// The team has WRITE without READ on billing, so no list tells the page what it may do there.
func offersNoMutingWithoutMute(t *testing.T, p *tab) {
	e := newEstate(t)
	p.open(e.link(teamToken))
	p.click("header button", "Silences")
	p.shows("#silences", "None is in force", "Making a silence needs MUTE")
	p.click("#silences button", "Close")
	p.open(e.url + "#/processors/billing")
	p.shows("main", "Backlog", "History")
	p.reads("#mute", "")
}
