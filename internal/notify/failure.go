package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/service/sns/types"
)

// A failure is logged, stored and sent to other receivers. A reply can echo a secret in any part and any encoding, and
// net/http quotes replies and hosts in its errors, so no filter could make that text safe. Here it only selects among fixed phrases.

// ErrRefused is wrapped by the error of a send when the receiver rejected that one message for its content.
// The receiver is up and has not rejected the credentials, so other messages may get through.
var ErrRefused = errors.New("the receiver refused the message")

// refused marks an error as ErrRefused, and leaves its text alone.
type refused struct{ error }

func (r refused) Unwrap() []error { return []error{ErrRefused, r.error} }

// contentStatuses are those by which a receiver blames the message.
var contentStatuses = []int{
	http.StatusBadRequest,
	http.StatusConflict,
	http.StatusRequestEntityTooLarge,
	http.StatusUnsupportedMediaType,
	http.StatusUnprocessableEntity,
}

// reason is a cause that a service gives in a reply's body.
type reason struct {
	// marker is looked for in the body, in lower case.
	marker string
	text   string
	// failsAll is set where every message would fail alike, whatever the status says: PagerDuty answers a wrong key with 400.
	failsAll bool
}

var knownReasons = []reason{
	{marker: "routing key", text: "the routing key is not valid", failsAll: true},
	{marker: "routing_key", text: "the routing key is not valid", failsAll: true},
	{marker: "invalid_token", text: "the token is not valid (invalid_token)", failsAll: true},
	{marker: "no_service", text: "the webhook was disabled or removed (no_service)", failsAll: true},
	{marker: "no_active_hooks", text: "the webhook was disabled (no_active_hooks)", failsAll: true},
	{marker: "no_team", text: "the workspace is not known (no_team)", failsAll: true},
	{marker: "team_disabled", text: "the workspace is disabled (team_disabled)", failsAll: true},
	{marker: "channel_not_found", text: "the channel does not exist (channel_not_found)", failsAll: true},
	{marker: "channel_is_archived", text: "the channel is archived (channel_is_archived)", failsAll: true},
	{marker: "action_prohibited", text: "an admin forbids posting there (action_prohibited)", failsAll: true},
	{marker: "posting_to_general_channel_denied", text: "the webhook's creator may not post to that channel", failsAll: true},
	{marker: "invalid_payload", text: "it could not read the message (invalid_payload)"},
	{marker: "invalid_blocks", text: "the message's blocks are not valid (invalid_blocks)"},
	{marker: "no_text", text: "the message has no text (no_text)"},
	{marker: "invalid event", text: "the event is not valid"},
	{marker: "invalid label", text: "a label is not valid"},
}

// replyFailure describes a reply other than 2xx. The status is named from its code, since the server chooses the phrase that it sends.
func replyFailure(status int, body string) error {
	text := strings.TrimSpace(fmt.Sprintf("it answered %d %s", status, http.StatusText(status)))
	why, known := reasonIn(body)
	if known {
		text += ": " + why.text
	}
	if slices.Contains(contentStatuses, status) && !why.failsAll {
		return refused{errors.New(text)}
	}
	return errors.New(text)
}

func reasonIn(body string) (reason, bool) {
	body = strings.ToLower(body)
	for _, r := range knownReasons {
		if strings.Contains(body, r.marker) {
			return r, true
		}
	}
	return reason{}, false
}

// transportFailure describes a request that got no reply that could be read. It does not wrap err.
func transportFailure(err error) error {
	netErr, _ := errors.AsType[net.Error](err)
	op, _ := errors.AsType[*net.OpError](err)
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.As(err, new(*net.DNSError)):
		return errors.New("DNS could not resolve its host, or the proxy's")
	case errors.Is(err, context.DeadlineExceeded), netErr != nil && netErr.Timeout():
		return fmt.Errorf("no answer in time: %w", context.DeadlineExceeded)
	case fromSystem:
		return errno
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return errors.New("its TLS certificate is signed by an unknown authority")
	case errors.As(err, new(x509.HostnameError)):
		return errors.New("its TLS certificate is for another name")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("its TLS certificate is not valid; check its dates, and this host's clock")
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return errors.New("it does not speak TLS on that port")
	case op != nil && op.Op == "remote error": // how crypto/tls reports the peer's alert
		return errors.New("it refused the TLS handshake")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it closed the connection without answering")
	}
	return errors.New("no valid HTTP reply came; check the URL's scheme and port, the headers, and any proxy")
}

// publishFailure marks SNS's rejection of a message. Its text is kept: a topic's ARN is no secret, and AWS's keys are never sent.
func publishFailure(err error) error {
	invalid := errors.As(err, new(*types.InvalidParameterException)) || errors.As(err, new(*types.InvalidParameterValueException))
	if invalid && !strings.Contains(err.Error(), "TopicArn") { // a wrong ARN fails every message
		return refused{err}
	}
	return err
}
