package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sourcebacklog/internal/config"
)

// IAM's limits: characters in a managed policy, not counting white space, and by default such policies on a role.
const (
	maxPolicySize = 6144
	maxPolicies   = 10
)

// Policy is an IAM policy document. Its strings may hold CloudFormation's pseudo parameters, as in config.Grant.
type Policy struct {
	Version   string
	Statement []Statement
}

// Statement is one statement of a Policy.
type Statement struct {
	Effect    string
	Action    []string
	Resource  []string
	Condition map[string]map[string][]string `json:",omitempty"`
}

func newPolicy(statements ...Statement) Policy { return Policy{"2012-10-17", statements} }

// sourceGrants asks each source what its processors and queues need.
func sourceGrants(cfg *config.Config) []config.Grant {
	targets := map[string][]config.TargetSpec{}
	for _, p := range cfg.Processors {
		targets[p.Source] = append(targets[p.Source], p.Target)
	}
	for _, conn := range cfg.Connectors {
		for _, q := range conn.Queues {
			targets[q.Source] = append(targets[q.Source], q.Target)
		}
	}
	var grants []config.Grant
	for name, s := range cfg.Sources {
		grants = append(grants, s.Spec.Grants(targets[name])...)
		if s.Traits.DiscoveryGrants != nil {
			grants = append(grants, s.Traits.DiscoveryGrants()...)
		}
	}
	return grants
}

// byRole separates the function's own grants from those of each role that it assumes.
func byRole(grants []config.Grant) (own []Statement, roles map[string]Policy) {
	grouped := map[string][]config.Grant{}
	for _, g := range grants {
		grouped[g.Role] = append(grouped[g.Role], inLatin1(g))
	}
	roles = map[string]Policy{}
	for role, grants := range grouped {
		if role != "" {
			roles[role] = newPolicy(merge(grants)...)
		}
	}
	return merge(grouped[""]), roles
}

// merge joins grants that differ only in their resources. It sorts, so that the same config gives the same template.
func merge(grants []config.Grant) []Statement {
	merged := map[string]Statement{}
	for _, g := range grants {
		s := Statement{Effect: "Allow", Action: config.SortedSet(g.Actions), Condition: g.Condition}
		key := compactJSON(s)
		s.Resource = slices.Concat(merged[key].Resource, g.Resources)
		merged[key] = s
	}
	var statements []Statement
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		s := merged[key]
		s.Resource = config.SortedSet(s.Resource)
		statements = append(statements, s)
	}
	return statements
}

// pack fills as few managed policies as it can, in order, and splits a statement's resources where it must.
func pack(statements []Statement) ([]Policy, error) {
	var policies []Policy
	current := newPolicy()
	for _, s := range statements {
		for len(s.Resource) > 0 {
			n := current.room(s)
			if n == 0 && len(current.Statement) == 0 {
				return nil, fmt.Errorf("the permission %s on %s is by itself longer than the %d characters of an IAM policy: spread its processors over several sources",
					strings.Join(s.Action, ", "), s.Resource[0], maxPolicySize)
			}
			if n == 0 {
				policies, current = append(policies, current), newPolicy()
				continue
			}
			head := s
			head.Resource, s.Resource = s.Resource[:n], s.Resource[n:]
			current.Statement = append(current.Statement, head)
		}
	}
	if len(current.Statement) > 0 {
		policies = append(policies, current)
	}
	if len(policies) > maxPolicies {
		return nil, fmt.Errorf("the sources and secrets need %d IAM policies of %d characters, and a role takes %d: reach some sources through a roleArn, or split the config between stacks",
			len(policies), maxPolicySize, maxPolicies)
	}
	return policies, nil
}

// room is how many of the resources of s fit in p.
func (p Policy) room(s Statement) int {
	bare := s
	bare.Resource = []string{}
	size := deployedSize(newPolicy(append(slices.Clone(p.Statement), bare)...))
	for i, resource := range s.Resource {
		size += deployedSize(resource) + len(",")
		if size > maxPolicySize {
			return i
		}
	}
	return len(s.Resource)
}

// deployedSize is the most that v can take once CloudFormation has filled in the pseudo parameters.
func deployedSize(v any) int {
	text := compactJSON(v)
	const longestRegion = len("us-isob-northwest-1") // the other two are shorter than their names
	return len(text) + strings.Count(text, "${AWS::Region}")*(longestRegion-len("${AWS::Region}"))
}

// RolePolicy is what an assumed role must allow, as JSON to paste into IAM.
func (p *Plan) RolePolicy(role string) string {
	text, _ := json.MarshalIndent(p.Roles[role], "", "  ") // plain strings cannot fail
	arn := append(strings.Split(role, ":"), "", "", "", "")
	return strings.NewReplacer(
		"${AWS::Partition}", cmp.Or(arn[1], "aws"),
		"${AWS::AccountId}", arn[4],
		"${AWS::Region}", "*", // the stack's, which is not known yet
	).Replace(string(text))
}

func compactJSON(v any) string {
	text, _ := json.Marshal(v) // plain strings cannot fail
	return string(text)
}
