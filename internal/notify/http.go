package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sourcebacklog/internal/config"
)

const (
	requestTimeout = 10 * time.Second
	// defaultPause follows a 429 that names no time.
	defaultPause = time.Minute
	// maxReply is how much of a reply is searched for a known reason.
	maxReply = 16 << 10
)

// endpoint takes JSON by POST. Its URL and headers are credentials, and so are in no error.
type endpoint struct {
	secrets   Secrets
	transport http.RoundTripper
	// url, where it is set, replaces defaultURL.
	url        config.Secret
	defaultURL string
	// path is added to a URL that does not already end with it.
	path    string
	headers map[string]config.Secret
}

// post returns errors that hold no text of the reply or of the request: see failure.go.
func (e endpoint) post(ctx context.Context, payload any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := e.request(ctx, payload)
	if err != nil {
		return err
	}
	// net/http logs whatever arrives on an idle connection, such as the rest of a reply that understated its length.
	req.Close = true
	client := http.Client{Transport: e.transport, CheckRedirect: keepRedirect}
	resp, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("posting: %w", transportFailure(err))
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply)) // the status is the answer
	switch {
	case resp.StatusCode/100 == 2:
		return nil
	case resp.StatusCode == http.StatusTooManyRequests:
		return rateLimited{pause(resp.Header.Get("Retry-After"))}
	}
	return replyFailure(resp.StatusCode, string(body))
}

// keepRedirect follows none. A redirect would turn the POST into a GET, which could succeed and deliver nothing.
func keepRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (e endpoint) request(ctx context.Context, payload any) (*http.Request, error) {
	body, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	target := e.defaultURL
	if e.url != "" {
		if target, err = e.resolve(ctx, e.url); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, fmt.Errorf("%s does not hold a URL that starts with https:// or http://", e.url)
	}
	if base := strings.TrimSuffix(req.URL.Path, "/"); e.path != "" {
		req.URL.Path = strings.TrimSuffix(base, e.path) + e.path
	}
	req.Header.Set("Content-Type", "application/json")
	for name, ref := range e.headers {
		value, err := e.resolve(ctx, ref)
		if err != nil {
			return nil, err
		}
		req.Header.Set(name, value)
	}
	return req, nil
}

// resolve drops the white space that comes with a pasted value.
func (e endpoint) resolve(ctx context.Context, ref config.Secret) (string, error) {
	value, err := e.secrets.Resolve(ctx, ref)
	return strings.TrimSpace(value), err
}

func pause(retryAfter string) time.Duration {
	if seconds, err := strconv.ParseUint(retryAfter, 10, 31); err == nil {
		return max(time.Second, time.Duration(seconds)*time.Second)
	}
	return defaultPause
}
