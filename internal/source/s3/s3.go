// Package s3 measures the objects that wait under a prefix. It lists keys, and never reads an object.
package s3

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/connect"
	"sourcebacklog/internal/source/nifi"
	"sourcebacklog/internal/source/s3/s3config"
)

// maxListings is how many processors are listed at once, each holding one page in memory.
const maxListings = 8

// Source is a source.Measurer and a source.Peeker.
type Source struct {
	spec       *s3config.Source
	env        source.Env
	objects    *s3.Client
	parameters *ssm.Client
	items      *dynamodb.Client

	mu    sync.Mutex
	nifis map[string]*nifi.Client
}

// Open implements source.Open.
func Open(ctx context.Context, cfg *config.Source, env source.Env) (source.Source, error) {
	spec := cfg.Spec.(*s3config.Source)
	awsConfig, err := connect.AWS(ctx, spec.AWS, env)
	if err != nil {
		return nil, err
	}
	return &Source{
		spec: spec,
		env:  env,
		// An emulator, or a store such as MinIO, seldom has a host name for each bucket.
		objects:    s3.NewFromConfig(awsConfig, func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil }),
		parameters: ssm.NewFromConfig(awsConfig),
		items:      dynamodb.NewFromConfig(awsConfig),
		nifis:      map[string]*nifi.Client{},
	}, nil
}

// Close implements source.Source.
func (s *Source) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, client := range s.nifis {
		client.Close()
	}
}

// Measure implements source.Measurer. A processor has one part, its prefix. Page budgets are
// each processor's own, so req.Share plays no part.
func (s *Source) Measure(ctx context.Context, req source.Request) ([]source.Result, error) {
	return parallel.Map(req.Targets, maxListings, func(target source.Target) source.Result { return s.measure(ctx, target) }), nil
}

func (s *Source) measure(ctx context.Context, target source.Target) source.Result {
	spec := target.Processor.Target.(*s3config.Target)
	// The position is read first. Read after the listing, it could pass objects that the listing never saw.
	c, err := s.consumer(ctx, spec)
	if err != nil {
		return source.Result{Err: err}
	}
	id := s.partID(spec)
	p := newPoll(c, cmp.Or(target.Previous[id], &backlog.Reading{}))
	// Running out of time still leaves a lower bound, which is worth having unless it is zero.
	if err := s.list(ctx, c, &p.listing, p.add); err != nil && (ctx.Err() == nil || p.count.waiting.objects == 0) {
		return source.Result{Err: err}
	}
	return source.Result{Parts: []backlog.Reading{p.reading(id)}}
}

func (s *Source) partID(spec *s3config.Target) string { return s.spec.Bucket + "/" + spec.Prefix }

// consumer reads where a processor stands.
func (s *Source) consumer(ctx context.Context, spec *s3config.Target) (*consumer, error) {
	c := &consumer{Target: *spec, now: s.env.Now()}
	switch spec.Position {
	case s3config.Drain:
		return c, nil
	case s3config.Key, s3config.Time:
		return c, s.readStored(ctx, c)
	case s3config.NiFi:
		return c, s.readListS3(ctx, c)
	}
	return nil, fmt.Errorf("unknown position %q", spec.Position)
}
