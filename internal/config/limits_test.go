package config_test

import (
	"strings"
	"testing"

	"sourcebacklog/test/support/configtest"
)

func TestAPatternThatWouldCompileLargeIsRefusedInAConfig(t *testing.T) {
	file := kafkaMain + "rules:\n  - match: {name: '(" + strings.Repeat("a", 980) + "){1000}'}\n    stallAfter: 1m\n"
	configtest.WantRefusals(t, map[string]string{file: "is too large a pattern"})
}
