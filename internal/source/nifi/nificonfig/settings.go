// Package nificonfig holds the settings of a source of type nifi. It links no client.
package nificonfig

import (
	"strings"

	"sourcebacklog/internal/config"
)

var componentID = config.Syntax(`^[A-Za-z0-9-]{1,64}$`)

// Type is this source's entry in the catalog.
func Type() config.SourceType {
	return config.SourceType{
		Title:     "NiFi",
		Source:    func() config.SourceSpec { return &Source{} },
		Processor: func() config.TargetSpec { return &Target{} },
		Connector: func() config.TargetSpec { return &Target{} },
		Discover:  func() config.DiscoverSpec { return &Discover{} },
		Queue:     func() config.TargetSpec { return &Queue{} },
	}
}

// Source is an Apache NiFi, reached through its REST API. It holds queues, ListS3's state, and components that report a backlog.
type Source struct {
	URL      string        `yaml:"url" required:"true" doc:"One node's address, such as https://nifi.example.com:8443."`
	TLS      *config.TLS   `yaml:"tls" doc:"Trust, and a client certificate for mTLS."`
	Token    config.Secret `yaml:"token" doc:"A bearer token."`
	Username string        `yaml:"username" doc:"A user to log in as."`
	Password config.Secret `yaml:"password" doc:"That user's password."`
	OAuth    *config.OAuth `yaml:"oauth" doc:"Client credentials, where NiFi uses OpenID Connect."`

	ClusterBacklogRequests bool `yaml:"clusterBacklogRequests" doc:"Ask for components' backlogs in a cluster too, where a node that fails such a request is made to reconnect."`
}

// Validate checks the settings. It leaves URL without /nifi or /nifi-api at its end.
func (s *Source) Validate(complain config.Complain) {
	u, ok := config.ParseWebAddress(s.URL)
	switch {
	case !ok:
		complain("url", "must be an http or https URL, such as https://nifi.example.com:8443")
	case u.User != nil || strings.ContainsAny(s.URL, "?#"):
		complain("url", "must have no user, password, query or fragment")
	case u.Scheme != "https" && (s.TLS != nil || s.Token != "" || s.Password != "" || s.OAuth != nil):
		complain("url", "must be https: NiFi takes credentials over nothing else")
	default:
		path := strings.TrimRight(u.Path, "/")
		u.Path = strings.TrimSuffix(strings.TrimSuffix(path, "/nifi-api"), "/nifi")
		s.URL = u.String()
	}
	switch {
	case (s.Username == "") != (s.Password == ""):
		complain("", "username and password must be given together")
	case s.Token != "" && s.Username != "", s.OAuth != nil && (s.Token != "" || s.Username != ""):
		complain("", "give only one of token, username and oauth")
	}
}

// Identity implements config.SourceSpec.
func (s *Source) Identity() string { return s.URL }

// Address implements config.SourceSpec.
func (s *Source) Address() string { return s.Identity() }

// Grants implements config.SourceSpec. NiFi's policies are its own, not IAM's.
func (*Source) Grants([]config.TargetSpec) []config.Grant { return nil }

// Queue is the queue of one connection.
type Queue struct {
	Connection string `yaml:"connection" required:"true" doc:"The connection's id in NiFi."`
	SizeOnly   bool   `yaml:"sizeOnly" doc:"Poll its status and list no FlowFiles, which is far cheaper for NiFi. A cluster is always polled so."`
}

// Validate checks the settings.
func (q *Queue) Validate(complain config.Complain) { ValidateID(complain, "connection", q.Connection) }

// Identity implements config.TargetSpec.
func (q *Queue) Identity() string { return q.Connection }

// ConsumerName implements config.TargetSpec.
func (q *Queue) ConsumerName() string { return q.Connection }

// ValidateID checks the id of a NiFi component.
func ValidateID(complain config.Complain, key, id string) {
	if !componentID().MatchString(id) {
		complain(key, "%q is not a NiFi id; copy the UUID from the component's settings", id)
	}
}
