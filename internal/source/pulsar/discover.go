package pulsar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/source"
)

// List implements source.Lister. It lists the durable subscriptions of the namespace as
// "topic/subscription". Readers come and go, and Pulsar's own topics and cursors are no consumers.
func (s *Source) List(ctx context.Context, _ map[string]config.Details) (source.Listing, error) {
	if s.discover == nil {
		return source.Listing{}, errors.New("the source has no discover block")
	}
	topics, err := s.admin.topics(ctx, s.discover.Namespace)
	if err != nil {
		return source.Listing{}, err
	}
	topics = slices.DeleteFunc(topics, func(t topic) bool { return systemName(t.name) || !s.discover.TakesTopic(t.name) })
	names, failures := parallel.Collect(topics, parallelism, func(t topic) ([]string, error) { return s.admin.subscriptions(ctx, t) })
	failures = slices.DeleteFunc(failures, func(err error) bool { return errors.Is(err, source.ErrNotFound) }) // a topic may be deleted at any time
	if len(failures) > 0 {
		err = fmt.Errorf("%d of %d topics could not be listed: %w", len(failures), len(topics), failures[0])
	}
	return source.ListingOf(names), err
}

func systemName(name string) bool { return strings.HasPrefix(name, "__") }

// topics lists a namespace's plain and partitioned topics, the latter without their partitions.
func (a *admin) topics(ctx context.Context, namespace string) ([]topic, error) {
	var all, partitioned []string
	c := call{doing: "listing the topics of " + namespace, needs: "the consume or produce permission on the namespace " + namespace, path: "persistent/" + namespace}
	if err := a.json(ctx, c, &all); err != nil {
		return nil, err
	}
	c.path += "/partitioned"
	if err := a.json(ctx, c, &partitioned); err != nil {
		return nil, err
	}
	var topics []topic
	listed := map[topic]bool{}
	for _, name := range slices.Concat(partitioned, all) {
		t, err := parseTopic(name)
		if err != nil {
			return nil, a.invalid(c.doing, err.Error())
		}
		if parent, ok := t.parent(); !listed[t] && (!ok || !listed[parent]) {
			listed[t], topics = true, append(topics, t)
		}
	}
	return topics, nil
}

// subscriptions uses the statistics, because the plain listing does not tell a reader from a subscription.
func (a *admin) subscriptions(ctx context.Context, t topic) (names []string, err error) {
	state := &topicState{topic: t}
	if err := a.readStats(ctx, state, statsOptions{}); err != nil {
		return nil, err
	}
	for _, p := range state.partitions {
		if p.stats == nil {
			err = fmt.Errorf("%s: %w", p.topic, errOmitted)
			continue
		}
		for name, sub := range p.stats.Subscriptions {
			if sub != nil && sub.durable() && !systemName(name) {
				names = append(names, t.name+"/"+name)
			}
		}
	}
	return names, err
}
