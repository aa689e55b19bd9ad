package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"sourcebacklog/internal/alert"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sns"
)

// SNS's limits. That on a message leaves a margin below 256 KiB.
const (
	maxSubject = 99
	maxMessage = 250 << 10
)

// brief is what a message that is too long keeps of its text and its cause.
const brief = 4 << 10

// Client is the part of *sns.Client that a Topic uses.
type Client interface {
	Publish(context.Context, *sns.PublishInput, ...func(*sns.Options)) (*sns.PublishOutput, error)
}

// regionalSNS is a client for a topic's region, made when it is first needed.
type regionalSNS struct {
	region string
	client atomic.Pointer[sns.Client]
}

func (r *regionalSNS) Publish(ctx context.Context, in *sns.PublishInput, opts ...func(*sns.Options)) (*sns.PublishOutput, error) {
	if r.client.Load() == nil {
		cfg, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(r.region))
		if err != nil {
			return nil, fmt.Errorf("loading the AWS settings: %w", err)
		}
		r.client.Store(sns.NewFromConfig(cfg))
	}
	return r.client.Load().Publish(ctx, in, opts...)
}

// Topic is an SNS topic. Several stacks may share one, so each message names its own, if it has one.
type Topic struct {
	Client Client
	ARN    string
	Stack  string
}

// Notify gives people the message's text, and programs its JSON.
func (t Topic) Notify(ctx context.Context, m alert.Message) error {
	subject := alert.Cut("["+cmp.Or(t.Stack, "backlog")+"] "+strings.Map(printable, m.Subject), maxSubject)
	message := t.message(m, subject)
	if len(message) > maxMessage { // else it would be refused at every sweep, and hold up all that come after it
		m.Components, m.Text, m.Cause = nil, alert.Cut(m.Text, brief), alert.Cut(m.Cause, brief)
		message = t.message(m, subject)
	}
	// There are no attributes: SNS does not send them with a message that has a body for each protocol.
	_, err := t.Client.Publish(ctx, &sns.PublishInput{TopicArn: &t.ARN, Subject: &subject, Message: &message, MessageStructure: new("json")})
	return publishFailure(err)
}

// message is SNS's structure of a body for each protocol. It holds only plain values, which cannot fail to encode.
func (t Topic) message(m alert.Message, subject string) string {
	body, _ := json.Marshal(struct {
		Stack string `json:"stack,omitempty"`
		alert.Message
	}{t.Stack, m})
	message, _ := json.Marshal(map[string]string{"default": string(body), "email": m.Text, "sms": subject})
	return string(message)
}

// printable keeps a subject to the ASCII that SNS takes.
func printable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}
