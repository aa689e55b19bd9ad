package nifi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source"
	"sourcebacklog/internal/source/nifi"
	fake "sourcebacklog/test/support/fake/nifi"
	"sourcebacklog/test/support/sourcetest"
)

const (
	withToken    = "tls: {ca: env:CA}, token: " + string(sourcetest.SecretRef)
	withPassword = "tls: {ca: env:CA}, username: ops, password: " + string(sourcetest.SecretRef)
	withCert     = "tls: {ca: env:CA, cert: env:CERT, key: env:KEY}"
)

// flow is a source with one connection, "c1", as the queues "listed" and "sized", and a queue "gone" that NiFi lacks.
type flow struct {
	*fake.Server
	t      *testing.T
	env    source.Env
	now    time.Time
	reader *nifi.Client
}

func startFlow(t *testing.T, settings string, queue *fake.Queue) *flow {
	server := fake.Start()
	t.Cleanup(server.Close)
	server.Update(func(m *fake.Model) {
		m.Queues["c1"], m.Tokens[sourcetest.SecretValue], m.Passwords["ops"] = queue, true, sourcetest.SecretValue
	})
	t.Setenv("CA", server.Identity.CertPEM)
	t.Setenv("CERT", server.Client.CertPEM)
	t.Setenv("KEY", server.Client.KeyPEM)
	f := openFlow(t, server.URL+"/nifi/", settings)
	f.Server = server
	return f
}

func openFlow(t *testing.T, url, settings string) *flow {
	cfg := sourcetest.Config(t, `
sources:
  flow: {type: nifi, url: %q, %s}
connectors:
  - id: c
    queues:
      - {id: listed, source: flow, connection: c1}
      - {id: sized, source: flow, connection: c1, sizeOnly: true}
      - {id: gone, source: flow, connection: c2}
`, url, settings)
	f := &flow{t: t, env: sourcetest.Env(t, cfg), now: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)}
	f.env.Now = func() time.Time { return f.now }
	opened, err := nifi.Open(t.Context(), cfg.Sources["flow"], f.env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	f.reader = opened.(*nifi.Client)
	return f
}

func (f *flow) queue(id string) *config.Queue { return f.env.Config.Connector("c").Queue(id) }

// measure polls one queue, and gives a failure of the whole source as its own.
func (f *flow) measure(ctx context.Context, id string) source.Result {
	results, err := f.reader.Measure(ctx, source.Request{Targets: []source.Target{{Processor: f.queue(id).Processor}}})
	if err != nil {
		return source.Result{Err: err}
	}
	return results[0]
}

func (f *flow) failure(id string) error { return f.measure(f.t.Context(), id).Err }

func (f *flow) snapshot(id string) backlog.Snapshot {
	f.t.Helper()
	result := f.measure(f.t.Context(), id)
	if result.Err != nil {
		f.t.Fatal(result.Err)
	}
	return backlog.Advance(&backlog.Rules{}, nil, backlog.Measurement{Head: result.Head}, result.Parts, nil).Snapshot()
}

func (f *flow) requests(holding string) (n int) {
	f.Update(func(m *fake.Model) { n = strings.Count(strings.Join(m.Requests, "\n"), holding) })
	return n
}

func (f *flow) wantNoListingLeft() {
	f.t.Helper()
	f.Update(func(m *fake.Model) {
		if len(m.Listings) > 0 || !slices.ContainsFunc(m.Requests, func(r string) bool { return strings.HasPrefix(r, "DELETE") }) {
			f.t.Errorf("%d listing requests are left after %q", len(m.Listings), m.Requests)
		}
	})
}

func size(flowFiles, bytes int64) backlog.Counts {
	return backlog.Counts{FlowFiles: backlog.Of(flowFiles), Bytes: backlog.Of(bytes)}
}

func tenBytesEach(n int) []fake.FlowFile { return slices.Repeat([]fake.FlowFile{{Size: 10}}, n) }

func TestAListingGivesSizeAndItemsAndIsDeleted(t *testing.T) {
	f := startFlow(t, withToken, &fake.Queue{Delay: 2, FlowFiles: []fake.FlowFile{
		{UUID: "u1", Filename: "a.csv", Size: 100, QueuedDuration: 90_000, Node: "node-1:8443"},
		{UUID: "u2", Filename: strings.Repeat("é", 1000), Penalized: true},
	}})
	want := backlog.Snapshot{Size: size(2, 100), Listed: true, Items: []backlog.QueueItem{
		{ID: "u1", Name: "a.csv", Position: 1, Size: backlog.Of(100), QueuedAt: f.now.Add(-90 * time.Second), Node: "node-1:8443"},
		{ID: "u2", Name: strings.Repeat("é", 256), Position: 2, Size: backlog.Of(0), QueuedAt: f.now, Penalized: true},
	}}
	if diff := cmp.Diff(want, f.snapshot("listed")); diff != "" {
		t.Error(diff)
	}
	f.wantNoListingLeft()
}

func TestTheSizeAlwaysCoversTheItems(t *testing.T) {
	for name, c := range map[string]struct {
		queue fake.Queue
		size  backlog.Counts
		items int
	}{
		"empty":                      {fake.Queue{}, size(0, 0), 0},
		"longer than a listing":      {fake.Queue{FlowFiles: tenBytesEach(250)}, size(250, 2500), 100},
		"growing while it is listed": {fake.Queue{FlowFiles: tenBytesEach(1), Arriving: tenBytesEach(2)}, size(3, 30), 3},
	} {
		t.Run(name, func(t *testing.T) {
			if got := startFlow(t, withToken, &c.queue).snapshot("listed"); got.Size != c.size || len(got.Items) != c.items || !got.Listed {
				t.Errorf("got a size of %v with %d items, want %v with %d", got.Size, len(got.Items), c.size, c.items)
			}
		})
	}
}

func TestSizeOnlyReadsTheStatusAndListsNothing(t *testing.T) {
	f := startFlow(t, withToken, &fake.Queue{FlowFiles: tenBytesEach(250)})
	if diff := cmp.Diff(backlog.Snapshot{Size: size(250, 2500)}, f.snapshot("sized")); diff != "" {
		t.Error(diff)
	}
	if n := f.requests("/nifi-api/"); n != 2 {
		t.Errorf("made %d requests, want one for the cluster and one for the status", n)
	}
}

func TestAListingThatFailsIsDeleted(t *testing.T) {
	f := startFlow(t, withToken, &fake.Queue{Delay: 1, Failure: "out of memory"})
	sourcetest.WantError(t, f.failure("listed"), "connection c1", "out of memory")
	f.wantNoListingLeft()
}

func TestAListingThatOutlastsItsCallerIsDeleted(t *testing.T) {
	f := startFlow(t, withToken, &fake.Queue{Delay: 1 << 30})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil && f.requests("POST") == 0 {
			time.Sleep(time.Millisecond)
		}
	}()
	if err := f.measure(ctx, "listed").Err; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	f.wantNoListingLeft()
}

func TestAClientCertificateIsEnough(t *testing.T) {
	f := startFlow(t, withCert, &fake.Queue{FlowFiles: tenBytesEach(1)})
	if got := f.snapshot("listed").Size; got != size(1, 10) {
		t.Errorf("got %v", got)
	}
}

func TestOAuthTokensAreSent(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q}`, sourcetest.SecretValue)
	}))
	defer issuer.Close()
	settings := fmt.Sprintf("tls: {ca: env:CA}, oauth: {tokenUrl: %q, clientId: id, clientSecret: env:KEY}", issuer.URL)
	if got := startFlow(t, settings, &fake.Queue{}).snapshot("sized").Size; got != size(0, 0) {
		t.Errorf("got %v", got)
	}
}

func TestALoginIsSharedAndRenewed(t *testing.T) {
	f := startFlow(t, withPassword, &fake.Queue{})
	wantLogins := func(when string, want int) {
		t.Helper()
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() {
				if err := f.failure("listed"); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		if got := f.requests("/access/token"); got != want {
			t.Errorf("%s: %d logins in all, want %d", when, got, want)
		}
	}
	wantLogins("at first", 1)
	f.now = f.now.Add(fake.TokenLifetime / 2)
	wantLogins("halfway through the token's life", 1)
	f.now = f.now.Add(fake.TokenLifetime/2 - time.Minute)
	wantLogins("just before it expires", 2)
	if n := f.env.FetchErrors.Load(); n != 0 {
		t.Errorf("renewing in time cost %d fetch errors", n)
	}
	f.Update(func(m *fake.Model) { clear(m.Tokens) })
	wantLogins("after NiFi forgot it", 3)
}

func TestEachFailureNamesItsCauseAndIsCountedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		settings, queue string
		change          func(*fake.Model)
		want            string
	}{
		"no credentials":      {"tls: {ca: env:CA}", "sized", func(*fake.Model) {}, "not authenticated"},
		"a refused token":     {withToken, "sized", func(m *fake.Model) { clear(m.Tokens) }, "not authenticated"},
		"a wrong password":    {withPassword, "sized", func(m *fake.Model) { m.Passwords["ops"] = "other" }, "username or password is wrong"},
		"no login provider":   {withPassword, "sized", func(m *fake.Model) { clear(m.Passwords) }, "no login provider"},
		"no policy for data":  {withToken, "listed", func(m *fake.Model) { m.Denied = "listing" }, `"view the data"`},
		"no policy for flow":  {withToken, "sized", func(m *fake.Model) { m.Denied = "/flow/" }, `"view the user interface"`},
		"no such connection":  {withToken, "gone", func(*fake.Model) {}, "connection c2: listing the queue: not found"},
		"an untrusted server": {"tls: {ca: env:CERT}", "sized", func(*fake.Model) {}, "tls.ca"},
	} {
		t.Run(name, func(t *testing.T) {
			f := startFlow(t, c.settings, &fake.Queue{})
			f.Update(c.change)
			sourcetest.WantError(t, f.failure(c.queue), c.want)
			if n := f.env.FetchErrors.Load(); n != 1 {
				t.Errorf("counted %d fetch errors, want 1", n)
			}
		})
	}
}

func TestAReplyThatIsNotNiFisIsNeverAnEmptyQueue(t *testing.T) {
	for _, body := range []string{
		"", "<html>Sign in</html>", "{}", `{"connectionStatus":{"aggregateSnapshot":{"flowFilesQueued":-1,"bytesQueued":0}}}`,
		`{"listingRequest":{"id":"1","finished":true}}`,
	} {
		for _, summary := range []string{body, `{"clusterSummary":{"clustered":false}}`} {
			mux := http.NewServeMux()
			mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
			mux.HandleFunc("/nifi-api/flow/cluster/summary", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, summary) })
			server := httptest.NewServer(mux)
			f := openFlow(t, server.URL, "")
			sourcetest.WantError(t, f.failure("sized"), "not what NiFi sends")
			sourcetest.WantError(t, f.failure("listed"), "not what NiFi sends")
			server.Close()
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	sourcetest.WantError(t, openFlow(t, server.URL, "").failure("sized"), "redirects are not followed")
}

func TestNiFiIsReachedByAddressWithAServerName(t *testing.T) {
	server := fake.StartAs("nifi.test")
	defer server.Close()
	server.Update(func(m *fake.Model) {
		m.Queues["c1"], m.Passwords["ops"] = &fake.Queue{FlowFiles: tenBytesEach(2)}, sourcetest.SecretValue
	})
	t.Setenv("CA", server.Identity.CertPEM)
	with := func(setting string) *flow {
		return openFlow(t, server.URL, strings.Replace(withPassword, "env:CA", "env:CA, "+setting, 1))
	}
	if got := with("serverName: nifi.test").snapshot("listed").Size; got != size(2, 20) {
		t.Errorf("got %v", got)
	}
	sourcetest.WantError(t, with("skipNameCheck: true").failure("listed"), "Invalid SNI", "set tls.serverName")
	sourcetest.WantError(t, openFlow(t, strings.Replace(server.URL, "https", "http", 1), "").failure("listed"), "expects TLS")
}
