package remote

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/wire"
)

var idPattern = regexp.MustCompile(`^[A-Za-z0-9._~-]+$`)

// CanBeID reports whether text can stand as an id in a URL's path.
func CanBeID(text string) bool { return idPattern.MatchString(text) && text != "." && text != ".." }

// IDOf returns the id that text is or names. A caller who may neither list nor see the component is taken at its word.
func (c *Client) IDOf(ctx context.Context, text string) (string, error) {
	id, err := c.identify(ctx, text)
	if codeOf(err) == wire.CodeForbidden {
		return id, nil
	}
	return id, err
}

// identify finds a component by asking for its backlog, whether or not it has a figure.
func (c *Client) identify(ctx context.Context, text string) (found string, err error) {
	err = c.ByIDOrName(ctx, text, func(id string) error {
		found = id
		return eitherKind(func(kind config.Kind) error {
			return c.call(ctx, http.MethodGet, path.Join(string(kind), id, "backlog"), nil, nil, nil)
		})
	})
	switch codeOf(err) {
	case wire.CodeNotSupported, wire.CodeReportingFailed, wire.CodeNotMeasured:
		return found, nil
	}
	return found, err
}

// ByIDOrName calls do with text as an id. If it is none that the caller may use, it calls do with the id of the one component of that name.
func (c *Client) ByIDOrName(ctx context.Context, text string, do func(id string) error) error {
	var asID error = &wire.Problem{Code: wire.CodeNotFound, Detail: fmt.Sprintf("no processor or connector has the name %.200q", text)}
	if CanBeID(text) {
		if asID = do(text); codeOf(asID) != wire.CodeNotFound && codeOf(asID) != wire.CodeForbidden {
			return asID
		}
	}
	rows, err := c.list(ctx, &wire.Check{})
	if err != nil && codeOf(err) != wire.CodeForbidden {
		return err
	}
	if err != nil || slices.ContainsFunc(rows, func(r *row) bool { return r.ID == text }) {
		return asID // a caller without READ has only ids
	}
	var ids []string
	for _, r := range rows {
		if r.Name == text {
			ids = append(ids, r.ID)
		}
	}
	switch len(ids) {
	case 0:
		return asID
	case 1:
		return do(ids[0])
	}
	return &wire.Problem{Code: wire.CodeNotFound, Detail: fmt.Sprintf("several have the name %.200q; give one of their ids: %s", text, strings.Join(ids, ", "))}
}
