package config_test

import (
	"fmt"
	"strings"
	"testing"

	"sourcebacklog/test/support/configtest"
)

func TestAPatternThatWouldCompileLargeIsRefusedInAConfig(t *testing.T) {
	file := kafkaMain + "rules:\n  - match: {name: '(" + strings.Repeat("a", 980) + "){1000}'}\n    stallAfter: 1m\n"
	configtest.WantRefusals(t, map[string]string{file: "is too large a pattern"})
}

// labelsNamed gives a labels key with the names l<from> up to l<to>.
func labelsNamed(from, to int) string {
	var pairs []string
	for i := from; i <= to; i++ {
		pairs = append(pairs, fmt.Sprintf("l%d: v", i))
	}
	return "labels: {" + strings.Join(pairs, ", ") + "}"
}

func TestLabelsAreBoundedAfterRulesMerge(t *testing.T) {
	rules := "rules:\n  - {" + labelsNamed(1, 20) + "}\n  - {" + labelsNamed(11, 31) + "}\n"
	cfg := configtest.Parse(t, rules+"processors: [{id: a, "+labelsNamed(30, 32)+"}]")
	if got := len(cfg.Processor("a").Labels); got != 32 {
		t.Errorf("the processor has %d labels, want 32", got)
	}

	const tooMany = ".labels: these and the rules' labels have 33 names in all, more than the limit of 32"
	two := labelsNamed(32, 33)
	configtest.WantRefusals(t, map[string]string{
		rules + "  - {" + two + "}":                                                "f.yaml:4: rules[2]" + tooMany,
		rules + "processors: [{id: a, " + two + "}]":                               "processors[0]" + tooMany,
		rules + "connectors: [{id: a, " + two + "}]":                               "connectors[0]" + tooMany,
		rules + "sources: {s: {type: kafka, brokers: h, discover: {" + two + "}}}": "sources.s.discover" + tooMany,
	})
}
