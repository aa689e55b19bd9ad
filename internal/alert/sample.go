package alert

import (
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// Sample returns an alert on a component that does not exist, and its end, as a receiver would get them.
func Sample(r *config.Receiver, deployment, url string, now time.Time) (trouble, recovery Message) {
	const id, cause = "backlog-test", "this is a test from `backlog notify --test`, and nothing is wrong"
	e := evaluation{Input: Input{URL: url, Deployment: deployment, Now: now}}
	incident := &Incident{Subject: Subject{OnComponent, id}, Labels: r.Match.Labels}
	to := &audience{Receiver: r}
	a := e.newAlert(incident, story{to: to, lane: to.lanes(incident)[0]})
	a.Key = ownKey(a)
	stalled := backlog.Finding{Kind: backlog.KindStalled, Severity: backlog.Critical, Since: now, Text: cause}
	a.Trouble = &Notice{State: InTrouble, At: now, Severity: backlog.Critical, Headline: string(backlog.Stalled), Component: &Affected{
		ID: id, Name: id, Labels: a.Labels, Status: backlog.Stalled, Trouble: []string{"stalled"},
		Findings: []Finding{NewFinding(&stalled)},
		Figure:   "1,200 waiting, the oldest for 11m", WorstPart: "example/3", Cause: cause,
	}}
	trouble = e.newMessage(r, []pendingNotification{{incident, a, a.Trouble}})
	a.End = &Notice{State: Recovered, At: now, Severity: backlog.Critical, Headline: outOfTrouble, Component: &Affected{
		ID: id, Name: id, Labels: a.Labels, Status: backlog.CaughtUp, Cause: "the test is over",
	}}
	recovery = e.newMessage(r, []pendingNotification{{incident, a, a.End}})
	trouble.Test, recovery.Test, recovery.Closes = true, true, true
	return trouble, recovery
}
