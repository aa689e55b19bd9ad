package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sourcebacklog/internal/redact"
	"sourcebacklog/internal/yamlconf"
)

// The YAML reader's types, as settings and their callers name them.
type (
	// Size is a number of bytes.
	Size = yamlconf.Size
	// Pattern is a regular expression that must match a whole name.
	Pattern = yamlconf.Pattern
	// Complain records a problem with one of a block's keys.
	Complain = yamlconf.Complain
	// Invalid is the error for a configuration that has problems.
	Invalid = yamlconf.Invalid
)

// NewPattern compiles text.
func NewPattern(text string) (Pattern, error) { return yamlconf.NewPattern(text) }

// ParseDuration reads a duration as the config writes it.
func ParseDuration(text string) (time.Duration, error) { return yamlconf.ParseDuration(text) }

// Secret is a reference to a value, never the value: env:NAME, file:PATH, ssm:NAME or
// secretsmanager:ID, the last with an optional #KEY into a JSON secret. Empty is not set.
type Secret string

// Split returns the reference's scheme, and what follows the colon.
func (s Secret) Split() (scheme, name string) {
	scheme, name, _ = strings.Cut(string(s), ":")
	return scheme, name
}

// What the name in a reference looks like, where it is not the secret itself.
var referenceNames = map[string]*regexp.Regexp{
	"env":            regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`),
	"file":           regexp.MustCompile(`^([A-Za-z]:)?[^:=\n]*$`),
	"ssm":            regexp.MustCompile(`^[\w./:*-]+$`),
	"secretsmanager": regexp.MustCompile(`^[\w/+=.@!:*-]+(#.*)?$`),
}

// String gives the reference for a message. It hides a name that may be the secret itself, as from env:$PASSWORD in a shell.
func (s Secret) String() string {
	scheme, name := s.Split()
	usual, isReference := referenceNames[scheme]
	if !isReference {
		return redact.Key(string(s))
	}
	// These often hold generated names, which look random.
	isLocation := strings.HasPrefix(name, "arn:") || filepath.IsAbs(name)
	if usual.MatchString(name) && (isLocation || redact.Value(name) == name) {
		return string(s)
	}
	return scheme + ":" + redact.Mark
}

// ParseSecret reads a reference to a secret. Its error never repeats the text, which may be the secret itself.
func ParseSecret(text string) (Secret, error) {
	scheme, name := Secret(strings.TrimSpace(text)).Split()
	scheme, name = strings.ToLower(scheme), strings.TrimSpace(name)
	if name == "" || referenceNames[scheme] == nil {
		return "", errors.New("must be a reference, never the value itself: env:NAME, file:PATH, ssm:NAME or secretsmanager:ID")
	}
	return Secret(scheme + ":" + name), nil
}

// Percent is a share, held in thousandths and written as 80%.
type Percent int64

func parsePercent(text string) (Percent, error) {
	number, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := n >= 0.1 && n <= 99.9; !marked || err != nil || !inRange {
		return 0, fmt.Errorf("%s is not a percentage from 0.1%% to 99.9%%, such as 80%%", yamlconf.Quote(text))
	}
	return Percent(math.Round(n * 10)), nil
}

// File is a reference to a file's contents. Unlike a Secret, it may be written as a plain path.
type File Secret

// ParseFile reads a path or a reference. Its error never repeats the text, which may be the contents.
func ParseFile(text string) (File, error) {
	if ref, err := ParseSecret(text); err == nil {
		return File(ref), nil
	}
	if text = strings.TrimSpace(text); text == "" || strings.ContainsAny(text, "=\n") {
		return "", errors.New("must be a path or a reference, never the contents: PATH, env:NAME, ssm:NAME or secretsmanager:ID")
	}
	return File("file:" + text), nil
}
