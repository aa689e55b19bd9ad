package config_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"sourcebacklog/internal/config"
	"sourcebacklog/internal/source/catalog"
)

// published returns a file of the repository, with the line endings that it was committed with.
func published(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// schemaCheck returns a function that checks YAML against the schema, as an editor would.
func schemaCheck(t *testing.T) func(text string) error {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := catalog.Schema()
	must(err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	must(err)
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	must(err)
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		asJSON, err := json.Marshal(value)
		must(err)
		value, err = jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		must(err)
		return schema.Validate(value)
	}
}

func TestTheCommittedSchemaIsCurrent(t *testing.T) {
	if schema, err := catalog.Schema(); err != nil || string(schema) != published(t, "backlog.schema.json") {
		t.Errorf("run: go generate ./internal/source/catalog (error: %v)", err)
	}
}

func TestTheSchemaCatchesSlipsAndAllowsWhatTheReaderDoes(t *testing.T) {
	check := schemaCheck(t)
	for text, valid := range map[string]bool{
		"sources: {a: {type: Kafka, brokers: 'a, b', tls: true, readBudget: 16 MB, discover: {alarm: {age: 5 min, for: 0}}}}": true,
		"x-a: 1\nprocessors:\n":                                     true,
		"intervall: 1m":                                             false,
		"interval: 60":                                              false,
		"sources: {a: {type: kafak}}":                               false,
		"sources: {a: {type: pulsar}}":                              false,
		"sources: {a: {type: kafka, brokers: h, bucket: b}}":        false,
		"sources: {a: {type: kafka, brokers: h, discover: {x: y}}}": false,
		"sources: {a: {type: s3, bucket: abc, discover: true}}":     false,
		"processors: [{id: p, isolation: sometimes}]":               false,
		"processors: [{name: p}]":                                   false,
		"webhook: {url: 'https://example.com'}":                     false,
	} {
		_, parseErr := catalog.Parse("f", []byte(text))
		if err := check(text); (err == nil) != valid || (parseErr == nil) != valid {
			t.Errorf("%s\nthe schema says %v, and the reader %v", text, err, parseErr)
		}
	}
}

func TestEveryPublishedConfigLoadsFitsTheSchemaAndGivesNoWarning(t *testing.T) {
	check := schemaCheck(t)
	try := func(name, text string) {
		cfg, err := catalog.Parse(name, []byte(text))
		if err != nil {
			t.Error(err)
			return
		}
		if err := check(text); err != nil {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
		if mistakes := cfg.Lint(); mistakes.DeadAlarms != nil || mistakes.Warnings != nil {
			t.Errorf("%s: validate would say %q of:\n%s", name, mistakes, strings.TrimSpace(text))
		}
	}
	example := published(t, "backlog.example.yaml")
	try("backlog.example.yaml", example)
	_, settings, _ := strings.Cut(example, "\n")
	try("backlog.example.yaml with all turned on", "\n"+regexp.MustCompile(`(?m)^( *)# `).ReplaceAllString(settings, "$1"))

	fenced, blocks := regexp.MustCompile("(?ms)^ *```yaml\n(.*?)^ *```"), 0
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		names, _ := fs.Glob(os.DirFS("../.."), pattern)
		for _, name := range names {
			page := published(t, name)
			for _, at := range fenced.FindAllStringSubmatchIndex(page, -1) {
				// Blank lines stand in for the text above, so that an error gives the page's own line.
				try(name, strings.Repeat("\n", strings.Count(page[:at[2]], "\n"))+page[at[2]:at[3]])
				blocks++
			}
		}
	}
	if blocks == 0 {
		t.Error("found no yaml block in the docs")
	}
}

func TestTheReferenceNamesEverySharedKeyAndSourceType(t *testing.T) {
	page := published(t, "docs/config.md")
	var names []string
	for _, block := range []any{config.Config{}, config.Webhook{}, config.Rule{}, config.Match{}, config.Receiver{}, config.Source{}, config.Processor{}, config.Connector{}, config.Queue{}, config.Alarm{}, config.Access{}, config.Token{}, config.Policy{}, config.TLS{}, config.OAuth{}, config.AWS{}} {
		names = append(names, config.KeysOf(block)...)
	}
	for name := range catalog.Types() {
		names = append(names, name)
	}
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/config.md does not mention `%s`", name)
		}
	}
}
