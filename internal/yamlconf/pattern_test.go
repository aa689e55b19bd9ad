package yamlconf

import (
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestAPatternThatWouldCompileLargeIsRefusedWithoutTheMemory(t *testing.T) {
	for name, text := range map[string]string{
		"a repeated word":  "(" + strings.Repeat("a", 980) + "){1000}",
		"nested repeats":   "((" + strings.Repeat("a", 900) + "){30}){30}",
		"an open repeat":   "(?:" + strings.Repeat("a", 980) + "){1000,}",
		"optional copies":  "(?:" + strings.Repeat("a", 980) + "){0,1000}",
		"many repeats":     strings.Repeat("a{1000}", 140),
		"a large class":    `\pL{990}`,
		"a long text":      strings.Repeat(`\pL`, 300_000),
		"one over the top": strings.Repeat("a", 2001),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parsePattern(text)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), "is too large a pattern") {
			t.Errorf("%s: the error is %v, want one that says it is too large", name, err)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
			t.Errorf("%s: refusing it allocated %d bytes", name, used)
		}
	}
}

func TestPatternsThatPeopleWriteAreWithinTheLimit(t *testing.T) {
	longestID := strings.Repeat("a.", 500)
	for text, name := range map[string]string{
		`[a-zA-Z0-9._-]{1,249}`:                     "orders.v2",
		`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`: "123e4567-e89b-12d3-a456-426614174000",
		`\pL+-\pL+`:                 "zákazky-eu",
		regexp.QuoteMeta(longestID): longestID,
		"a{1000}b{1000}":            strings.Repeat("a", 1000) + strings.Repeat("b", 1000),
	} {
		if pattern, err := parsePattern(text); err != nil || !pattern.Matches(name) {
			t.Errorf("%.40s does not match %.40s; the error is %v", text, name, err)
		}
	}
}
