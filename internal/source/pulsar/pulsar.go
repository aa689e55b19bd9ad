// Package pulsar measures and peeks at Pulsar subscriptions through the brokers' admin API.
//
// A broker's statistics count entries. An entry may be a batch of messages, a chunk of one, a marker, or
// part of an aborted transaction, so two kinds of request turn entries into messages. A scan (scan.go) has
// the broker add up the batch sizes, but cannot see the other cases. A header read (headers.go) fetches the
// first entries one by one, and sees them all. Pure functions then work out the figure (reading.go).
package pulsar

import (
	"context"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/pulsar/pulsarconfig"
)

// parallelism bounds the requests that one call has in flight. The brokers' admin threads are few.
const parallelism = 8

// Source is a client of one Pulsar cluster.
type Source struct {
	spec     *pulsarconfig.Source
	discover *pulsarconfig.Discover // nil without discovery
	admin    *admin
	env      source.Env
	policies policyCache
}

var (
	_ source.Measurer = (*Source)(nil)
	_ source.Lister   = (*Source)(nil)
	_ source.Peeker   = (*Source)(nil)
)

// Open implements source.Open. It sends no request.
func Open(ctx context.Context, cfg *config.Source, env source.Env) (source.Source, error) {
	spec := cfg.Spec.(*pulsarconfig.Source)
	admin, err := newAdmin(ctx, spec, env)
	if err != nil {
		return nil, err
	}
	s := &Source{spec: spec, admin: admin, env: env, policies: policyCache{entries: map[topic]cachedRetention{}}}
	if cfg.Discover != nil {
		s.discover, _ = cfg.Discover.Spec.(*pulsarconfig.Discover)
	}
	return s, nil
}

// Close implements source.Source.
func (s *Source) Close() { s.admin.rest.HTTP.CloseIdleConnections() }
