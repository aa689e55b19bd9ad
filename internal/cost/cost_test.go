package cost_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/cost"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/catalog"
	"sourcebacklog/internal/source/kafka"
	kafkafake "sourcebacklog/test/support/fake/kafka"
	"sourcebacklog/test/support/harness"
)

const discovering = `sources: {main: {type: kafka, brokers: [%q], discover: {}}}`

func estimate(t *testing.T, yaml string, a cost.Assumptions) cost.Bill {
	t.Helper()
	cfg, err := catalog.Parse("test.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return cost.Estimate(cfg, a)
}

func TestFiveHundredGroupsOfTwentyPartitionsCostAtMostSixtyDollars(t *testing.T) {
	bill := estimate(t, fmt.Sprintf(discovering, "127.0.0.1:1"), cost.Assumptions{Discovered: 500, Parts: 20})
	if t.Logf("$%.2f: %+v", bill.Total, bill.Lines); bill.Total > 60 {
		t.Errorf("it costs $%.2f", bill.Total)
	}
}

func TestADeclaredProcessorPaysForItsMetricsAndAlarms(t *testing.T) {
	const yaml = `{sources: {main: {type: kafka, brokers: ["127.0.0.1:1"]}}, processors: [{id: p, source: main, group: g, %s}]}`
	plain, alarmed := estimate(t, fmt.Sprintf(yaml, "name: p"), cost.Assumptions{}), estimate(t, fmt.Sprintf(yaml, "alarm: {age: 5m, bytes: 1GB}"), cost.Assumptions{})
	if extra := alarmed.Total - plain.Total; math.Abs(extra-0.938) > 1e-9 { // one more metric, two alarms, and a look at them each minute
		t.Errorf("the alarm adds $%.2f", extra)
	}
}

func TestASourceAddsItsOwnLinesToTheBill(t *testing.T) {
	bill := estimate(t, `
sources: {a: {type: s3, bucket: landing}, b: {type: kinesis, stream: s}}
processors: [{id: p, source: a, position: drain}, {id: q, source: a, position: drain}, {id: r, source: b, lambdaFunction: f}]`, cost.Assumptions{})
	var got []string
	for _, line := range bill.Lines[len(bill.Lines)-2:] {
		got = append(got, fmt.Sprintf("%s %.0f %s $%.2f", line.Service, line.Quantity, line.Unit, line.Dollars))
	}
	if want := "CloudWatch 87600 metrics $0.88, S3 87600 requests $0.44"; strings.Join(got, ", ") != want {
		t.Errorf("the bill ends with %q, want %s", got, want)
	}
}

func TestTheBytesReadFromKafkaArePricedAndFollowTheBudget(t *testing.T) {
	gigabytes := func(budget string) float64 {
		bill := estimate(t, `sources: {main: {type: kafka, brokers: [b], discover: {}, readBudget: `+budget+`}}`, cost.Assumptions{Discovered: 500})
		line := bill.Lines[len(bill.Lines)-1]
		if line.Service != "Data transfer" || line.Dollars <= 0 {
			t.Fatalf("the bill ends with %+v", line)
		}
		return line.Quantity
	}
	if payload := gigabytes("16MiB") - gigabytes("0"); math.Round(payload) != 735 {
		t.Errorf("16 MiB a minute is priced as %.0f GB a month", payload)
	}
}

// busyFleet is groups that are all a little behind on every partition, and move on every poll: the costliest healthy case.
type busyFleet struct {
	groups, parts int
	client        *kgo.Client
	rng           *rand.Rand
	ends          []int64
}

func (f *busyFleet) advance(t *testing.T, now time.Time) {
	var records []*kgo.Record
	for p := range f.ends {
		n := 200 + f.rng.IntN(200)
		for range n {
			records = append(records, &kgo.Record{
				Topic: "orders.events.v1", Partition: int32(p), Value: make([]byte, f.rng.IntN(200)), Timestamp: now.Add(-time.Duration(f.rng.IntN(5e9))),
			})
		}
		f.ends[p] += int64(n)
	}
	if err := f.client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	for g := range f.groups {
		commits := kadm.Offsets{}
		for p, end := range f.ends {
			commits.AddOffset("orders.events.v1", int32(p), end-1-f.rng.Int64N(150), -1)
		}
		if err := kadm.NewClient(f.client).CommitAllOffsets(t.Context(), fmt.Sprint("order-service-", g), commits); err != nil {
			t.Fatal(err)
		}
	}
}

// withMembers gives each group the five members that live consumers would, without running 2,500 of them.
type withMembers struct {
	source.Source
	source.Lister
	source.Measurer
}

func (w withMembers) Measure(ctx context.Context, req source.Request) ([]source.Result, error) {
	results, err := w.Measurer.Measure(ctx, req)
	for i, result := range results {
		for n := range result.Parts {
			who := config.Hash(req.Targets[i].Processor.ID, fmt.Sprint(n%5))
			result.Parts[n].Member, result.Parts[n].Host = "consumer-"+req.Targets[i].Processor.Name+"-1-"+who[:8], fmt.Sprintf("10.0.%d.%d", who[8], who[9])
		}
	}
	return results, err
}

func openWithMembers(ctx context.Context, cfg *config.Source, env source.Env) (source.Source, error) {
	s, err := kafka.Open(ctx, cfg, env)
	if err != nil {
		return nil, err
	}
	return withMembers{s, s.(source.Lister), s.(source.Measurer)}, nil
}

func TestTheModelMatchesAMeteredRunWithinATenth(t *testing.T) {
	const warmUp, metered = 30, 5 // a summary is full after 30 polls, and history is written on every fifth
	fleet := &busyFleet{groups: meteredGroups, parts: 20, rng: rand.New(rand.NewPCG(1, 1)), ends: make([]int64, 20)}
	cluster, err := kafkafake.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	now := time.Now()
	r := harness.New(t, fmt.Sprintf(discovering, cluster.ListenAddrs()[0]), openWithMembers, func() time.Time { return now })
	r.Must(cluster.CreateTopic("orders.events.v1", int32(fleet.parts), nil))
	fleet.client, err = kafkafake.SetupClient(cluster.ListenAddrs())
	r.Must(err)
	defer fleet.client.Close()
	r.Reporter.Timeout = time.Hour

	var tasks int
	for poll := range warmUp + metered {
		if poll == warmUp {
			r.DB.TakeMeter()
			tasks, r.Recorder.Publishes = 0, 0
		}
		now = now.Add(time.Minute + time.Duration(fleet.rng.IntN(1e9)))
		fleet.advance(t, now)
		planned := r.Plan()
		tasks += len(planned)
		r.Work(planned)
		r.Sweep()
	}
	meter := r.DB.TakeMeter()
	if s := r.Summary("main.order-service-0"); s.Basis != "counted" || s.Status != "KEEPING_PACE" {
		t.Fatalf("the fleet is not what it should be: %+v", s)
	}

	model := cost.Model(r.Config, cost.Assumptions{Discovered: fleet.groups, Parts: fleet.parts})
	for what, c := range map[string]struct {
		model float64
		used  int
	}{
		"write units": {model.WriteUnits, meter.WriteUnits}, "read units": {model.ReadUnits, meter.ReadUnits},
		"table requests": {model.TableRequests, meter.Requests}, "tasks": {model.Tasks, tasks}, "metric calls": {model.MetricCalls, r.Recorder.Publishes},
	} {
		used := float64(c.used) / metered
		if t.Logf("%s a minute: modelled %.1f, metered %.1f", what, c.model, used); math.Abs(c.model-used) > used/10 {
			t.Errorf("%s are more than a tenth apart", what)
		}
	}
	largest := map[string]int{}
	for key, size := range r.DB.Sizes() {
		kind, _, _ := strings.Cut(key[0], "#")
		largest[kind] = max(largest[kind], size)
	}
	t.Logf("the largest item of each kind, in bytes: %v", largest)
}
