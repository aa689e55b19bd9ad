// Package pulsarconfig holds the settings of a source of type pulsar. It links no client.
package pulsarconfig

import (
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"

	"sourcebacklog/internal/config"
)

// DefaultReadBudget is what a poll may have the brokers scan.
const DefaultReadBudget config.Size = 16 << 20

const (
	topicScheme      = "persistent://"
	defaultNamespace = "public/default"
)

// namespaceName is the broker's own rule for a tenant's and a namespace's name.
var namespaceName = regexp.MustCompile(`^[-=:.\w]+/[-=:.\w]+$`)

// Type is this source's entry in the catalog.
func Type() config.SourceType {
	return config.SourceType{
		Title: "Pulsar",
		Source: func() config.SourceSpec {
			return &Source{ReadBudget: DefaultReadBudget, SubscriptionBacklogSize: true}
		},
		Processor: func() config.TargetSpec { return &Target{} },
		Discover:  func() config.DiscoverSpec { return &Discover{Namespace: defaultNamespace} },
		URL:       targetURL(),
	}
}

// Source is a Pulsar cluster, reached through its admin API.
type Source struct {
	URL                     string        `yaml:"url" required:"true" doc:"The admin API of a broker or a proxy, such as http://127.0.0.1:8080."`
	AllowedHosts            []string      `yaml:"allowedHosts" doc:"Other brokers that a redirect may lead to: host, host:port or *.domain."`
	TLS                     *config.TLS   `yaml:"tls" doc:"Trust and client certificate for an https URL."`
	Token                   config.Secret `yaml:"token" doc:"A JWT, sent as a bearer token."`
	OAuth                   *config.OAuth `yaml:"oauth" doc:"OAuth2 client credentials, in place of a token."`
	SubscriptionBacklogSize bool          `yaml:"subscriptionBacklogSize" doc:"Ask for the broker's estimate of the backlog's bytes. Default true."`
	ReadBudget              config.Size   `yaml:"readBudget" doc:"Stored bytes that a poll may have the brokers scan to count messages. Default 16MiB; 0 scans nothing."`
}

// Validate checks the settings.
func (s *Source) Validate(complain config.Complain) {
	s.URL = strings.TrimRight(s.URL, "/")
	u, ok := config.ParseWebAddress(s.URL)
	switch {
	case u != nil && strings.HasPrefix(u.Scheme, "pulsar"):
		complain("url", "is the binary protocol's address; give the admin API's, usually http://%s", net.JoinHostPort(u.Hostname(), "8080"))
	case !ok:
		complain("url", "must be an http or https URL, such as http://127.0.0.1:8080")
	case u.User != nil || strings.ContainsAny(s.URL, "?#"):
		complain("url", "must have no user, password, query or fragment; credentials go in token, oauth or tls")
	case s.TLS != nil && u.Scheme != "https":
		complain("tls", "needs an https url")
	}
	if s.Token != "" && s.OAuth != nil {
		complain("oauth", "cannot be used together with token")
	}
	for _, allowed := range s.AllowedHosts {
		host, port := splitAllowedHost(allowed)
		_, badPort := strconv.ParseUint(port, 10, 16)
		host = strings.TrimPrefix(host, "*.")
		if host == "" || strings.ContainsAny(host, "*/@ ") || port != "" && badPort != nil {
			complain("allowedHosts", "%q must be a host, host:port or *.domain", allowed)
		}
	}
}

// Allows reports whether AllowedHosts covers a host and port.
func (s *Source) Allows(host, port string) bool {
	host = strings.ToLower(host)
	for _, allowed := range s.AllowedHosts {
		wantHost, wantPort := splitAllowedHost(strings.ToLower(allowed))
		domain, wild := strings.CutPrefix(wantHost, "*")
		if (wantPort == "" || wantPort == port) && (host == wantHost || wild && strings.HasSuffix(host, domain)) {
			return true
		}
	}
	return false
}

func splitAllowedHost(allowed string) (host, port string) {
	if host, port, err := net.SplitHostPort(allowed); err == nil {
		return host, port
	}
	return strings.Trim(allowed, "[]"), ""
}

// Identity implements config.SourceSpec.
func (s *Source) Identity() string { return s.URL }

// Address implements config.SourceSpec.
func (s *Source) Address() string { return s.Identity() }

// Grants implements config.SourceSpec. Pulsar's permissions are its own, not IAM's.
func (*Source) Grants([]config.TargetSpec) []config.Grant { return nil }

// Target is one subscription of one topic.
type Target struct {
	Topic        string `yaml:"topic" required:"true" doc:"A plain or partitioned topic: persistent://tenant/namespace/name, or a name in public/default."`
	Subscription string `yaml:"subscription" required:"true" doc:"The subscription's name."`
}

// Validate checks the settings. It writes Topic in full.
func (t *Target) Validate(complain config.Complain) {
	if namespace, name, err := SplitTopic(t.Topic); err != nil {
		complain("topic", "%v", err)
	} else {
		t.Topic = topicScheme + namespace + "/" + name
	}
	if strings.TrimSpace(t.Subscription) == "" {
		complain("subscription", "must not be blank")
	}
}

// Identity implements config.TargetSpec.
func (t *Target) Identity() string { return t.Topic + "\x00" + t.Subscription }

// ConsumerName implements config.TargetSpec.
func (t *Target) ConsumerName() string { return t.Identity() }

// localTopic returns the local name of the one topic that all the parts belong to.
func (t *Target) localTopic() string { return t.Topic[strings.LastIndexByte(t.Topic, '/')+1:] }

// SplitTopic returns the "tenant/namespace" and the local name of a topic, which may be written in
// any of the three ways that Pulsar's clients accept.
func SplitTopic(topic string) (namespace, name string, err error) {
	if strings.HasPrefix(topic, "non-"+topicScheme) {
		return "", "", errors.New("a non-persistent topic keeps no backlog")
	}
	rest, full := strings.CutPrefix(topic, topicScheme)
	namespace, name = defaultNamespace, rest
	if i := strings.LastIndexByte(rest, '/'); i >= 0 || full {
		namespace, name = rest[:max(i, 0)], rest[i+1:]
	}
	if !namespaceName.MatchString(namespace) || strings.TrimSpace(name) == "" {
		return "", "", errors.New("must be persistent://tenant/namespace/name, tenant/namespace/name, or a name in public/default")
	}
	return namespace, name, nil
}

// Discover selects subscriptions in one namespace. Each is named "topic/subscription", by the topic's local name.
type Discover struct {
	Namespace     string         `yaml:"namespace" doc:"tenant/namespace. Default public/default."`
	Topics        config.Pattern `yaml:"topics" doc:"Local names of the topics to take. Default: all."`
	Subscriptions config.Pattern `yaml:"subscriptions" doc:"Names of the subscriptions to take. Default: all."`
	Exclude       config.Pattern `yaml:"exclude" doc:"Leaves out those whose subscription name, or topic/subscription, matches."`
}

// Validate checks the settings.
func (d *Discover) Validate(complain config.Complain) {
	if !namespaceName.MatchString(d.Namespace) {
		complain("namespace", "must be tenant/namespace, such as %s", defaultNamespace)
	}
}

// TakesTopic reports whether subscriptions of the topic with that local name can be selected.
func (d *Discover) TakesTopic(name string) bool {
	return name != "" && d.Topics.Selects(name)
}

// Matches implements config.DiscoverSpec.
func (d *Discover) Matches(name string) bool {
	topic, subscription, _ := strings.Cut(name, "/")
	return subscription != "" && d.TakesTopic(topic) && d.Subscriptions.Selects(subscription) &&
		!d.Exclude.Matches(subscription) && !d.Exclude.Matches(name)
}

// Target implements config.DiscoverSpec.
func (d *Discover) Target(name string) config.TargetSpec {
	topic, subscription, _ := strings.Cut(name, "/")
	return &Target{Topic: topicScheme + d.Namespace + "/" + topic, Subscription: subscription}
}

// NameOf implements config.DiscoverSpec. A target in another namespace has no name.
func (d *Discover) NameOf(declared config.TargetSpec) string {
	t := declared.(*Target)
	namespace, name, err := SplitTopic(t.Topic)
	if err != nil || namespace != d.Namespace {
		return ""
	}
	return name + "/" + t.Subscription
}
