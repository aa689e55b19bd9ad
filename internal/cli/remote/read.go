package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/wire"
)

// concurrentRows bounds the components that are under way at once. It is far more than concurrentCalls,
// so that fresh requests are submitted together, and the API can measure them in one batch.
const concurrentRows = 200

// Query says what Read should get.
type Query struct {
	// IDs are the components wanted, by id or by name. None means all that the caller may see.
	IDs []string
	// Labels narrows a list to the components that have them all.
	Labels                 config.Labels
	Parts, Topics, Members bool
	// Fresh has each one measured anew.
	Fresh bool
}

// row is a component on its way into the result. Its kind is empty until it is known.
type row struct {
	kind config.Kind
	wire.Checked
	// listed is set where the summary came with a list, and hidden where it came without its figures.
	listed, hidden bool
}

// Read returns summaries in the shape that a local check gives. A component that cannot be measured, or
// that the caller may not see, has an Error of its own; an error from Read concerns the API as a whole.
func (c *Client) Read(ctx context.Context, q Query) (wire.Check, error) {
	check := wire.Check{Processors: []wire.Checked{}, Connectors: []wire.Checked{}}
	var rows []*row
	for _, id := range slices.Compact(slices.Sorted(slices.Values(q.IDs))) {
		rows = append(rows, &row{Checked: wire.Checked{Summary: wire.Summary{ID: id, Name: id, SupportsBacklogReporting: true}}})
	}
	if len(q.IDs) == 0 {
		listed, err := c.list(ctx, &check)
		if err != nil {
			return wire.Check{}, err
		}
		rows = slices.DeleteFunc(listed, func(r *row) bool { return !r.Labels.Has(q.Labels) })
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentRows)
	for _, r := range rows {
		if r.SupportsBacklogReporting && !r.hidden {
			group.Go(func() error { return r.keepRefusal(c.complete(ctx, r, q)) })
		}
	}
	if err := group.Wait(); err != nil {
		return wire.Check{}, err
	}
	for _, r := range rows {
		r.findingsFromBreaches()
		if r.kind == config.Connectors {
			check.Connectors = append(check.Connectors, r.Checked)
		} else {
			check.Processors = append(check.Processors, r.Checked)
		}
	}
	return check, nil
}

// list returns every row, and adds to check what is said of the sources.
func (c *Client) list(ctx context.Context, check *wire.Check) (rows []*row, err error) {
	for _, kind := range []config.Kind{config.Processors, config.Connectors} {
		var isList bool
		err = eachPage(ctx, c, string(kind), url.Values{}, func(page wire.List) string {
			isList = page.IntervalSeconds > 0
			for _, entry := range slices.Concat(page.Processors, page.Connectors) {
				r := &row{kind: kind, Checked: wire.Checked{Summary: entry.Summary}, listed: true}
				r.hidden = r.SupportsBacklogReporting && !slices.Contains(entry.Actions, string(config.Write))
				if r.hidden {
					r.fail("its figures need the WRITE permission")
					r.Forbidden = true
				}
				rows = append(rows, r)
			}
			for _, failure := range page.Sources {
				if !slices.Contains(check.Sources, failure) {
					check.Sources = append(check.Sources, failure)
				}
			}
			check.Unmeasured = append(check.Unmeasured, page.Unmeasured...)
			return page.NextPageToken
		})
		if err == nil && !isList {
			err = c.notTheAPI(errors.New("it gave no list"))
		}
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// eachPage gives each page to take, which returns the next one's token. That is set in query.
func eachPage[Page any](ctx context.Context, c *Client, path string, query url.Values, take func(Page) (next string)) error {
	for {
		var page Page
		if err := c.call(ctx, http.MethodGet, path, query, nil, &page); err != nil {
			return err
		}
		switch next := take(page); next {
		case "":
			return nil
		case query.Get("pageToken"):
			return fmt.Errorf("the API gave the same page of %s twice", path)
		default:
			query.Set("pageToken", next)
		}
	}
}

// complete fetches whatever the query wants that the row lacks.
func (c *Client) complete(ctx context.Context, r *row, q Query) error {
	summarize := func(kind config.Kind) error {
		r.kind = kind
		if q.Fresh {
			return c.measure(ctx, r)
		}
		return c.call(ctx, http.MethodGet, r.path("backlog"), nil, nil, &r.Summary)
	}
	var err error
	switch {
	case !r.listed:
		err = c.ByIDOrName(ctx, r.ID, func(id string) error {
			r.ID = id
			return eitherKind(summarize)
		})
		if codeOf(err) == wire.CodeNotFound {
			r.kind = config.Processors
		}
	case q.Fresh:
		err = summarize(r.kind)
	}
	if err == nil && q.Topics && r.Error == "" && r.kind == config.Processors {
		err = c.topics(ctx, r)
	}
	if err == nil && q.Members && r.Error == "" && r.kind == config.Processors {
		var reply wire.Members
		err = c.call(ctx, http.MethodGet, r.path("backlog/members"), nil, nil, &reply)
		r.SetMembers(reply)
	}
	if err != nil || !q.Parts || r.Error != "" {
		return err
	}
	return eachPage(ctx, c, r.path("backlog/parts"), url.Values{}, func(page wire.Parts) string {
		r.Parts = append(r.Parts, page.Parts...)
		return page.NextPageToken
	})
}

// topics adds the subtotals of a processor whose source has topics.
func (c *Client) topics(ctx context.Context, r *row) error {
	var reply wire.Topics
	err := c.call(ctx, http.MethodGet, r.path("backlog/topics"), nil, nil, &reply)
	if codeOf(err) == wire.CodeNotSupported {
		return nil
	}
	r.Topics = reply.Topics
	return err
}

// measure gets a fresh figure: it submits a backlog request, polls it, and deletes it.
func (c *Client) measure(ctx context.Context, r *row) error {
	var entity wire.RequestEntity
	if err := c.call(ctx, http.MethodPost, r.path("backlog-requests"), nil, nil, &entity); err != nil {
		return err
	}
	// The path is made here, not taken from the reply's URI, so that credentials go only where they were sent before.
	request := r.path("backlog-requests/" + entity.Request.RequestID)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = c.call(ctx, http.MethodDelete, request, nil, nil, nil) // one that is left behind expires
	}()
	for pause := 100 * time.Millisecond; !entity.Request.Complete; pause = min(2*pause, 2*time.Second) {
		if err := source.Sleep(ctx, pause); err != nil {
			return err
		}
		if err := c.call(ctx, http.MethodGet, request, nil, nil, &entity); err != nil {
			return err
		}
	}
	if entity.Request.FailureReason != "" || entity.Request.Summary == nil {
		r.fail(cmp.Or(entity.Request.FailureReason, "the request ended without a figure"))
		r.Findings = c.findingsOfFailed(ctx, r)
	} else {
		r.Summary = *entity.Request.Summary
	}
	return nil
}

// findingsOfFailed returns what is still held against a component whose fresh measurement failed, if the API will say.
func (c *Client) findingsOfFailed(ctx context.Context, r *row) []wire.Finding {
	var stored wire.Summary
	err := c.call(ctx, http.MethodGet, r.path("backlog"), nil, nil, &stored)
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return problem.Findings
	}
	return stored.Findings
}

// findingsFromBreaches keeps the passed thresholds in sight where the server is of a release that has no findings.
func (r *row) findingsFromBreaches() {
	if len(r.Findings) > 0 {
		return
	}
	for _, breach := range r.Breaches {
		finding := alert.Finding{Severity: backlog.Critical, Text: breach}
		r.Findings = append(r.Findings, wire.Finding{Finding: finding, State: wire.FindingFiring})
	}
}

func (r *row) path(rest string) string { return path.Join(string(r.kind), r.ID, rest) }

// fail drops the row's figures, so that none is shown beside a failure.
func (r *row) fail(cause string) {
	r.Checked = wire.Checked{Summary: wire.Summary{
		ID: r.ID, Name: r.Name, Type: r.Type, Source: r.Source, SupportsBacklogReporting: true, Status: backlog.Unknown, Error: cause,
		Labels: r.Labels, Rules: r.Rules, Receivers: r.Receivers, Runbook: r.Runbook,
	}}
}

// keepRefusal turns a refusal that concerns only this component into its Error, and returns any other error.
func (r *row) keepRefusal(err error) error {
	problem, ok := errors.AsType[*wire.Problem](err)
	if !ok {
		return err
	}
	switch problem.Code {
	case wire.CodeNotSupported, wire.CodeReportingFailed, wire.CodeNotMeasured, wire.CodeForbidden, wire.CodeNotFound:
		r.fail(problem.Detail)
		r.LastKnown, r.Missing, r.MissingCount = problem.LastKnown, problem.Missing, len(problem.Missing)
		r.Findings = problem.Findings
		r.SupportsBacklogReporting, r.Forbidden = problem.Code != wire.CodeNotSupported, problem.Code == wire.CodeForbidden
		return nil
	}
	return err
}
