package wire

import (
	"slices"

	"sourcebacklog/internal/backlog"
)

const (
	maxMembers = 1000
	// maxMemberParts is how many of its parts a member names.
	maxMemberParts = 5
)

// Member is the subtotal of the parts that one consumer holds. The one with no Member, Host or Node
// stands for the parts that nobody is known to hold. One whose parts are all missing has Error, and no figures.
type Member struct {
	Member string `json:"member,omitempty"`
	Host   string `json:"host,omitempty"`
	Node   string `json:"node,omitempty"`
	// Status is a part's, with no trend.
	Status backlog.Status `json:"status,omitempty"`
	Error  string         `json:"error,omitempty"`
	Figures
	// ConsumeRate and ProduceRate are records a second. Each is absent unless every part has it.
	ConsumeRate *float64 `json:"consumeRate,omitempty"`
	ProduceRate *float64 `json:"produceRate,omitempty"`
	// Parts names the worst few, and PartCount counts them all.
	Parts        []string `json:"parts"`
	PartCount    int      `json:"partCount"`
	MissingCount int      `json:"missingCount,omitempty"`
}

// Members answers GET /processors/{id}/backlog/members, worst first. Total also counts those that are left off.
type Members struct {
	Members []Member `json:"members"`
	Total   int      `json:"total"`
}

// holding is the parts of one holder, and their subtotal.
type holding struct {
	holder
	parts    []*backlog.Member
	subtotal backlog.Topic
}

type holder struct{ member, host, node string }

// Members renders a subtotal for each consumer, from a processor's parts, which must be worst first.
func (r Renderer) Members(parts []*backlog.Member) Members {
	holdings := byHolder(parts)
	slices.SortStableFunc(holdings, func(a, b *holding) int { return backlog.CompareMembers(&a.subtotal.Member, &b.subtotal.Member) })
	out := Members{Members: []Member{}, Total: len(holdings)}
	for _, h := range holdings[:min(len(holdings), maxMembers)] {
		out.Members = append(out.Members, r.member(h))
	}
	return out
}

// byHolder puts a missing part with whoever last held it, and leaves out those that are abandoned.
func byHolder(parts []*backlog.Member) (holdings []*holding) {
	found := map[holder]*holding{}
	for _, p := range parts {
		if p.Part == nil || p.Part.Abandoned {
			continue
		}
		key := holder{p.Part.MemberName(), p.Part.Host, p.Node}
		if found[key] == nil {
			found[key] = &holding{holder: key}
			holdings = append(holdings, found[key])
		}
		found[key].parts = append(found[key].parts, p)
	}
	asOneTopic := &backlog.Rules{TopicOf: func(string) string { return "all" }} // a member's parts merge as a topic's do
	for _, h := range holdings {
		h.subtotal = backlog.Topics(asOneTopic, h.parts)[0]
	}
	return holdings
}

func (r Renderer) member(h *holding) Member {
	sum := &h.subtotal
	out := Member{
		Member: h.member, Host: h.host, Node: h.node,
		Status: sum.Status, Error: sum.Reason, PartCount: sum.Parts, MissingCount: sum.MissingCount,
	}
	for _, p := range h.parts[:min(len(h.parts), maxMemberParts)] {
		out.Parts = append(out.Parts, p.ID)
	}
	if sum.Reason == "" {
		out.Figures = r.figures(&sum.Figures)
	}
	if sum.MissingCount == 0 {
		out.ConsumeRate, out.ProduceRate = new(0.0), new(0.0)
		for _, p := range h.parts {
			consume, produce := p.Part.Rates()
			out.ConsumeRate, out.ProduceRate = addRates(out.ConsumeRate, consume), addRates(out.ProduceRate, produce)
		}
	}
	return out
}

// addRates gives an unknown sum if either is unknown.
func addRates(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
