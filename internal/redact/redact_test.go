package redact_test

import (
	"testing"

	"sourcebacklog/internal/redact"
)

func TestWhatLooksLikeASecretIsHidden(t *testing.T) {
	for typed, want := range map[string]string{
		"https://hooks.example.com/T0/B0/hunter2":  "https://…",
		"htps://me:hunter2@example.com":            "htps://…",
		"me:hunter2@example.com":                   "…",
		"plain password=hunter2":                   "plain password=…",
		"Bearer hunter2":                           "Bearer …",
		"-----BEGIN PRIVATE KEY-----\nabc":         "-----BEGIN…",
		"0123456789abcdef0123456789abcdef":         "…",
		"ABCDEFGHIJKLMNOPQRSTUVWXYZ":               "…",
		"wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY": "…",
	} {
		if got := redact.Value(typed); got != want {
			t.Errorf("%q is shown as %q, want %q", typed, got, want)
		}
	}
}

func TestAnOrdinaryMistakeIsShown(t *testing.T) {
	for _, typed := range []string{
		"5 minuts", "broker:90x2", "OrdersProcessorFunctionV2", "KAFKA_MONITORING_PASSWORD", "https://",
		"123e4567-e89b-12d3-a456-426614174000", "arn:aws:iam::123456789012:user/reader",
	} {
		if got := redact.Value(typed); got != typed {
			t.Errorf("%q is shown as %q", typed, got)
		}
	}
}

func TestOnlyAMessagesQuotationsChange(t *testing.T) {
	got := redact.Quoted(`"https://a/\"b" is not a queue, such as https://sqs/jobs: ` + "`token=(b`")
	if want := `"https://…" is not a queue, such as https://sqs/jobs: ` + "`token=…`"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
