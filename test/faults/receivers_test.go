package faults

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file plays the receivers. It decodes each request as docs/alarms.md describes it, with none of the product's types.

const inTrouble, recovered, retired = "TROUBLE", "RECOVERED", "RETIRED"

// resolved is an end at a receiver that is not told which.
const resolved = "resolved"

const onComponent, onSource, onStore, onReceiver = "component", "source", "store", "receiver"

// notice is what one request says about one subject.
type notice struct {
	state, severity string
	// key is what the receiver knows the alert by. formerKey is set if that has changed.
	key, formerKey string
	// kind and name are the subject's. A component's name is its id.
	kind, name string
	// at is when it was decided, by the service's clock, if the request says.
	at       time.Time
	headline string
	// findings is empty where the request has only prose.
	findings []finding
	// affected are the components that a source's outage lists.
	affected []string
	reminder bool
	// grouped says that the message has other components too, and that at may be one of theirs.
	grouped bool
}

type finding struct{ Kind, Severity, Topic, Text string }

type component struct {
	ID, FormerID string
	Findings     []finding
}

// RoundTrip implements http.RoundTripper. A request goes no further than this.
func (o *oracle) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err = cmp.Or(err, req.Context().Err()); err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	in, now, status := o.inboxes[strings.Split(req.URL.Path, "/")[1]], o.past.now(), http.StatusOK
	decode := map[string]func([]byte) ([]notice, error){webhook: decodeWebhook, pagerDuty: decodePagerDuty, alertmanager: decodeAlertmanager}
	notices, err := decode[in.kind](body)
	switch {
	case err != nil || len(notices) == 0:
		in.errorf("cannot decode %s: %v", body, err)
	case now.receiverDown == in.host:
		status, in.failedAt = http.StatusServiceUnavailable, o.past.last()
	case now.refuser == in.host && slices.ContainsFunc(notices, func(n notice) bool { return consumerOf(n.name) == now.refused }):
		status, in.failedAt = http.StatusBadRequest, o.past.last()
		for _, n := range notices {
			trace(o.t, "%s refuses %+v", in.host, n)
			in.refusedAt[consumerOf(n.name)] = o.past.last()
			delete(in.owed, consumerOf(n.name)) // a later message may now overtake it
		}
	default:
		sender, _ := req.Context().Value(invocationKey{}).(*invocation)
		for _, n := range notices {
			in.receive(n, sender)
		}
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}

var serviceSubject = regexp.MustCompile(`^(?:Reminder: )?(?:discovery fails on |the )?(source|store|receiver) (\S*)`)

// aboutTheService fills in the subject of a headline that is about no component, and reports whether it is one.
func (n *notice) aboutTheService() bool {
	match := serviceSubject.FindStringSubmatch(n.headline)
	if match == nil {
		return false
	}
	if n.kind = match[1]; n.kind != onStore {
		n.name = strings.TrimSuffix(match[2], ":")
	}
	return true
}

func decodeWebhook(body []byte) (notices []notice, _ error) {
	var m struct {
		State, Severity, Subject string
		At                       time.Time
		Reminder                 bool
		Components               []component
	}
	if err := json.Unmarshal(body, &m); err != nil {
		return nil, err
	}
	n := notice{state: m.State, severity: m.Severity, at: m.At, headline: m.Subject, reminder: m.Reminder}
	if n.aboutTheService() {
		for _, c := range m.Components {
			n.affected = append(n.affected, c.ID)
		}
		n.key = n.kind + "/" + n.name
		return []notice{n}, nil
	}
	n.grouped = len(m.Components) > 1
	for _, c := range m.Components {
		n.kind, n.name, n.key, n.formerKey, n.findings = onComponent, c.ID, c.ID, c.FormerID, c.Findings
		notices = append(notices, n)
	}
	return notices, nil
}

var listedComponent = regexp.MustCompile(`(?m)^- ([\w.-]+)`)

func decodePagerDuty(body []byte) (notices []notice, _ error) {
	var event struct {
		Action  string `json:"event_action"`
		Key     string `json:"dedup_key"`
		Payload struct {
			Summary, Severity string
			Timestamp         time.Time
			Details           struct {
				Text      string
				Component component
			} `json:"custom_details"`
		}
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return nil, err
	}
	if event.Action == "resolve" {
		return []notice{{state: resolved, key: event.Key}}, nil
	}
	p := event.Payload
	n := notice{state: inTrouble, severity: p.Severity, key: event.Key, at: p.Timestamp, headline: p.Summary}
	if n.aboutTheService() {
		return []notice{n}, nil
	}
	lines := listedComponent.FindAllStringSubmatch(p.Details.Text, -1)
	n.grouped = len(lines) > 1
	for _, line := range lines {
		n.kind, n.name, n.findings = onComponent, line[1], p.Details.Component.Findings
		notices = append(notices, n)
	}
	return notices, nil
}

// decodeAlertmanager gives an alert's start as its time. The oracle holds it to that, and does not read its annotations.
func decodeAlertmanager(body []byte) (notices []notice, _ error) {
	var alerts []struct {
		Labels, Annotations map[string]string
		StartsAt, EndsAt    time.Time
	}
	if err := json.Unmarshal(body, &alerts); err != nil {
		return nil, err
	}
	for _, a := range alerts {
		kind := strings.ToLower(strings.TrimPrefix(a.Labels["alertname"], "Backlog"))
		n := notice{state: resolved, key: fmt.Sprint(a.Labels), kind: kind, name: a.Labels[kind], headline: a.Annotations["summary"]}
		if a.EndsAt.After(time.Now()) {
			n.state, n.severity, n.at = inTrouble, a.Labels["severity"], a.StartsAt
		}
		notices = append(notices, n)
	}
	return notices, nil
}
