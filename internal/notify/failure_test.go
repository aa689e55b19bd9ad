package notify

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"
)

// literalSecrets takes a reference for its value.
type literalSecrets struct{}

func (literalSecrets) Resolve(_ context.Context, ref config.Secret) (string, error) {
	return string(ref), nil
}

func secretEndpoint(base string) endpoint {
	return endpoint{
		secrets: literalSecrets{},
		url:     config.Secret(base + "/services/T0SECRET/B0SECRET?sig=SECRET%2Fquery"),
		headers: map[string]config.Secret{"Authorization": "Bearer SECRETtoken"},
	}
}

// postTo posts to a server that sends reply byte for byte.
func postTo(t *testing.T, reply string) error {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, reply)
	}))
	defer server.Close()
	return secretEndpoint(server.URL).post(t.Context(), "message")
}

func reply(status int, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body)
}

func TestNoTextOfAReplyIsInTheError(t *testing.T) {
	const notFound = "it answered 404 Not Found"
	const notHTTP = "posting: no valid HTTP reply came; check the URL's scheme and port, the headers, and any proxy"
	for name, c := range map[string]struct{ reply, want string }{
		"a segment":         {reply(404, "no hook B0SECRET"), notFound},
		"part of a header":  {reply(404, "no token SECRETto..."), notFound},
		"a decoded query":   {reply(404, "bad signature SECRET/query"), notFound},
		"base64":            {reply(404, base64.StdEncoding.EncodeToString([]byte("T0SECRET"))), notFound},
		"beside a reason":   {reply(404, "no_service T0SECRET"), notFound + ": the webhook was disabled or removed (no_service)"},
		"the status phrase": {"HTTP/1.1 404 T0SECRET\r\n\r\n", notFound},
		"an unknown status": {"HTTP/1.1 599 T0SECRET\r\n\r\n", "it answered 599"},
		"a redirect":        {"HTTP/1.1 302 Found\r\nLocation: /T0SECRET\r\n\r\n", "it answered 302 Found"},
		"a broken redirect": {"HTTP/1.1 302 Found\r\nLocation: /%zzT0SECRET\r\n\r\n", notHTTP},
		"a broken header":   {"HTTP/1.1 404 Not Found\r\nT0SECRET\r\n\r\n", notHTTP},
		"an echo server":    {"POST /services/T0SECRET HTTP/1.1\r\n\r\n", notHTTP},
		"no reply":          {"", "posting: it closed the connection without answering"},
	} {
		if got := fmt.Sprint(postTo(t, c.reply)); got != c.want {
			t.Errorf("%s: the error is %q, want %q", name, got, c.want)
		}
	}
}

func TestNoConnectionIsLeftIdleForTheRestOfAReplyToBeLoggedFrom(t *testing.T) {
	closes := make(chan bool, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { closes <- r.Close }))
	defer server.Close()
	if err := secretEndpoint(server.URL).post(t.Context(), "message"); err != nil {
		t.Fatal(err)
	}
	if !<-closes {
		t.Error("the request asked to keep the connection")
	}
}

func TestAFailureToConnectNamesItsLayerAndNotTheHost(t *testing.T) {
	selfSigned := httptest.NewUnstartedServer(http.NotFoundHandler())
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	failingWith := func(err error) endpoint {
		e := secretEndpoint("http://127.0.0.1:1")
		e.transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, err }}
		return e
	}
	for want, e := range map[string]endpoint{
		"its TLS certificate is signed by an unknown authority": secretEndpoint(selfSigned.URL),
		"it does not speak TLS on that port":                    secretEndpoint(strings.Replace(plain.URL, "http", "https", 1)),
		"DNS could not resolve its host, or the proxy's":        failingWith(&net.DNSError{Name: "SECRET.example", Err: "no such host"}),
		"no answer in time: context deadline exceeded":          failingWith(context.DeadlineExceeded),
	} {
		if got := fmt.Sprint(e.post(t.Context(), "message")); got != "posting: "+want {
			t.Errorf("the error is %q, want %q", got, want)
		}
	}
}

func TestOnlyARejectionOfTheContentIsErrRefused(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   bool
	}{
		{400, "invalid_blocks", true}, {400, "", true}, {409, "", true}, {413, "", true}, {415, "", true}, {422, "", true},
		{302, "", false}, {401, "", false}, {403, "", false}, {404, "", false}, {429, "", false}, {500, "invalid_payload", false},
		{400, "Invalid routing key", false},
		{400, `{"status":"invalid event","errors":["Length of 'routing_key' is incorrect"]}`, false},
		{400, "invalid_token", false},
	} {
		err := postTo(t, reply(c.status, c.body))
		if err == nil || errors.Is(err, ErrRefused) != c.want {
			t.Errorf("%d %q gave the error %v; want one for which ErrRefused is %t", c.status, c.body, err, c.want)
		}
	}
}

type failingSNS struct{ err error }

func (f failingSNS) Publish(context.Context, *sns.PublishInput, ...func(*sns.Options)) (*sns.PublishOutput, error) {
	return nil, fmt.Errorf("operation error SNS: Publish, %w", f.err)
}

func TestOnlyAnInvalidMessageIsErrRefusedFromSNS(t *testing.T) {
	for cause, want := range map[error]bool{
		&types.InvalidParameterException{Message: new("Invalid parameter: Subject")}:  true,
		&types.InvalidParameterValueException{Message: new("Message too long")}:       true,
		&types.InvalidParameterException{Message: new("Invalid parameter: TopicArn")}: false,
		&types.AuthorizationErrorException{}:                                          false,
	} {
		err := Topic{Client: failingSNS{cause}}.Notify(t.Context(), alert.Message{})
		if !errors.Is(err, cause) {
			t.Errorf("%v was lost from %v", cause, err)
		}
		if got := errors.Is(err, ErrRefused); got != want {
			t.Errorf("%v: ErrRefused is %t, want %t", cause, got, want)
		}
	}
}
