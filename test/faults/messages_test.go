package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
)

// threshold is the alarm on every polled processor's records.
const threshold = 1500

// inbox is a receiver. It holds each message to the truth as it comes.
type inbox struct {
	*oracle
	receiver *config.Receiver

	// open holds what it takes to be in trouble, and ended counts the spells that it has heard to their end.
	open  map[alert.Subject]bool
	ended map[alert.Subject]int
	// owed holds the start of each spell that the stored log has ever said it should hear of.
	owed      map[alert.Subject][]time.Time
	senders   map[string]*invocation
	refusedAt []time.Time
}

func newInbox(o *oracle, r *config.Receiver) *inbox {
	return &inbox{
		oracle: o, receiver: r, open: map[alert.Subject]bool{}, ended: map[alert.Subject]int{}, owed: map[alert.Subject][]time.Time{}, senders: map[string]*invocation{},
	}
}

func (in *inbox) Notify(ctx context.Context, m alert.Message) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if ctx.Err() != nil || in.past[len(in.past)-1].receiverDown == in.receiver.Name {
		in.refusedAt = append(in.refusedAt, time.Now())
		return errors.New("it answered 503")
	}
	sender, _ := ctx.Value(invocationKey{}).(*invocation)
	key := fmt.Sprint(m.State, m.Subject, m.At, m.First.Subject, m.First.Since)
	if earlier, repeated := in.senders[key]; repeated && (earlier == nil || !earlier.failed) {
		in.T.Cleanup(func() { // a sweep that cannot write says so, without knowing whether another just has
			if m.First.Kind != alert.OnStore || sender == nil || !sender.failed {
				in.T.Errorf("%s was sent %q again, and no write had failed", in.receiver.Name, m.Subject)
			}
		})
	}
	in.senders[key] = sender

	at, err := time.Parse(time.RFC3339, m.At)
	in.Must(err)
	subjects := []alert.Subject{m.First.Subject}
	if m.First.Kind == alert.OnComponent {
		subjects = nil
		for _, c := range m.Components {
			subjects = append(subjects, alert.Subject{Kind: alert.OnComponent, Name: c.ID})
			if !in.wasSo(m.State, c, at) || !in.receiver.Match.ID.Selects(c.ID) {
				in.T.Errorf("at %s, %s was falsely told: %s", at, in.receiver.Name, m.Text)
			}
		}
	} else if !in.wasSoOfTheService(m, at) {
		in.T.Errorf("at %s, %s was falsely told: %s", at, in.receiver.Name, m.Text)
	}
	for _, subject := range subjects {
		if m.State != alert.InTrouble && in.open[subject] {
			in.ended[subject]++
		}
		in.open[subject] = m.State == alert.InTrouble
	}
	return nil
}

// recently returns the moments from which a message may have come: a figure is fresh for three intervals.
func (o *oracle) recently(at time.Time) []moment {
	return o.past[o.index(at.Add(-backlog.StaleIntervals*o.Config.Interval-2*time.Second)) : o.index(at.Add(time.Second))+1]
}

// wasSo reports whether what a message says of a component had been true just before.
func (o *oracle) wasSo(state string, c alert.Affected, at time.Time) bool {
	recent := o.recently(at)
	lately := func(holds func(m moment, group string) bool) bool {
		groups := map[string][]string{"p": {"one", "two"}}[c.ID]
		if groups == nil {
			groups = []string{strings.TrimPrefix(c.ID, "main.")}
		}
		return slices.ContainsFunc(recent, func(m moment) bool {
			return slices.ContainsFunc(groups, func(group string) bool { return holds(m, group) })
		})
	}
	faulty := lately(func(m moment, _ string) bool { return m.faulty })
	switch {
	case state == alert.Retired:
		return faulty && strings.HasPrefix(c.ID, "main.")
	case slices.Contains(c.Trouble, "unknown"):
		return faulty
	case c.ID == "jet":
		return state == alert.Recovered && c.ItemCount.Known()
	case state == alert.Recovered:
		// Once it could not be seen at all, a part that is missing may hide the rest.
		return c.Status != backlog.Unknown && lately(func(m moment, group string) bool { return m.waiting(group) <= threshold || m.broken(group) })
	case slices.Contains(c.Trouble, "stalled"):
		return lately(func(m moment, group string) bool { return o.stuck(m, group) })
	}
	// An estimate carries a missing part's last value.
	return lately(func(m moment, group string) bool { return m.waiting(group) > threshold || m.broken(group) })
}

// stuck reports whether data waited on a partition that had not moved for stallAfter.
func (o *oracle) stuck(now moment, group string) bool {
	for i, then := range o.past[o.index(now.at.Add(-o.Config.StallAfter+o.Config.Interval/4+time.Second))].groups[group] {
		if then.Commit < then.End && now.groups[group][i].Commit == then.Commit {
			return true
		}
	}
	return false
}

func (o *oracle) wasSoOfTheService(m alert.Message, at time.Time) bool {
	return slices.ContainsFunc(o.recently(at), func(then moment) bool {
		switch {
		case m.Subject == "source main cannot be reached":
			return then.down
		case m.Subject == "source main is measured again":
			return !then.down
		case m.First.Kind == alert.OnReceiver && m.State == alert.InTrouble: // it is known only by the last attempts, which may be old
			refusedAt := o.inboxes[m.First.Name].refusedAt
			return len(refusedAt) > 1 && at.Sub(refusedAt[len(refusedAt)-1]) < 10*o.Config.Interval
		case m.First.Kind == alert.OnReceiver:
			return then.receiverDown != m.First.Name || then.faulty
		}
		return then.faulty || m.State == alert.Recovered
	})
}

// noteOwed reads what the stored log has promised. Spells of the store are left out, since instances that could not save may each have had their own.
func (o *oracle) noteOwed() {
	log, err := o.Store.NotificationLog(o.T.Context())
	o.Must(err)
	for _, a := range log.Value.AllIncidents() {
		for _, in := range o.inboxes {
			if slices.ContainsFunc(a.Alerts, func(a *alert.Alert) bool { return a.Receiver == in.receiver.Key }) && a.Kind != alert.OnStore && !slices.ContainsFunc(in.owed[a.Subject], a.Since.Equal) {
				in.owed[a.Subject] = append(in.owed[a.Subject], a.Since)
			}
		}
	}
}

// checkSettled expects the receiver to have heard of every spell, and to know exactly what is in trouble now.
func (in *inbox) checkSettled(inTrouble ...string) {
	want := map[alert.Subject]bool{}
	for _, id := range inTrouble {
		want[alert.Subject{Kind: alert.OnComponent, Name: id}] = in.receiver.Match.ID.Selects(id)
	}
	for subject, open := range in.open {
		// An alert on the store is sent without being saved, so an instance that dies takes the duty to end it along.
		if open && !want[subject] && subject.Kind != alert.OnStore {
			in.T.Errorf("%s was never told the end of %v", in.receiver.Name, subject)
		}
	}
	for subject, wanted := range want {
		if wanted && !in.open[subject] {
			in.T.Errorf("%s does not know that %v is in trouble", in.receiver.Name, subject)
		}
	}
	for subject, spells := range in.owed {
		heard := in.ended[subject]
		if in.open[subject] {
			heard++
		}
		if heard < len(spells) {
			in.T.Errorf("%s heard of %d of the %d spells of %v", in.receiver.Name, heard, len(spells), subject)
		}
	}
}
