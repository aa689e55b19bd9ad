package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/kafka/kafkaconfig"
)

// List implements source.Lister. It lists the groups that consume something which no declared processor measures.
func (s *Source) List(ctx context.Context, _ map[string]config.Details) (source.Listing, error) {
	sess, err := s.newSession(ctx)
	if err != nil {
		return source.Listing{}, err
	}
	listed, failures := parallel.Collect(slices.Sorted(maps.Keys(sess.addresses)), len(sess.addresses), func(broker int32) ([]kmsg.ListGroupsResponseGroup, error) {
		resp, errs := call[*kmsg.ListGroupsResponse](ctx, sess, broker, kmsg.NewPtrListGroupsRequest())
		return resp.Groups, errs.code(resp.ErrorCode)
	})
	if len(failures) > 0 {
		err = fmt.Errorf("listing groups: %w", failures[0])
	}
	var names []string
	var unsure []*group
	partlyDeclared := s.partlyDeclared()
	for _, g := range listed {
		switch {
		case g.ProtocolType == "connect" || g.ProtocolType == "sr": // Connect workers and schema registries only elect a leader
		case partlyDeclared[g.Group] != nil || !slices.Contains([]string{"", "consumer", "share", "streams"}, g.ProtocolType):
			unsure = append(unsure, &group{name: g.Group})
		default:
			names = append(names, g.Group)
		}
	}
	sess.loadGroups(ctx, unsure)
	for _, g := range unsure {
		if g.err != nil || g.readsAnyOf(cmp.Or(partlyDeclared[g.name], &kafkaconfig.Target{})) { // measuring it will report the error
			names = append(names, g.name)
		}
	}
	return source.ListingOf(names), err
}

// partlyDeclared returns what is left to discover of each group for which only some topics or partitions are declared.
func (s *Source) partlyDeclared() map[string]*kafkaconfig.Target {
	rest := map[string]*kafkaconfig.Target{}
	if s.env.Config == nil {
		return rest
	}
	for _, p := range s.env.Config.Processors {
		if declared, ok := p.Target.(*kafkaconfig.Target); ok && p.Source == s.name {
			if discovered, _ := s.env.Config.Discover(s.name, declared.Group, config.Details{}); discovered != nil {
				rest[declared.Group] = discovered.Target.(*kafkaconfig.Target)
			}
		}
	}
	return rest
}

// readsAnyOf reports whether the group has a commit or a member on any of the target's partitions.
func (g *group) readsAnyOf(spec *kafkaconfig.Target) bool {
	for topic, commits := range g.commits {
		for partition := range commits {
			if spec.HasTopic(topic) && spec.HasPartition(topic, partition) {
				return true
			}
		}
	}
	for a := range g.owners {
		if a.topic != "" && spec.HasTopic(a.topic) && spec.HasPartition(a.topic, a.partition) {
			return true
		}
	}
	return false
}
