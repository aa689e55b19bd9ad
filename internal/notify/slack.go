package notify

import (
	"context"
	"strings"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/backlog"
)

// maxSlackText is Slack's limit on one text object, in characters.
const maxSlackText = 3000

// slack posts to an incoming webhook. Outside text goes only in plain_text objects, and is escaped too.
type slack struct{ endpoint }

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim keeps Slack from making a mention of @channel.
	Verbatim bool `json:"verbatim,omitempty"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

func (s slack) Notify(ctx context.Context, m alert.Message) error {
	icon := ":red_circle:"
	switch {
	case m.State == alert.Recovered:
		icon = ":large_green_circle:"
	case m.State == alert.Retired:
		icon = ":white_circle:"
	case m.Severity == backlog.Warning:
		icon = ":large_yellow_circle:"
	}
	var blocks []slackBlock
	add := func(kind, text string) {
		if text != "" {
			blocks = append(blocks, slackBlock{"section", slackText{kind, text, kind == "mrkdwn"}})
		}
	}
	subject := escapeSlack(m.Subject, maxSlackText/2)
	add("mrkdwn", icon+" *"+subject+"*")
	add("plain_text", escapeSlack(m.Body, maxSlackText))
	var links []string
	for _, link := range [][2]string{{m.URL, "Open the page"}, {m.Runbook, "Runbook"}} {
		if target := escapeSlack(strings.ReplaceAll(link[0], "|", "%7C"), maxSlackText/2-len("<|Open the page> · ")); target != "" {
			links = append(links, "<"+target+"|"+link[1]+">")
		}
	}
	add("mrkdwn", strings.Join(links, " · "))
	if m.Command != "" {
		add("mrkdwn", "`"+escapeSlack(m.Command, maxSlackText-len("``"))+"`")
	}
	// Beside blocks, the text is what a notification shows.
	return s.post(ctx, map[string]any{"text": escapeSlack(m.Brief(), maxSlackText), "blocks": blocks, "unfurl_links": false})
}

// escapeSlack replaces the three characters that Slack reads as markup, and holds the result to a limit.
func escapeSlack(text string, limit int) string {
	return alert.Cut(strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text), limit)
}
