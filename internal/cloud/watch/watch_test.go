package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/google/go-cmp/cmp"

	"sourcebacklog/internal/aggregate"
	"sourcebacklog/internal/config"
)

// fakeCloudWatch words each thing that it is given.
type fakeCloudWatch struct {
	err      error
	disabled []string

	mu  sync.Mutex
	got []string
}

func (f *fakeCloudWatch) PutMetricData(_ context.Context, in *cloudwatch.PutMetricDataInput, _ ...func(*cloudwatch.Options)) (*cloudwatch.PutMetricDataOutput, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, d := range in.MetricData {
		line := fmt.Sprint(*in.Namespace, " ", *d.MetricName, " ", *d.Value, " ", d.Unit, " ", d.Timestamp.Format(time.TimeOnly))
		for _, dimension := range d.Dimensions {
			line += " " + *dimension.Name + "=" + *dimension.Value
		}
		f.got = append(f.got, line)
	}
	return nil, f.err
}

func (f *fakeCloudWatch) DisableAlarmActions(_ context.Context, in *cloudwatch.DisableAlarmActionsInput, _ ...func(*cloudwatch.Options)) (*cloudwatch.DisableAlarmActionsOutput, error) {
	f.got = append(f.got, fmt.Sprint("disable ", in.AlarmNames))
	return nil, f.err
}

func (f *fakeCloudWatch) EnableAlarmActions(_ context.Context, in *cloudwatch.EnableAlarmActionsInput, _ ...func(*cloudwatch.Options)) (*cloudwatch.EnableAlarmActionsOutput, error) {
	f.got = append(f.got, fmt.Sprint("enable ", in.AlarmNames))
	return nil, f.err
}

func TestEveryMetricHasTheStackAndAtMostOneOtherDimension(t *testing.T) {
	fake, at := &fakeCloudWatch{}, time.Date(2026, 1, 1, 12, 0, 5, 0, time.UTC)
	err := Stack{fake, "prod"}.Publish(t.Context(), []aggregate.Datum{
		{Name: aggregate.BacklogAgeSeconds, Dimension: aggregate.ComponentDimension, Of: "orders", Value: 0, Unit: "Seconds", At: at},
		{Name: aggregate.Heartbeat, Value: 1, Unit: "Count", At: at},
	})
	if diff := cmp.Diff([]string{
		"SourceBacklog BacklogAgeSeconds 0 Seconds 12:00:05 Stack=prod Component=orders",
		"SourceBacklog Heartbeat 1 Count 12:00:05 Stack=prod",
	}, fake.got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAFailedBatchIsReportedAndTheRestAreTried(t *testing.T) {
	fake := &fakeCloudWatch{err: errors.New("throttled")}
	data := slices.Repeat([]aggregate.Datum{{Name: "m"}}, 20*maxBatch+1)
	if err := (Stack{fake, "prod"}).Publish(t.Context(), data); !errors.Is(err, fake.err) || len(fake.got) != len(data) {
		t.Errorf("offered %d metrics: %v", len(fake.got), err)
	}
}

func TestTheLongestNamesKeepACallWithinAMegabyte(t *testing.T) {
	sizes := make(chan int64, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		sizes <- n
		w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
	}))
	defer server.Close()
	client := cloudwatch.New(cloudwatch.Options{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}, DisableRequestCompression: true})
	datum := aggregate.Datum{Name: aggregate.BacklogAgeSeconds, Dimension: aggregate.ComponentDimension, Of: strings.Repeat("g", 1000), Value: 0.1, Unit: "Seconds", At: time.Now()}
	if err := (Stack{client, strings.Repeat("s", 128)}).Publish(t.Context(), slices.Repeat([]aggregate.Datum{datum}, maxBatch+1)); err != nil {
		t.Fatal(err)
	}
	if len(sizes) != 2 || max(<-sizes, <-sizes) > 1_000_000 {
		t.Error("want two calls, each within the limit")
	}
}

func (f *fakeCloudWatch) DescribeAlarms(_ context.Context, in *cloudwatch.DescribeAlarmsInput, _ ...func(*cloudwatch.Options)) (*cloudwatch.DescribeAlarmsOutput, error) {
	f.got = append(f.got, fmt.Sprint("describe ", len(in.AlarmNames)))
	out := &cloudwatch.DescribeAlarmsOutput{}
	for _, name := range in.AlarmNames {
		out.MetricAlarms = append(out.MetricAlarms, types.MetricAlarm{AlarmName: &name, ActionsEnabled: new(!slices.Contains(f.disabled, name))})
	}
	return out, f.err
}

func TestAlarmsAreBroughtIntoLineWithMutesWhateverSwitchedThem(t *testing.T) {
	fake := &fakeCloudWatch{disabled: []string{"prod/c001/age", "prod/c007/age", "prod/c119/records"}}
	muted := map[*config.Component]bool{{ID: "plain"}: true}
	for i := range 120 {
		alarm := &config.Alarm{Age: config.LimitOf(time.Minute), Records: config.LimitOf[int64](1)}
		muted[&config.Component{ID: fmt.Sprintf("c%03d", i), Options: config.Options{Alarm: alarm}}] = i == 1 || i == 2
	}
	err := Stack{fake, "prod"}.SetMuted(t.Context(), muted)
	if diff := cmp.Diff([]string{
		"describe 100", "enable [prod/c007/age]", "disable [prod/c001/records prod/c002/age prod/c002/records]",
		"describe 100", "describe 40", "enable [prod/c119/records]",
	}, fake.got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
