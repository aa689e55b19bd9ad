package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sourcebacklog/internal/backlog"
)

const (
	stateStable = "Stable"
	stateEmpty  = "Empty"
	stateDead   = "Dead"
	// statePreparing is a classic group's alone. It can have no members, while the first are yet to join.
	statePreparing = "PreparingRebalance"
)

// member is a consumer, by its group.instance.id or client.id. A member id is long, and changes on each start.
type member struct{ name, host, id string }

func newMember(instanceID *string, clientID, memberID, host string) member {
	if instanceID != nil {
		clientID = *instanceID
	}
	return member{cmp.Or(clientID, memberID), strings.TrimPrefix(host, "/"), memberID}
}

// assigned is a partition as an assignment gives it: by its topic's name, or else by the topic's id.
type assigned struct {
	topic     string
	id        [16]byte
	partition int32
}

// membership says who is in a group, and what they read.
type membership struct {
	// described is false for a group that the coordinator knows under none of the protocols asked about.
	described                     bool
	share                         bool
	members                       int
	state, protocol, protocolType string
	// holding counts the members that have a partition, and assignments are by topic.
	holding     int
	assignments []backlog.Assignment
	// assignmentKnown is whether subscribed and owners are complete. During a rebalance they are not.
	assignmentKnown bool
	subscribed      map[string]bool
	owners          map[assigned]member
	// roll lists the members. Twins is by id, and numbers those that share a name and a host.
	roll  []member
	twins map[string]int64
}

func (m *membership) describe(protocolType, protocol, state string, members int) {
	m.protocolType, m.protocol, m.state = protocolType, protocol, state
	m.described, m.members, m.assignmentKnown = true, members, state == stateStable && members > 0
	if members > 0 {
		m.subscribed, m.owners = map[string]bool{}, map[assigned]member{}
	}
}

func (m *membership) subscribe(topics ...string) {
	for _, topic := range topics {
		m.subscribed[topic] = true
	}
}

// topicAssignment is one member's partitions of a topic.
type topicAssignment struct {
	topic      string
	id         [16]byte
	partitions []int32
}

func (m *membership) assign(to member, topics []topicAssignment) {
	topics = filter(topics, func(t topicAssignment) bool { return len(t.partitions) > 0 })
	m.holding += min(1, len(topics))
	m.roll = append(m.roll, to)
	for _, t := range topics {
		for _, partition := range t.partitions {
			if t.topic == "" {
				m.owners[assigned{id: t.id, partition: partition}] = to
			} else {
				m.subscribed[t.topic], m.owners[assigned{topic: t.topic, partition: partition}] = true, to
			}
		}
		i, found := slices.BinarySearchFunc(m.assignments, t.topic, func(a backlog.Assignment, name string) int { return strings.Compare(a.Topic, name) })
		if !found {
			m.assignments = slices.Insert(m.assignments, i, backlog.Assignment{Topic: t.topic})
		}
		m.assignments[i].Members++
		m.assignments[i].Parts += len(t.partitions)
	}
}

// summary is what is stored of the group's members. It is nil where they are not known.
func (g *group) summary() *backlog.Group {
	if !g.described {
		return nil
	}
	var fingerprint int64
	for _, m := range g.roll {
		fingerprint = (fingerprint + hashOf(m.id)) % 9973
	}
	return &backlog.Group{
		Members: g.members, Unassigned: g.members - g.holding, Assignments: g.assignments,
		State: g.state, Protocol: g.protocol, ProtocolType: g.protocolType, Coordinator: int(g.coordinator),
		Fingerprint: fingerprint, Rebalancing: g.members > 0 && g.state != stateStable,
		NeverJoins: g.members == 0 && g.protocolType == "", // the broker keeps the protocol of the last members
	}
}

// numberTwins tells apart members that have the same name and host, as replicas behind one address do.
func (m *membership) numberTwins() {
	slices.SortFunc(m.roll, func(a, b member) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.host, b.host), strings.Compare(a.id, b.id))
	})
	for i := 1; i < len(m.roll); i++ {
		if before, twin := m.roll[i-1], m.roll[i]; before.name == twin.name && before.host == twin.host {
			if m.twins == nil {
				m.twins = map[string]int64{}
			}
			m.twins[twin.id] = m.twins[before.id] + 1
		}
	}
}

func (m *membership) reads(t *topic) bool {
	_, owned := m.owners[assigned{id: t.id}]
	return owned || m.subscribed[t.name]
}

func (m *membership) ownerOf(p *partition) (backlog.Attachment, member) {
	owner, owned := m.owners[assigned{topic: p.topic.name, partition: p.index}]
	if !owned {
		owner, owned = m.owners[assigned{id: p.topic.id, partition: p.index}]
	}
	switch {
	case !m.described:
		return "", member{}
	case owned, m.members > 0 && !m.assignmentKnown:
		return backlog.Attached, owner
	}
	return backlog.Detached, member{}
}

// describeGroups asks about each group under one protocol after another, until the coordinator knows it.
func (s *session) describeGroups(ctx context.Context, broker int32, groups []*group) {
	for _, describe := range []func(context.Context, int32, pendingGroups, []string) *errorCounter{
		s.describeClassic, s.describeConsumer, s.describeShare,
	} {
		groups = filter(groups, func(g *group) bool { return healthy(g) && !g.described })
		if len(groups) == 0 {
			return
		}
		waiting, names := newPendingGroups(groups)
		if errs := describe(ctx, broker, waiting, names); !errors.Is(errs.requestErr, errUnsupported) {
			waiting.failRest(errs)
		}
	}
}

// takeDescribed is take, but returns the group only if the answer describes it.
func (r pendingGroups) takeDescribed(errs *errorCounter, name string, code int16, state string) *group {
	g := r.take(name)
	// A broker on which the protocol is switched off answers UNSUPPORTED_VERSION.
	if g == nil || code == kerr.GroupIDNotFound.Code || code == kerr.UnsupportedVersion.Code {
		return nil
	}
	g.err = errs.code(code)
	if g.err != nil || state == stateDead {
		return nil
	}
	return g
}

func (s *session) describeClassic(ctx context.Context, broker int32, waiting pendingGroups, names []string) *errorCounter {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = names
	resp, errs := call[*kmsg.DescribeGroupsResponse](ctx, s, broker, req)
	for _, answer := range resp.Groups {
		g := waiting.takeDescribed(errs, answer.Group, answer.ErrorCode, answer.State)
		// kfake describes a KIP-848 group here too, but without its members.
		if g == nil || len(answer.Members) == 0 && answer.State != stateEmpty && answer.State != statePreparing {
			continue
		}
		g.describe(answer.ProtocolType, answer.Protocol, answer.State, len(answer.Members))
		for _, m := range answer.Members {
			if answer.ProtocolType != "consumer" || !g.addClassic(m) {
				g.assignmentKnown = false
			}
		}
	}
	return errs
}

// addClassic reports whether it could decode the member's subscription and assignment, which are opaque to the broker.
func (m *membership) addClassic(described kmsg.DescribeGroupsResponseGroupMember) bool {
	var subscription kmsg.ConsumerMemberMetadata
	var assignment kmsg.ConsumerMemberAssignment
	// Only version 0's fields are needed. kafka-go, for one, claims a later version and leaves out the rest.
	metadata := described.ProtocolMetadata
	subscribed := len(metadata) > 2 && subscription.ReadFrom(slices.Concat([]byte{0, 0}, metadata[2:])) == nil
	if subscribed {
		m.subscribe(subscription.Topics...)
	}
	if len(described.MemberAssignment) > 0 && assignment.ReadFrom(described.MemberAssignment) != nil {
		return false
	}
	var topics []topicAssignment
	for _, t := range assignment.Topics {
		topics = append(topics, topicAssignment{topic: t.Topic, partitions: t.Partitions})
	}
	m.assign(newMember(described.InstanceID, described.ClientID, described.MemberID, described.ClientHost), topics)
	return subscribed
}

// describeConsumer asks about groups of the KIP-848 protocol.
func (s *session) describeConsumer(ctx context.Context, broker int32, waiting pendingGroups, names []string) *errorCounter {
	req := kmsg.NewPtrConsumerGroupDescribeRequest()
	req.Groups = names
	resp, errs := call[*kmsg.ConsumerGroupDescribeResponse](ctx, s, broker, req)
	for _, answer := range resp.Groups {
		g := waiting.takeDescribed(errs, answer.Group, answer.ErrorCode, answer.State)
		if g == nil {
			continue
		}
		g.describe("consumer", answer.AssignorName, answer.State, len(answer.Members))
		for _, m := range answer.Members {
			g.subscribe(m.SubscribedTopics...)
			var topics []topicAssignment
			for _, t := range m.Assignment.TopicPartitions {
				topics = append(topics, topicAssignment{t.Topic, t.TopicID, t.Partitions})
			}
			g.assign(newMember(m.InstanceID, m.ClientID, m.MemberID, m.ClientHost), topics)
		}
	}
	return errs
}

func (s *session) describeShare(ctx context.Context, broker int32, waiting pendingGroups, names []string) *errorCounter {
	req := kmsg.NewPtrShareGroupDescribeRequest()
	req.GroupIDs = names
	resp, errs := call[*kmsg.ShareGroupDescribeResponse](ctx, s, broker, req)
	for _, answer := range resp.Groups {
		g := waiting.takeDescribed(errs, answer.GroupID, answer.ErrorCode, answer.GroupState)
		if g == nil {
			continue
		}
		g.describe("share", answer.Assignor, answer.GroupState, len(answer.Members))
		g.share = true
		for _, m := range answer.Members {
			g.subscribe(m.SubscribedTopicNames...)
			var topics []topicAssignment
			for _, t := range m.Assignment.TopicPartitions {
				topics = append(topics, topicAssignment{t.Topic, t.TopicID, t.Partitions})
			}
			g.assign(newMember(nil, m.ClientID, m.MemberID, m.ClientHost), topics)
		}
	}
	return errs
}
