//go:build integration && unix

package cli

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sourcebacklog/test/support/servers"
)

// notification is what Alertmanager posts to a webhook of its own.
type notification struct {
	Status      string
	GroupLabels map[string]string
	Alerts      []struct {
		Status, GeneratorURL string
		Labels, Annotations  map[string]string
	}
}

// String gives "payments firing: a firing, b resolved".
func (n notification) String() string {
	var alerts []string
	for _, a := range n.Alerts {
		alerts = append(alerts, a.Labels["component"]+" "+a.Status)
	}
	slices.Sort(alerts)
	return n.GroupLabels["team"] + " " + n.Status + ": " + strings.Join(alerts, ", ")
}

// startAlertmanager runs one that groups by a label, gives its URL to the user as ALERTMANAGER, and returns what it posts.
func startAlertmanager(t *testing.T, u *user, groupBy string) *sink[notification] {
	hook := newSink[notification](t)
	must(t, os.WriteFile(filepath.Join(u.dir, "alertmanager.yml"), fmt.Appendf(nil, `
route: {receiver: hook, group_by: [%s], group_wait: 1s, group_interval: 1s}
receivers: [{name: hook, webhook_configs: [{url: %q, send_resolved: true}]}]`, groupBy, hook.url), 0o600))
	address := fmt.Sprint("127.0.0.1:", servers.FreePort(t))
	cmd := exec.Command(filepath.Join(servers.Install(t, "alertmanager"), "alertmanager"), "--web.listen-address="+address, "--cluster.listen-address=")
	cmd.Dir = u.dir
	servers.Start(t, cmd).AwaitPort(t, address)
	u.env = append(u.env, "ALERTMANAGER=http://"+address+"/")
	return hook
}

func TestARealAlertmanagerReceivesGroupsAndResolvesOurAlerts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	hook := startAlertmanager(t, u, "team")
	u.configure(`
interval: 2s
processors: [{id: pay-a, pushed: true}, {id: pay-b, pushed: true}, {id: search, pushed: true, labels: {team: search}}]
rules:
  - {alarm: {records: 10}, runbook: "https://wiki.example.com/lag"}
  - {match: {id: "pay-.*"}, labels: {team: payments}}
notify: [{type: alertmanager, url: "env:ALERTMANAGER"}]`)
	s := u.serve()
	// Nodes must go on pushing, or they would be stale.
	expect := func(records map[string]int, want string) (found notification) {
		t.Helper()
		hook.await(t, want, func(got []notification) bool {
			for id, n := range records {
				u.run(0, fmt.Sprint("push ", id, " --node a --exact --records ", n))
			}
			i := slices.IndexFunc(got, func(n notification) bool { return n.String() == want })
			if i >= 0 {
				found = got[i]
			}
			return i >= 0
		})
		return found
	}

	behind := map[string]int{"pay-a": 50, "pay-b": 50, "search": 50}
	expect(behind, "payments firing: pay-a firing, pay-b firing")
	a := expect(behind, "search firing: search firing").Alerts[0]
	if a.Labels["alertname"] != "BacklogComponent" || a.Labels["severity"] != "critical" ||
		a.Annotations["summary"] != "search is past its alarm threshold" ||
		a.Annotations["runbook_url"] != "https://wiki.example.com/lag" || a.GeneratorURL != s.url+"/#/processors/search" {
		t.Errorf("got %+v", a)
	}
	expect(map[string]int{"pay-a": 0, "pay-b": 50, "search": 50}, "payments firing: pay-a resolved, pay-b firing")
	expect(map[string]int{"pay-a": 0, "pay-b": 0, "search": 50}, "payments resolved: pay-b resolved")

	u.run(0, "notify --test")
	expect(nil, " firing: backlog-test firing")
}

func TestInARealAlertmanagerAWarningAndACriticalFindingAreTwoAlertsAndBothEnd(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	hook := startAlertmanager(t, u, "component")
	u.configure(`
interval: 2s
processors: [{id: job, pushed: true, warn: {records: 10}, alarm: {records: 100}}]
notify: [{type: alertmanager, url: "env:ALERTMANAGER"}]`)
	u.serve()
	for _, step := range []struct {
		records int
		want    map[string]string
	}{
		{50, map[string]string{"warning": "firing"}},
		{500, map[string]string{"warning": "firing", "critical": "firing"}},
		{50, map[string]string{"warning": "firing", "critical": "resolved"}},
		{0, map[string]string{"warning": "resolved", "critical": "resolved"}},
	} {
		hook.await(t, fmt.Sprint(step.want, " at ", step.records, " records"), func(got []notification) bool {
			u.run(0, fmt.Sprint("push job --node a --exact --records ", step.records))
			latest := map[string]string{}
			for _, n := range got {
				for _, a := range n.Alerts {
					latest[a.Labels["severity"]] = a.Status
				}
			}
			return maps.Equal(latest, step.want)
		})
	}
}
