package backlog

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// FormatCount groups thousands as NiFi does: 1025 is "1,025".
func FormatCount(n int64) string { return group(strconv.FormatInt(n, 10)) }

// FormatSize is NiFi's data size: the largest 1024-based unit whose value is strictly above 1,
// with at most two decimals. So 1024 is "1,024 bytes" and 1025 is "1 KB".
func FormatSize(bytes int64) string {
	for i, unit := range []string{"TB", "GB", "MB", "KB"} {
		value := float64(bytes) / float64(int64(1)<<(40-10*i))
		if value <= 1 {
			continue
		}
		whole, fraction, _ := strings.Cut(strconv.FormatFloat(value, 'f', 2, 64), ".")
		return group(whole) + strings.TrimRight("."+fraction, "0.") + " " + unit
	}
	return FormatCount(bytes) + " bytes"
}

func group(digits string) string {
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// FormatInstant is the text of a Java Instant: UTC, with 0, 3, 6 or 9 fraction digits.
func FormatInstant(t time.Time) string {
	text := t.UTC().Format("2006-01-02T15:04:05.000000000")
	for strings.HasSuffix(text, "000") {
		text = strings.TrimSuffix(text, "000")
	}
	return strings.TrimSuffix(text, ".") + "Z"
}

// FormatLastCaughtUp is NiFi's wording of b.LastCaughtUp: "now" for an empty backlog
// stamped within three seconds, and otherwise a relative time.
func FormatLastCaughtUp(b Backlog, now time.Time) string {
	if gap := now.UnixMilli() - b.LastCaughtUp.UnixMilli(); !b.Positive() && max(gap, -gap) <= 3000 {
		return "now"
	}
	return FormatRelative(b.LastCaughtUp, now)
}

// FormatRelative is NiFi's relative time: "5 mins ago", "yesterday", "in 3 days".
func FormatRelative(t, now time.Time) string {
	const second, minute, hour, day = 1000, 60_000, 3_600_000, 86_400_000
	gap := now.UnixMilli() - t.UnixMilli()
	future := gap < 0
	gap = max(gap, -gap)
	rounded := func(unit int64) int64 { return (gap + unit/2) / unit }

	var n int64
	var unit string
	switch {
	case rounded(second) < 60:
		n, unit = max(rounded(second), 1), "sec"
	case rounded(minute) < 60:
		n, unit = rounded(minute), "min"
	case rounded(hour) < 24:
		n, unit = rounded(hour), "hour"
	case rounded(day) == 1 && future:
		return "tomorrow"
	case rounded(day) == 1:
		return "yesterday"
	case rounded(day) < 7:
		n, unit = rounded(day), "day"
	case gap < 30*day:
		n, unit = rounded(7*day), "week"
	case gap < 365*day:
		n, unit = rounded(30*day), "month"
	default:
		n, unit = rounded(365*day), "year"
	}
	if n != 1 {
		unit += "s"
	}
	if future {
		return fmt.Sprintf("in %d %s", n, unit)
	}
	return fmt.Sprintf("%d %s ago", n, unit)
}

// FormatDuration gives a duration in its two largest units: "45s", "5m 10s", "9h", "2d 3h".
func FormatDuration(d time.Duration) string {
	two := func(large int64, largeUnit string, small int64, smallUnit string) string {
		if small == 0 {
			return fmt.Sprintf("%d%s", large, largeUnit)
		}
		return fmt.Sprintf("%d%s %d%s", large, largeUnit, small, smallUnit)
	}
	switch s := int64(d.Round(time.Second) / time.Second); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return two(s/60, "m", s%60, "s")
	case s < 86400:
		return two(s/3600, "h", s%3600/60, "m")
	default:
		return two(s/86400, "d", s%86400/3600, "h")
	}
}

// formatSecond is FormatInstant for a sentence, where a fraction of a second is noise.
func formatSecond(t time.Time) string { return FormatInstant(t.Truncate(time.Second)) }
