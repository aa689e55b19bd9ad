// Package redact keeps a secret that was typed in the wrong place out of the error about it.
// Nothing marks such text as a secret, so it goes by shape, and errs towards hiding.
package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Mark stands for what is hidden.
const Mark = "…"

var (
	// secretFollows matches what comes just before a secret: a URL's scheme, a key such as password=, or the head of a PEM block.
	// token:NAME is a principal, and so is left alone.
	secretFollows = regexp.MustCompile(`(?i)://|(pass(word|wd)?|secret|key|authorization)\s*[:=]|token(\s*=|:\s)|\b(bearer|basic)\s|-----BEGIN`)
	userInfo      = regexp.MustCompile(`:[^/]\S*@`)
	longWord      = regexp.MustCompile(`[A-Za-z0-9+]{16,}`)
	longBase64    = regexp.MustCompile(`[A-Za-z0-9+/]{20,}`)
	digits        = regexp.MustCompile(`[0-9]+`)
	capital       = regexp.MustCompile(`[A-Z]`)
	// quoted matches what %q writes, and what a library puts in backquotes.
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|` + "`[^`]*`")
)

// Value returns something that a user typed, without the part that looks like a secret.
func Value(text string) string {
	shown := text
	if at := secretFollows.FindStringIndex(text); at != nil && at[1] < len(text) {
		shown = text[:at[1]] + Mark
	}
	if userInfo.MatchString(shown) || holdsRandomWord(shown) {
		return Mark
	}
	return shown
}

// Quoted applies Value to each quotation in a message.
func Quoted(message string) string {
	return quoted.ReplaceAllStringFunc(message, func(quotation string) string {
		quote := quotation[:1]
		return quote + Value(quotation[1:len(quotation)-1]) + quote
	})
}

// Key returns a key that a user typed, without any value that is run into it, as in password:hunter2.
func Key(text string) string {
	if cut := strings.IndexAny(text, ":= "); cut >= 0 {
		text = text[:cut] + Mark
	}
	return Value(text)
}

// holdsRandomWord tells hex, base32 and base64 from a long name, which has few capitals and at most one number.
func holdsRandomWord(text string) bool {
	hasManyNumbers := func(word string) bool { return len(digits.FindAllString(word, 2)) == 2 }
	hasManyCapitals := func(word string) bool { return len(capital.FindAllString(word, -1)) >= len(word)/3 }
	return slices.ContainsFunc(longWord.FindAllString(text, -1), hasManyNumbers) ||
		slices.ContainsFunc(longBase64.FindAllString(text, -1), hasManyCapitals)
}
