// Package s3config holds the settings of a source of type s3. It links no client.
package s3config

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/nifi/nificonfig"
)

// Page budgets, for each processor on each poll. A page is one LIST request, which returns up to KeysPerPage keys.
const (
	DefaultPageBudget = 100
	MaxPageBudget     = 10_000
	KeysPerPage       = 1000
)

// Position says how to tell what a consumer has done.
type Position string

// The values of an S3 processor's `position`.
const (
	Drain Position = "drain"
	Key   Position = "key"
	Time  Position = "time"
	NiFi  Position = "nifi"
)

// The values of `sameSecond`. Where it is not set, such objects may make the figure inexact.
const (
	SameSecondDone    = "done"
	SameSecondWaiting = "waiting"
)

var (
	bucketName    = config.Syntax(`^[A-Za-z0-9][A-Za-z0-9._-]{1,254}$`) // wide enough for us-east-1's oldest names
	parameterName = regexp.MustCompile(`^[A-Za-z0-9_./-]+$`)
	tableName     = config.Syntax(`^[A-Za-z0-9_.-]{3,255}$`)
)

// Type is this source's entry in the catalog.
func Type() config.SourceType {
	return config.SourceType{
		Title:     "S3",
		Source:    func() config.SourceSpec { return &Source{} },
		Processor: func() config.TargetSpec { return &Target{PageBudget: DefaultPageBudget} },
		URL:       targetURL(),
	}
}

// Source is one bucket. Positions in SSM or DynamoDB are read in its region, with its role.
type Source struct {
	config.AWS    `yaml:",inline"`
	Bucket        string `yaml:"bucket" required:"true" doc:"The bucket's name."`
	RequesterPays bool   `yaml:"requesterPays" doc:"Agree to pay for listing a requester-pays bucket."`
}

// Target is one consumer of the objects under a prefix.
type Target struct {
	Prefix     string         `yaml:"prefix" doc:"The start of the keys that it reads. Default: the whole bucket."`
	Delimiter  string         `yaml:"delimiter" doc:"Leave out keys that have this after the prefix; / leaves out subfolders."`
	Include    config.Pattern `yaml:"include" doc:"Count only keys that match this in full."`
	Exclude    config.Pattern `yaml:"exclude" doc:"Leave out keys that match this in full."`
	MinAge     time.Duration  `yaml:"minAge" doc:"It leaves younger objects for later: they are shown as delayed."`
	MaxAge     time.Duration  `yaml:"maxAge" doc:"It ignores older objects."`
	PageBudget int            `yaml:"pageBudget" doc:"Most LIST requests in a poll, each of 1,000 keys. Default 100."`

	Position   Position     `yaml:"position" required:"true" enum:"drain,key,time,nifi" doc:"What marks its progress: it removes objects, keeps its last key or time, or is NiFi's ListS3."`
	Parameter  string       `yaml:"parameter" doc:"Name of the SSM parameter that holds its last key or time."`
	Item       *Item        `yaml:"item" doc:"The DynamoDB item that holds its last key or time."`
	SameSecond string       `yaml:"sameSecond" enum:"done,waiting" doc:"What objects in the very second of its last time are. Default: not known."`
	NiFi       *NiFiListing `yaml:"nifi" doc:"The ListS3 processor whose state is its position."`
}

// Item locates a position in DynamoDB.
type Item struct {
	Table        string            `yaml:"table" required:"true" doc:"The table's name."`
	Key          map[string]string `yaml:"key" required:"true" doc:"The item's key attributes, and their values."`
	Numeric      []string          `yaml:"numeric" doc:"Those key attributes that are numbers, not strings."`
	Attribute    string            `yaml:"attribute" required:"true" doc:"Holds the last key or time."`
	KeyAttribute string            `yaml:"keyAttribute" doc:"Beside a time, holds the last key done within that second."`
}

// NiFiListing names a ListS3 processor.
type NiFiListing struct {
	Source    string `yaml:"source" required:"true" doc:"A source of type nifi."`
	Processor string `yaml:"processor" required:"true" doc:"The processor's id in NiFi."`
}

// Validate checks the settings.
func (s *Source) Validate(complain config.Complain) {
	switch {
	case !bucketName().MatchString(s.Bucket):
		complain("bucket", "%q is not a bucket's name: give it without s3:// or an ARN, and put any path in the processor's prefix", s.Bucket)
	case strings.HasSuffix(s.Bucket, "--x-s3"), strings.HasSuffix(s.Bucket, "--xa-s3"):
		complain("bucket", "is a directory bucket or an access point of one, which is not supported: it does not list keys in order")
	}
}

// Identity implements config.SourceSpec.
func (s *Source) Identity() string { return config.Hash(s.Endpoint, s.Bucket) }

// Address implements config.SourceSpec.
func (s *Source) Address() string { return s.Identity() }

// Validate checks the settings.
func (t *Target) Validate(complain config.Complain) {
	if t.PageBudget < 1 || t.PageBudget > MaxPageBudget {
		complain("pageBudget", "must be from 1 to %d", MaxPageBudget)
	}
	// Each of these is a legal prefix, but would almost surely list nothing and so look caught up.
	if strings.HasPrefix(t.Prefix, "s3://") || strings.HasSuffix(t.Prefix, "*") {
		complain("prefix", "is the literal start of a key, such as in/, with no s3://bucket and no wildcard; for a pattern use include")
	}
	if t.MaxAge != 0 && t.MaxAge <= t.MinAge {
		complain("maxAge", "must be above minAge")
	}
	t.validatePosition(complain)
}

func (t *Target) validatePosition(complain config.Complain) {
	stored := t.Position == Key || t.Position == Time
	switch {
	case stored && t.Parameter == "" && t.Item == nil:
		complain("position", "%s needs parameter (SSM) or item (DynamoDB), to say where the consumer keeps it", t.Position)
	case t.Parameter != "" && t.Item != nil:
		complain("item", "cannot be used together with parameter")
	case t.Parameter != "" && !stored:
		complain("parameter", "needs position: key or position: time")
	case t.Item != nil && !stored:
		complain("item", "needs position: key or position: time")
	case t.Parameter != "" && !parameterName.MatchString(t.Parameter):
		complain("parameter", "%q is not a parameter's name, such as /etl/last-key", t.Parameter)
	case t.Item != nil:
		t.validateItem(complain)
	}
	if t.SameSecond != "" && t.Position != Time {
		complain("sameSecond", "needs position: time")
	}
	switch {
	case t.Position == NiFi && t.NiFi == nil:
		complain("position", "nifi needs a nifi block with the source and the ListS3 processor's id")
	case t.Position != NiFi && t.NiFi != nil:
		complain("nifi", "needs position: nifi")
	case t.NiFi != nil:
		nificonfig.ValidateID(complain, "nifi.processor", t.NiFi.Processor)
	}
}

func (t *Target) validateItem(complain config.Complain) {
	item := t.Item
	if !tableName().MatchString(item.Table) {
		complain("item.table", "%q is not a table's name: 3 to 255 of A-Z a-z 0-9 _ . -", item.Table)
	}
	if len(item.Key) < 1 || len(item.Key) > 2 {
		complain("item.key", "must give the partition key, and the sort key if the table has one")
	}
	for _, name := range item.Numeric {
		if _, ok := item.Key[name]; !ok {
			complain("item.numeric", "%q is not in item.key", name)
		}
	}
	switch {
	case item.KeyAttribute != "" && t.Position != Time:
		complain("item.keyAttribute", "needs position: time")
	case item.KeyAttribute != "" && t.SameSecond != "":
		complain("sameSecond", "cannot be used together with item.keyAttribute, which settles the matter")
	}
}

// Identity implements config.TargetSpec.
func (t *Target) Identity() string {
	return config.Hash(t.Prefix, t.Delimiter, t.Include.String(), t.Exclude.String(), t.MinAge.String(), t.MaxAge.String(),
		string(t.Position), t.Parameter, fmt.Sprint(t.Item), t.SameSecond, fmt.Sprint(t.NiFi))
}

// ConsumerName implements config.TargetSpec. S3 has no name for a consumer, so it is the prefix and where its position is kept.
func (t *Target) ConsumerName() string {
	keptIn := t.Parameter
	switch {
	case t.Item != nil:
		keptIn = fmt.Sprint(t.Item.Table, t.Item.Key)
	case t.NiFi != nil:
		keptIn = t.NiFi.Processor
	}
	return config.Hash(t.Prefix, keptIn)
}
