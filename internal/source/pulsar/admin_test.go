package pulsar

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/config"
	"sourcebacklog/test/support/fake/certs"
	"sourcebacklog/test/support/sourcetest"
)

// redirectTo answers as a broker does for a topic that another owns.
func redirectTo(owner string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, owner+req.URL.RequestURI(), http.StatusTemporaryRedirect)
	}
}

// behindRedirects puts a second broker in front of the fixture's, and returns the host of the fixture's, which is not the second's.
func (r *fixture) behindRedirects() (owner string) {
	owner = strings.Replace(r.server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	front := httptest.NewServer(redirectTo("http://" + owner))
	r.Cleanup(front.Close)
	r.spec.URL = front.URL
	return owner
}

func TestCredentialsAndBodiesFollowARedirectToAnAllowedHost(t *testing.T) {
	r := newFixture(t)
	r.spec.Token, r.spec.AllowedHosts = sourcetest.SecretRef, []string{r.behindRedirects()}
	r.ScanLimit = 3
	r.Publish("t", batches(5, 2)...)
	r.override("analyzeBacklog", func(w http.ResponseWriter, req *http.Request) {
		if got := req.Header.Get("Authorization"); got != "Bearer "+sourcetest.SecretValue {
			t.Errorf("the owner got the authorization %q", got)
		}
		r.Broker.ServeHTTP(w, req)
	})
	r.want(r.poll(), backlog.Exact, 10, 10, "")
	if scans := len(r.sent("analyzeBacklog")); scans != 2 {
		t.Errorf("it took %d scans", scans)
	}
	r.wantFetchErrors(0)
}

func TestAHostThatIsNotAllowedIsNotContacted(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"with a token":      func(r *fixture) { r.spec.Token = sourcetest.SecretRef },
		"with another list": func(r *fixture) { r.spec.AllowedHosts = []string{"localhost:1"} },
		"on the same host's other port": func(r *fixture) {
			r.spec.Token, r.spec.URL = sourcetest.SecretRef, strings.Replace(r.spec.URL, "127.0.0.1", "localhost", 1)
		},
	} {
		r := newFixture(t)
		owner := r.behindRedirects()
		change(r)
		if got := r.failure(); !strings.Contains(got, owner) || !strings.Contains(got, "allowedHosts") || len(r.sent("")) > 0 {
			t.Errorf("%s: got %q, and the host got %q", name, got, r.sent(""))
		}
	}
}

func TestWithNoCredentialsAndNoListRedirectsAreFollowed(t *testing.T) {
	r := newFixture(t)
	r.behindRedirects()
	r.want(r.poll(), backlog.Exact, 0, 0, "")
}

func TestARedirectThatNoBrokerWouldSendIsRefused(t *testing.T) {
	r := newFixture(t)
	r.override("stats", redirectTo(r.server.URL))
	if got := r.failure(); !strings.Contains(got, "more than 5 times") {
		t.Errorf("a loop gave %q", got)
	}
	r.override("stats", http.RedirectHandler("/login", http.StatusFound).ServeHTTP)
	if got := r.failure(); !strings.Contains(got, "out of the admin API") || len(r.sent("/login")) > 0 {
		t.Errorf("a login page gave %q", got)
	}
}

func secretFile(t *testing.T, content string) config.Secret {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Secret("file:" + path)
}

func TestAClientCertificateIsACredentialAndTLSIsNeverDropped(t *testing.T) {
	r, server, client := newFixture(t), certs.New("broker"), certs.New("monitor")
	serveTLS := func(handler http.Handler) *httptest.Server {
		s := httptest.NewUnstartedServer(handler)
		s.TLS = &tls.Config{Certificates: []tls.Certificate{server.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.Pool()}
		s.StartTLS()
		t.Cleanup(s.Close)
		return s
	}
	r.spec.URL = serveTLS(redirectTo(serveTLS(r).URL)).URL
	r.spec.TLS = &config.TLS{CA: secretFile(t, server.CertPEM), Cert: secretFile(t, client.CertPEM), Key: secretFile(t, client.KeyPEM)}
	if got := r.failure(); !strings.Contains(got, "allowedHosts") {
		t.Errorf("with no list, got %q", got)
	}
	r.spec.AllowedHosts = []string{"127.0.0.1"}
	r.want(r.poll(), backlog.Exact, 0, 0, "")
	r.spec.URL = serveTLS(redirectTo(r.server.URL)).URL
	if got := r.failure(); !strings.Contains(got, "without TLS") {
		t.Errorf("a redirect to plain HTTP gave %q", got)
	}
}

func TestATokenThatAServerEchoesStaysOutOfTheError(t *testing.T) {
	r := newFixture(t)
	r.spec.Token = sourcetest.SecretRef
	r.answer("partitions", 401, "cannot accept "+sourcetest.SecretValue)
	if got := r.failure(); !strings.Contains(got, "cannot accept [token]") {
		t.Errorf("got %q", got)
	}
}

func TestARotatedTokenIsPickedUp(t *testing.T) {
	r, now := newFixture(t), time.Now()
	r.env.Now = func() time.Time { return now }
	r.spec.Token = secretFile(t, "old")
	var sent atomic.Value
	r.override("partitions", func(_ http.ResponseWriter, req *http.Request) { sent.Store(req.Header.Get("Authorization")) })
	s := r.open()
	_, path := r.spec.Token.Split()
	if err := os.WriteFile(path, []byte("new\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Bearer old", "Bearer new"} {
		_, _ = sourcetest.Listed(t, s)
		if sent.Load() != want {
			t.Errorf("sent %q, want %q", sent.Load(), want)
		}
		now = now.Add(5 * time.Minute)
	}
}
