package aggregate

import (
	"context"
	"slices"
	"strings"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify"
	"sourcebacklog/internal/store"
)

// topicKey is the key of a stack's own topic.
const topicKey = config.DefaultReceiver

func (a *Aggregator) notifierOf(r *config.Receiver) notify.Notifier {
	if r.Key == topicKey {
		return a.Topic
	}
	return a.Receivers.Open(r)
}

// successors pairs each receiver that has just left the config with a new one that is, or may be, the same destination.
// A receiver's key is made of its references, so renaming a secret looks like one receiver leaving and another joining.
func (a *Aggregator) successors(ctx context.Context, log *alert.NotificationLog) map[string]alert.Successor {
	removed, added := log.Removed(a.receivers)
	if len(removed) == 0 || len(added) == 0 || a.Receivers == nil {
		return nil
	}
	addresses := map[string]string{}
	for _, r := range slices.Concat(removed, added) {
		if address, err := a.Receivers.Address(ctx, r); err == nil {
			addresses[r.Key] = address
		}
	}
	successors := map[string]alert.Successor{}
	pair := func(unsure bool, fits func(old, r *config.Receiver) bool) {
		for _, old := range removed {
			i := slices.IndexFunc(added, func(r *config.Receiver) bool { return fits(old, r) })
			if _, paired := successors[old.Key]; !paired && i >= 0 {
				successors[old.Key] = alert.Successor{Key: added[i].Key, Unsure: unsure}
				added = slices.Delete(added, i, i+1)
			}
		}
	}
	pair(false, func(old, r *config.Receiver) bool {
		return addresses[old.Key] != "" && addresses[old.Key] == addresses[r.Key]
	})
	// One from an earlier release has no recorded destination. Those that differed only in headers go by name, or else by order.
	isRecorded := func(old *config.Receiver) bool { return old.Type != "" }
	pair(false, func(old, r *config.Receiver) bool {
		namedByPlace := strings.HasPrefix(r.Name, r.Type+"-")
		wasHere := store.HadDestination(old.Key, r) && !namedByPlace || old.Key == config.DefaultReceiver
		return !isRecorded(old) && wasHere && old.Name == r.Name
	})
	pair(false, func(old, r *config.Receiver) bool { return !isRecorded(old) && store.HadDestination(old.Key, r) })
	pair(true, func(old, r *config.Receiver) bool {
		mayBeSame := !isRecorded(old) || addresses[old.Key] == "" && old.Type == r.Type
		return mayBeSame && old.Name == r.Name
	})
	return successors
}
