package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"sourcebacklog/internal/backlog"
	"sourcebacklog/internal/wire"
)

// script is an API that answers "METHOD /path?query" from a table, in turn where there are several answers.
// An answer is a status and a body.
type script struct {
	mu      sync.Mutex
	answers map[string][]string
	calls   []string
	last    *http.Request
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call, answer := r.Method+" "+r.URL.RequestURI(), `404 {"code": "NOT_FOUND", "detail": "no such id"}`
	if answers := s.answers[call]; len(answers) > 0 {
		answer, s.answers[call] = answers[0], answers[min(1, len(answers)-1):]
	}
	s.calls, s.last = append(s.calls, call), r
	w := httptest.NewRecorder()
	w.Header().Set("Location", "https://elsewhere.example/")
	w.Code, _ = strconv.Atoi(answer[:len("200")])
	w.Body.WriteString(answer[len("200"):])
	return w.Result(), nil
}

func stage() *url.URL { return &url.URL{Scheme: "https", Host: "api.example", Path: "/v1"} }

func scripted(answers map[string][]string) (*Client, *script) {
	s := &script{answers: answers}
	return New(stage(), s), s
}

// outcomes words each row as id=error or id=status.
func outcomes(rows []wire.Checked) string {
	var words []string
	for _, r := range rows {
		words = append(words, fmt.Sprintf("%s=%s%s/%d", r.ID, r.Status, r.Error, len(r.Parts)))
	}
	return strings.Join(words, " ")
}

func TestReadFollowsEveryPageAndNeverShowsAHiddenFigureAsHealthy(t *testing.T) {
	const visible = `"supportsBacklogReporting": true, "actions": ["READ", "WRITE"], "status": "BEHIND"`
	client, _ := scripted(map[string][]string{
		"GET /v1/processors":                             {`200 {"processors": [{"id": "a", ` + visible + `}], "sources": [{"name": "s"}], "nextPageToken": "a&b"}`},
		"GET /v1/processors?pageToken=a%26b":             {`200 {"processors": [{"id": "b", "supportsBacklogReporting": true, "actions": ["READ"]}], "sources": [{"name": "s"}], "intervalSeconds": 60}`},
		"GET /v1/connectors":                             {`200 {"connectors": [{"id": "c"}], "intervalSeconds": 60}`},
		"GET /v1/processors/a/backlog/parts":             {`200 {"parts": [{"id": "0"}], "nextPageToken": "1"}`},
		"GET /v1/processors/a/backlog/parts?pageToken=1": {`200 {"parts": [{"id": "1"}]}`},
	})
	check, err := client.Read(t.Context(), Query{Parts: true})
	got := fmt.Sprint(outcomes(check.Processors), "; ", outcomes(check.Connectors), "; ", len(check.Sources), err)
	if want := "a=BEHIND/2 b=UNKNOWNits figures need the WRITE permission/0; c=/0; 1 <nil>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReadFindsAnIDOfEitherKindAndKeepsEachFailureApart(t *testing.T) {
	client, _ := scripted(map[string][]string{
		"GET /v1/connectors/c/backlog": {`200 {"id": "c", "status": "CAUGHT_UP"}`},
		"GET /v1/processors/p/backlog": {`502 {"code": "BACKLOG_REPORTING_FAILED", "detail": ":refused", "lastKnown": {"measuredAt": "then"}}`},
	})
	check, err := client.Read(t.Context(), Query{IDs: []string{"p", "c", "typo", "p"}})
	got := fmt.Sprint(outcomes(check.Processors), "; ", outcomes(check.Connectors), "; ", err)
	if want := "p=UNKNOWN:refused/0 typo=UNKNOWNno such id/0; c=CAUGHT_UP/0; <nil>"; got != want || check.Processors[0].LastKnown == nil {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFreshMeasurementIsPolledThenDeleted(t *testing.T) {
	const request = "/v1/processors/p/backlog-requests"
	for final, want := range map[string]string{
		`"summary": {"id": "p", "status": "BEHIND"}`: "p=BEHIND/0",
		`"failureReason": ":down"`:                   "p=UNKNOWN:down/0",
	} {
		synctest.Test(t, func(t *testing.T) {
			pending := `200 {"request": {"requestId": "r", "uri": "https://elsewhere.example/"}}`
			client, s := scripted(map[string][]string{
				"POST " + request:       {`429 {"code": "TOO_MANY_REQUESTS"}`, pending},
				"GET " + request + "/r": {pending, `200 {"request": {"complete": true, ` + final + `}}`},
			})
			check, err := client.Read(t.Context(), Query{IDs: []string{"p"}, Fresh: true})
			calls := []string{"POST " + request, "POST " + request, "GET " + request + "/r", "GET " + request + "/r"}
			if strings.Contains(final, "failureReason") {
				calls = append(calls, "GET /v1/processors/p/backlog") // for its findings
			}
			calls = append(calls, "DELETE "+request+"/r")
			if got := outcomes(check.Processors); err != nil || got != want || !slices.Equal(s.calls, calls) {
				t.Errorf("got %q and %v after %q", got, err, s.calls)
			}
		})
	}
}

func TestWhatIsNotTheAPIIsAnError(t *testing.T) {
	for answer, want := range map[string]string{
		`200 <html>`: "does not answer as the backlog API does",
		`200 {}`:     "does not answer as the backlog API does",
		`302 `:       "HTTP 302",
		`403 {"message": "Missing Authentication Token"}`:                           "ends with the API's stage",
		`403 {"message": "Signature does not match.\nx-amz-security-token:hidden"}`: "Signature does not match. (",
	} {
		client, s := scripted(map[string][]string{"GET /v1/processors": {answer}, "PUT /v1/processors/p/nodes/n": {answer}})
		_, readErr := client.Read(t.Context(), Query{})
		for _, err := range []error{readErr, client.Push(t.Context(), Node{Component: "p", Name: "n"}, []byte("{}"))} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") || len(s.calls) != 2 {
				t.Errorf("%s gave %v after %q", answer, err, s.calls)
			}
		}
	}
}

func TestPeekPassesEachOption(t *testing.T) {
	client, _ := scripted(map[string][]string{
		"GET /v1/processors/p/peek?count=3&showServerMarker=true&showTxnAborted=false&showTxnUncommitted=true": {`200 {"messages": [{}]}`},
	})
	got, err := client.Peek(t.Context(), "p", backlog.PeekOptions{Count: 3, ShowServerMarker: true, ShowTxnUncommitted: true})
	if err != nil || len(got.Messages) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestASignatureCoversTheBodyAndNamesAPIGateway(t *testing.T) {
	at, keys := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), credentials.NewStaticCredentialsProvider("id", "secret", "session")
	s := &script{answers: map[string][]string{"PUT /v1/processors/a~2Fb/nodes/n": {`200 {"receivedAt": "now"}`}}}
	client := New(stage(), SigV4(s, keys, "eu-west-1", func() time.Time { return at }))
	if err := client.Push(t.Context(), Node{Component: "a~2Fb", Name: "n"}, []byte("{}")); err != nil {
		t.Fatal(err)
	}
	const hashOfBody = "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
	want := httptest.NewRequest(http.MethodPut, "https://api.example/v1/processors/a~2Fb/nodes/n", strings.NewReader("{}"))
	want.Header.Set("Content-Type", "application/json")
	if err := v4.NewSigner().SignHTTP(t.Context(), keys.Value, want, hashOfBody, "execute-api", "eu-west-1", at); err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(s.last.Body)
	if got := s.last.Header.Get("Authorization"); got != want.Header.Get("Authorization") || string(body) != "{}" {
		t.Errorf("sent %q with %s", body, got)
	}
}

func TestNothingIsSentWithoutCredentials(t *testing.T) {
	s, expired := &script{}, errors.New("expired")
	none := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, expired })
	if err := New(stage(), SigV4(s, none, "eu-west-1", time.Now)).Unmute(t.Context(), "p"); !errors.Is(err, expired) || s.calls != nil {
		t.Errorf("got %v after %q", err, s.calls)
	}
}

func TestAnAPIGatewayURLGivesItsRegion(t *testing.T) {
	for address, want := range map[string]string{
		"https://a1.execute-api.eu-west-1.amazonaws.com/v1/":    "eu-west-1",
		"https://a1.execute-api.cn-north-1.amazonaws.com.cn/v1": "cn-north-1",
		"http://a1.execute-api.localhost.localstack.cloud/v1":   "",
		"https://backlog.example.com/v1":                        "",
	} {
		if u, err := ParseURL(address); err != nil || RegionOf(u) != want || u.Path != "/v1" {
			t.Errorf("%s gave %v, %v", address, u, err)
		}
	}
}

func TestTheProxyLendsCredentialsOnlyToItsOwnPage(t *testing.T) {
	for name, c := range map[string]struct {
		url, origin, token string
		want               int
	}{
		"the page":         {"http://127.0.0.1:7/processors?limit=1", "http://127.0.0.1:7", "local", 200},
		"by name":          {"http://localhost:7/processors?limit=1", "", "local", 200},
		"no token":         {"http://127.0.0.1:7/processors?limit=1", "", "", 401},
		"wrong token":      {"http://127.0.0.1:7/processors?limit=1", "", "locak", 401},
		"rebound name":     {"http://localhost.example:7/processors?limit=1", "", "local", 403},
		"another port":     {"http://127.0.0.1:7/processors?limit=1", "http://127.0.0.1:8", "local", 403},
		"opaque origin":    {"http://127.0.0.1:7/processors?limit=1", "null", "local", 403},
		"out of the stage": {"http://127.0.0.1:7/%2e%2e/other", "", "local", 400},
	} {
		s := &script{answers: map[string][]string{"GET /v1/processors?limit=1": {"200 {}"}}}
		r, w := httptest.NewRequest(http.MethodGet, c.url, nil), httptest.NewRecorder()
		r.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Origin": {c.origin}, "Cookie": {"a=b"}}
		SameMachine(Proxy(stage(), Bearer(s, "upstream"), "local")).ServeHTTP(w, r)
		switch {
		case w.Code != c.want || !json.Valid(w.Body.Bytes()):
			t.Errorf("%s: got %d %s", name, w.Code, w.Body)
		case c.want != 200 && s.calls != nil:
			t.Errorf("%s: reached the API", name)
		case c.want == 200 && (s.last.URL.Host != "api.example" || s.last.Header.Get("Authorization") != "Bearer upstream" || s.last.Header.Get("Cookie") != ""):
			t.Errorf("%s: sent %s %v", name, s.last.URL, s.last.Header)
		}
	}
}
