package aws

import (
	"context"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/aws/awsconfig"
	"sourcebacklog/internal/source/connect"
	"sourcebacklog/internal/source/sqs"
)

// mapping is an event source mapping.
type mapping struct {
	types.EventSourceMappingConfiguration
	// function is the name, with its alias or version if it has one.
	function    string
	functionARN arn.ARN
	// source is empty for Kafka that AWS does not manage.
	source arn.ARN
}

func newMapping(listed types.EventSourceMappingConfiguration) *mapping {
	m := &mapping{EventSourceMappingConfiguration: listed}
	m.functionARN, _ = arn.Parse(sdk.ToString(m.FunctionArn)) // one that is not valid gives a name that nothing selects
	m.source, _ = arn.Parse(sdk.ToString(m.EventSourceArn))
	m.function = strings.TrimSuffix(strings.TrimPrefix(m.functionARN.Resource, "function:"), ":$LATEST")
	return m
}

// sourceName is that of the queue, the stream or the table. Their ARNs end in QUEUE, stream/STREAM[/consumer/…] and table/TABLE/stream/….
func (m *mapping) sourceName() string {
	segments := strings.Split(m.source.Resource, "/")
	return segments[min(1, len(segments)-1)]
}

// target is the zero Target unless the mapping reads a stream.
func (m *mapping) target() awsconfig.Target {
	switch m.source.Service {
	case "kinesis":
		return awsconfig.Target{LambdaFunction: m.function, Stream: m.sourceName()}
	case "dynamodb":
		return awsconfig.Target{LambdaFunction: m.function, Table: m.sourceName()}
	}
	return awsconfig.Target{}
}

// kafkaGroup is empty unless the mapping reads Kafka.
func (m *mapping) kafkaGroup() string {
	switch msk, own := m.AmazonManagedKafkaEventSourceConfig, m.SelfManagedKafkaEventSourceConfig; {
	case msk != nil && sdk.ToString(msk.ConsumerGroupId) != "":
		return *msk.ConsumerGroupId
	case own != nil && sdk.ToString(own.ConsumerGroupId) != "":
		return *own.ConsumerGroupId
	case m.source.Service == "kafka" || m.SelfManagedEventSource != nil:
		return sdk.ToString(m.UUID)
	}
	return ""
}

// failureQueue is the name of the queue to which it sends what it gives up on, if any.
func (m *mapping) failureQueue() string {
	if m.DestinationConfig == nil || m.DestinationConfig.OnFailure == nil {
		return ""
	}
	if to, _ := arn.Parse(sdk.ToString(m.DestinationConfig.OnFailure.Destination)); to.Service == "sqs" && to.AccountID == m.functionARN.AccountID {
		return to.Resource
	}
	return ""
}

// foreign reports whether what it reads is in another account or region, where that resource's metrics are.
func (m *mapping) foreign() bool {
	return m.source.AccountID != m.functionARN.AccountID || m.source.Region != m.functionARN.Region
}

func (m *mapping) disabled() bool { return strings.HasPrefix(sdk.ToString(m.State), "Disabl") }

func (m *mapping) failing() bool {
	return strings.HasPrefix(strings.ToUpper(sdk.ToString(m.LastProcessingResult)), "PROBLEM")
}

func (m *mapping) batchingWindow() time.Duration {
	return time.Duration(sdk.ToInt32(m.MaximumBatchingWindowInSeconds)) * time.Second
}

// filtered reports whether records may be passed over with no invocation. A filter that is encrypted is not listed.
func (m *mapping) filtered() bool {
	return m.FilterCriteria != nil && len(m.FilterCriteria.Filters) > 0 || sdk.ToString(m.KMSKeyArn) != ""
}

// trouble says what is wrong with the mapping, or is empty.
func (m *mapping) trouble() string {
	var words []string
	if m.disabled() {
		words = append(words, "is disabled")
		if m.LastModified != nil {
			words[0] = "has been disabled since " + backlog.FormatInstant(m.LastModified.Truncate(time.Second))
		}
	}
	if m.failing() {
		words = append(words, "last gave the result "+*m.LastProcessingResult)
	}
	if words == nil {
		return ""
	}
	return "the event source mapping of function " + m.function + " " + strings.Join(words, ", and ")
}

// mappingSet is every mapping of the region.
type mappingSet struct {
	all []*mapping
	// byQueue is by the queue's ARN.
	byQueue map[string]mappings
	// byTarget and byFunction have only those that read streams.
	byTarget   map[awsconfig.Target]mappings
	byFunction map[string]mappings
}

func (s *Source) listMappings(ctx context.Context) (*mappingSet, error) {
	set := &mappingSet{byQueue: map[string]mappings{}, byTarget: map[awsconfig.Target]mappings{}, byFunction: map[string]mappings{}}
	for pages := lambda.NewListEventSourceMappingsPaginator(s.lambda, &lambda.ListEventSourceMappingsInput{MaxItems: new(int32(100))}); pages.HasMorePages(); {
		out, err := pages.NextPage(ctx)
		if err != nil {
			return &mappingSet{}, connect.ExplainAWS(err, "lambda:ListEventSourceMappings", "*")
		}
		for _, listed := range out.EventSourceMappings {
			if sdk.ToString(listed.State) != "Deleting" {
				set.add(newMapping(listed))
			}
		}
	}
	return set, nil
}

func (set *mappingSet) add(m *mapping) {
	set.all = append(set.all, m)
	if m.source.Service == "sqs" {
		set.byQueue[m.source.String()] = append(set.byQueue[m.source.String()], m)
	}
	if target := m.target(); target.LambdaFunction != "" {
		set.byTarget[target], set.byFunction[m.function] = append(set.byTarget[target], m), append(set.byFunction[m.function], m)
	}
}

// mappings are several that have a queue, a stream or a function in common.
type mappings []*mapping

func (ms mappings) each(text func(*mapping) string) (texts []string) {
	for _, m := range ms {
		if text(m) != "" {
			texts = append(texts, text(m))
		}
	}
	return config.SortedSet(texts)
}

func (ms mappings) functions() string {
	return strings.Join(ms.each(func(m *mapping) string { return m.function }), "+")
}

// current is the one that reads, where a replaced mapping lingers beside it: the last to have changed, of the enabled if there are any.
func (ms mappings) current() *mapping {
	if enabled := slices.DeleteFunc(slices.Clone(ms), (*mapping).disabled); len(enabled) > 0 {
		ms = enabled
	}
	return slices.MaxFunc(ms, func(a, b *mapping) int { return sdk.ToTime(a.LastModified).Compare(sdk.ToTime(b.LastModified)) })
}

// asConsumer describes the functions that share a queue. It is disabled only if all of them are.
func (ms mappings) asConsumer() sqs.Consumer {
	if len(ms) == 0 {
		return sqs.Consumer{}
	}
	m := ms.current()
	consumer := sqs.Consumer{
		Name: ms.functions(), Disabled: m.disabled(), ChangedAt: sdk.ToTime(m.LastModified), Note: strings.Join(ms.each((*mapping).trouble), "; "),
	}
	if enabled := slices.DeleteFunc(slices.Clone(ms), (*mapping).disabled); enabled.functions() == m.function {
		consumer.Function, consumer.BatchingWindow = m.function, m.batchingWindow()
	}
	return consumer
}
