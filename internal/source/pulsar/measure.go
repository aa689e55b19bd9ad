package pulsar

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/source"
)

// topicJob is the targets that read one topic, and so share its statistics.
type topicJob struct {
	topicState
	// subscriptions holds each target's subscription, by its index in the request.
	subscriptions map[int]string
	err           error
	// waits says that one of the subscriptions has entries pending, or had at the last poll.
	waits bool
}

// Measure implements source.Measurer.
func (s *Source) Measure(ctx context.Context, req source.Request) ([]source.Result, error) {
	results := make([]source.Result, len(req.Targets))
	jobs := groupByTopic(req.Targets, results)
	if err := s.describeTopics(ctx, jobs); err != nil {
		return nil, err
	}
	if err := req.CheckSize(partCounts(jobs, len(req.Targets))); err != nil {
		return nil, err
	}
	parallel.Each(jobs, parallelism, func(j *topicJob) {
		if j.err == nil {
			j.err = s.readTopic(ctx, &j.topicState, statsOptions{precise: true, size: s.spec.SubscriptionBacklogSize, earliest: true, consumers: true})
		}
	})
	now := s.env.Now()
	readings := map[*part]*backlog.Reading{}
	var waiting []*part
	for _, job := range jobs {
		for i, subscription := range job.subscriptions {
			results[i].Err = cmp.Or(job.err, job.require(subscription))
			if results[i].Err != nil {
				continue
			}
			results[i].Parts = make([]backlog.Reading, len(job.partitions))
			for j, of := range job.partitions {
				p, err := newPart(of, subscription, req.Targets[i].Previous[of.topic.name], now)
				if err != nil {
					results[i].Parts[j] = backlog.Reading{ID: of.topic.name, Error: err.Error()}
					continue
				}
				readings[p] = &results[i].Parts[j]
				job.waits = job.waits || p.entries > 0 || p.prev.Waiting()
				if p.entries > 0 {
					waiting = append(waiting, p)
				}
			}
		}
	}
	spent := s.count(ctx, waiting, req.Share)
	if req.Spent != nil {
		req.Spent(spent)
	}
	s.readRetention(ctx, slices.DeleteFunc(jobs, func(j *topicJob) bool { return !j.waits }))
	for p, into := range readings {
		*into = p.reading()
	}
	return results, nil
}

func groupByTopic(targets []source.Target, results []source.Result) []*topicJob {
	var jobs []*topicJob
	byTopic := map[topic]*topicJob{}
	for i, target := range targets {
		t, subscription, err := subscriptionOf(target.Processor)
		if err != nil {
			results[i].Err = err
			continue
		}
		if byTopic[t] == nil {
			byTopic[t] = &topicJob{topicState: topicState{topic: t}, subscriptions: map[int]string{}}
			jobs = append(jobs, byTopic[t])
		}
		byTopic[t].subscriptions[i] = subscription
	}
	return jobs
}

func partCounts(jobs []*topicJob, targets int) []int {
	counts := make([]int, targets)
	for _, job := range jobs {
		for i := range job.subscriptions {
			counts[i] = len(job.partitions)
		}
	}
	return counts
}

// describeTopics lists each job's partitions. It fails if the cluster cannot be reached, which the first few topics are enough to show.
func (s *Source) describeTopics(ctx context.Context, jobs []*topicJob) error {
	first := jobs[:min(len(jobs), parallelism)]
	describe := func(j *topicJob) { j.err = s.admin.describe(ctx, &j.topicState) }
	parallel.Each(first, parallelism, describe)
	answered := func(j *topicJob) bool { return !errors.As(j.err, new(unreachableError)) }
	if len(first) > 0 && ctx.Err() == nil && !slices.ContainsFunc(first, answered) {
		cause, _ := errors.AsType[unreachableError](first[0].err)
		return cause
	}
	parallel.Each(jobs[len(first):], parallelism, describe)
	return nil
}

// readTopic reads both kinds of statistics. Without the internal ones there are still figures, though weaker.
func (s *Source) readTopic(ctx context.Context, state *topicState, opts statsOptions) error {
	if err := s.admin.readStats(ctx, state, opts); err != nil {
		return err
	}
	if err := s.admin.readInternalStats(ctx, state); err != nil {
		s.env.Log.WarnContext(ctx, "going on without Pulsar's internal statistics", "error", err)
	}
	return nil
}
