package config

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sourcebacklog/internal/yamlconf"
)

// Action is something that a policy allows. None implies another.
type Action string

// The actions.
const (
	Read   Action = "READ"
	Write  Action = "WRITE"
	Peek   Action = "PEEK"
	Report Action = "REPORT"
	Scrape Action = "SCRAPE"
	Mute   Action = "MUTE"
)

// Actions lists every action.
func Actions() []Action { return []Action{Read, Write, Peek, Report, Scrape, Mute} }

// Access says who may call the API.
type Access struct {
	Tokens   []Token  `yaml:"tokens" doc:"Bearer tokens, as hashes. Make one with: backlog token NAME"`
	Policies []Policy `yaml:"policies" doc:"What each caller may do."`
}

// Token is a bearer token, known only by its hash.
type Token struct {
	Name   string `yaml:"name" required:"true" doc:"Policies call it token:NAME."`
	SHA256 string `yaml:"sha256" required:"true" doc:"The token's SHA-256, in hex."`
}

// Policy allows its principals each of its actions on each of its components.
type Policy struct {
	Principals []string `yaml:"principals" required:"true" doc:"token:NAME, or the ARN of an IAM user or role."`
	Components []string `yaml:"components" required:"true" doc:"Ids, in which * matches any run of characters."`
	Actions    []Action `yaml:"actions" required:"true" enum:"READ,WRITE,PEEK,REPORT,SCRAPE,MUTE" doc:"None implies another. Seeing figures needs WRITE, and muting needs MUTE."`
}

// Validate checks the name and the hash, which it puts in lower case.
func (t *Token) Validate(complain Complain) {
	checkID(complain, "name", t.Name)
	t.SHA256 = strings.ToLower(strings.TrimSpace(t.SHA256))
	if sum, err := hex.DecodeString(t.SHA256); err != nil || len(sum) != 32 {
		complain("sha256", "must be the token's SHA-256 as 64 hex digits, never the token itself: `backlog token NAME` makes both")
	}
}

var (
	principalARN = regexp.MustCompile(`^arn:aws[a-z-]*:(iam::\d{12}:(root|(user|role)/[^\s*]+)|sts::\d{12}:(assumed-role/[^\s*/]+|federated-user)/[^\s*]+)$`)
	idPattern    = regexp.MustCompile(`^[A-Za-z0-9._~*-]+$`)
)

// Validate checks that tokens are distinct, and that policies name callers and components that can exist.
func (a *Access) Validate(complain Complain) {
	var names []string
	owners := map[string]string{}
	for i, t := range a.Tokens {
		names = append(names, t.Name)
		if owner, taken := owners[t.SHA256]; taken {
			complain(nth("tokens", i)+".sha256", "is also the hash of the token %s", yamlconf.Quote(owner))
		}
		owners[t.SHA256] = t.Name
	}
	checkDistinct(complain, "tokens", names)
	for i, policy := range a.Policies {
		for j, principal := range policy.Principals {
			key := nth(nth("policies", i)+".principals", j)
			switch name, isToken := strings.CutPrefix(principal, "token:"); {
			case isToken && !slices.Contains(names, name):
				// The name is left out: it may be the token itself.
				complain(key, "names no entry of access.tokens%s", suggestToken(name, names))
			case !isToken && !principalARN.MatchString(principal):
				complain(key, "must be token:NAME, or the ARN of an IAM user or role with no wildcard%s", suggestToken(principal, names))
			}
		}
	}
}

func suggestToken(typed string, names []string) string {
	if nearest := yamlconf.Nearest(typed, names); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", "token:"+nearest)
	}
	return ""
}

// Validate refuses a pattern that could match no id.
func (p *Policy) Validate(complain Complain) {
	for i, pattern := range p.Components {
		if !idPattern.MatchString(pattern) {
			complain(nth("components", i), "%s matches no id: use A-Z a-z 0-9 . _ - ~, and * for any run of them", yamlconf.Quote(pattern))
		}
	}
}
