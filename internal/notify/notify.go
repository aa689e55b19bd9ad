// Package notify delivers messages, with a file for each kind of receiver.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
	"sourcebacklog/internal/notify/kinds"
)

const (
	// maxFailures ends a batch, so that a receiver that is down is not asked for each message. A refusal does not count.
	maxFailures = 3
	// maxAtOnce is how many messages go in one request to a receiver that takes many.
	maxAtOnce = 500
)

// Notifier delivers a message. After an error, the next sweep tries it again.
type Notifier interface {
	Notify(ctx context.Context, m alert.Message) error
}

// bulkNotifier takes many messages in one request.
type bulkNotifier interface {
	notifyAll(ctx context.Context, messages []alert.Message) error
}

// Secrets resolves references. They are resolved for each message, so that a rotated one is seen.
type Secrets interface {
	Resolve(ctx context.Context, ref config.Secret) (string, error)
}

// Env is what receivers need.
type Env struct {
	Secrets Secrets
	// Stack is the name of the stack on AWS, and is otherwise empty.
	Stack string
	// Transport, if set, replaces the default for HTTP receivers.
	Transport http.RoundTripper
}

// Open returns the notifier for a receiver. It reaches nothing until a message is sent.
func (env Env) Open(r *config.Receiver) Notifier {
	to := endpoint{secrets: env.Secrets, transport: env.Transport, url: r.URL, headers: r.Headers}
	switch r.Type {
	case kinds.Slack:
		return slack{to}
	case kinds.PagerDuty:
		return pagerDuty{to, r.RoutingKey}
	case kinds.Alertmanager:
		return alertmanager{to}
	case kinds.SNS:
		return Topic{Client: &regionalSNS{region: r.Region()}, ARN: r.TopicARN, Stack: env.Stack}
	}
	return webhook{to}
}

// Address identifies where a receiver's messages go, whatever its references are called. It is secret.
func (env Env) Address(ctx context.Context, r *config.Receiver) (string, error) {
	to, resolved := endpoint{secrets: env.Secrets}, r.Destination()
	var failure error
	resolve := func(ref config.Secret) config.Secret {
		if ref == "" {
			return ""
		}
		value, err := to.resolve(ctx, ref)
		failure = errors.Join(failure, err)
		return config.Secret(value)
	}
	resolved.URL, resolved.RoutingKey, resolved.Headers = resolve(r.URL), resolve(r.RoutingKey), map[string]config.Secret{}
	for name, ref := range r.Headers {
		resolved.Headers[name] = resolve(ref)
	}
	return resolved.Key(), failure
}

// rateLimited is a receiver's request for a pause.
type rateLimited struct{ wait time.Duration }

func (r rateLimited) Error() string {
	return fmt.Sprintf("it answered 429 Too Many Requests, and is left alone for %s", r.wait)
}

// Send delivers messages in order, for as long as alert.SendTimeout. It waits out a rate limit that ends within that.
func Send(ctx context.Context, to Notifier, messages []alert.Message, now func() time.Time) (o alert.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, alert.SendTimeout)
	defer cancel()
	size, send := 1, func(some []alert.Message) error { return to.Notify(ctx, some[0]) }
	if bulk, ok := to.(bulkNotifier); ok {
		size, send = maxAtOnce, func(some []alert.Message) error { return bulk.notifyAll(ctx, some) }
	}
	var undelivered []alert.Message
	for some := range slices.Chunk(messages, size) {
		if slices.ContainsFunc(undelivered, func(m alert.Message) bool { return some[0].Follows(&m) }) {
			undelivered = append(undelivered, some...)
			continue
		}
		err := retryWhileLimited(ctx, func() error { return send(some) })
		if err == nil {
			o.Delivered = append(o.Delivered, some...)
			continue
		}
		o.Failed, o.Err = append(o.Failed, some...), cmp.Or(o.Err, err)
		o.Failures++
		if errors.Is(err, ErrRefused) { // it may never be taken, so nothing waits for it
			o.Refusals++
			continue
		}
		limited, isLimited := errors.AsType[rateLimited](err)
		if isLimited {
			o.NotBefore = now().Add(limited.wait)
		}
		if isLimited || size > 1 || o.Failures-o.Refusals == maxFailures || ctx.Err() != nil {
			break
		}
		undelivered = append(undelivered, some...)
	}
	return o
}

// retryWhileLimited leaves the last attempt its whole timeout. One that is cut short may yet be delivered, and so be repeated.
func retryWhileLimited(ctx context.Context, send func() error) error {
	for {
		err := send()
		limited, ok := errors.AsType[rateLimited](err)
		if deadline, _ := ctx.Deadline(); !ok || time.Until(deadline) < limited.wait+requestTimeout {
			return err
		}
		select {
		case <-time.After(limited.wait):
		case <-ctx.Done():
			return err
		}
	}
}
