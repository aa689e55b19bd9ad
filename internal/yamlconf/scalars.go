package yamlconf

import (
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Windows and minimal images have no zone files
)

// Scalar is a type of value that is written as one piece of text.
type Scalar struct {
	parse func(text string) (any, error)
	// schema describes to an editor what parse accepts.
	schema Schema
}

// NewScalar returns the Scalar that parse reads and schema describes.
func NewScalar[T any](parse func(string) (T, error), schema Schema) Scalar {
	return Scalar{func(text string) (any, error) { return parse(text) }, schema}
}

// Schema describes to an editor what the Scalar accepts.
func (s Scalar) Schema() Schema { return s.schema }

func standardScalars() map[reflect.Type]Scalar {
	text, number := []string{"string", "number", "boolean"}, []string{"number", "string"}
	return map[reflect.Type]Scalar{
		reflect.TypeFor[string]():         NewScalar(func(text string) (string, error) { return text, nil }, Schema{"type": text}),
		reflect.TypeFor[bool]():           NewScalar(parseBool, Schema{"type": "boolean"}),
		reflect.TypeFor[int64]():          NewScalar(ParseCount, Schema{"type": number, "minimum": 0, "pattern": `^\s*\+?[0-9]`}),
		reflect.TypeFor[Size]():           NewScalar(ParseSize, Schema{"type": number, "minimum": 0, "pattern": `^\s*[0-9]`}),
		reflect.TypeFor[time.Duration]():  NewScalar(ParseDuration, Schema{"type": number, "minimum": 0, "maximum": 0, "pattern": `^\s*(0|[0-9Pp].*[A-Za-z])\s*$`}),
		reflect.TypeFor[Pattern]():        NewScalar(parsePattern, Schema{"type": text}),
		reflect.TypeFor[*time.Location](): NewScalar(parseZone, Schema{"type": "string"}),
	}
}

func (f *Format) scalarFor(t reflect.Type) (Scalar, bool) {
	if s, ok := f.Scalars[t]; ok {
		return s, true
	}
	switch t.Kind() {
	case reflect.String:
		t = reflect.TypeFor[string]()
	case reflect.Int, reflect.Int16, reflect.Int32, reflect.Int64:
		t = reflect.TypeFor[int64]()
	}
	s, ok := f.Scalars[t]
	return s, ok
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", Quote(text))
}

// decimal is a number as people type it: 4096, 100_000, 1,000.5 or 1e6. A comma must group thousands.
const decimal = `((?:[1-9]\d{0,2}(?:[, ]\d{3}){1,6}|\d[\d_]{0,30})(?:\.\d{1,20})?(?:e\+?\d{1,2})?)`

var (
	countSyntax  = regexp.MustCompile(`^\+?` + decimal + `$`)
	sizeSyntax   = regexp.MustCompile(`^` + decimal + ` ?(?:([kmgtp])i?)?(?:b|bytes?)?$`)
	durationTerm = regexp.MustCompile(`^` + decimal + ` ?([a-zµ]+),? ?`)
	isoDuration  = regexp.MustCompile(`^p(\d+[dw])?(?:t([\d.hms]+))?$`)
	dottedGroups = regexp.MustCompile(`^\+?[1-9]\d{0,2}\.\d{3}$`)
)

// lowerAndTrim lowers the text's case, and makes each run of blanks within it one space.
func lowerAndTrim(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(text)), " ")
}

// scale returns a decimal times unit, rounded down, whether that was a whole number, and whether it fits.
func scale(number string, unit int64) (n int64, whole, fits bool) {
	product, _ := new(big.Rat).SetString(strings.NewReplacer(",", "", "_", "", " ", "").Replace(number))
	product.Mul(product, big.NewRat(unit, 1))
	floor := new(big.Int).Quo(product.Num(), product.Denom())
	return floor.Int64(), product.IsInt(), floor.IsInt64()
}

func tooLarge(text string) error { return fmt.Errorf("%s is too large", Quote(text)) }

// ParseCount reads a whole number that is not negative.
func ParseCount(text string) (int64, error) {
	if tidied := lowerAndTrim(text); countSyntax.MatchString(tidied) && !dottedGroups.MatchString(tidied) {
		n, whole, fits := scale(strings.TrimPrefix(tidied, "+"), 1)
		if !fits {
			return 0, tooLarge(text)
		}
		if whole {
			return n, nil
		}
	}
	return 0, fmt.Errorf("%s is not a whole number of 0 or more, such as 100000", Quote(text))
}

// Size is a number of bytes, written as 16MiB, 16 MB or 4096.
type Size int64

// ParseSize reads a size. KB means the same as KiB.
func ParseSize(text string) (Size, error) {
	if match := sizeSyntax.FindStringSubmatch(lowerAndTrim(text)); match != nil && !dottedGroups.MatchString(match[1]) {
		unit := int64(1)
		if match[2] != "" {
			unit <<= 10 * (1 + strings.Index("kmgtp", match[2]))
		}
		n, whole, fits := scale(match[1], unit)
		if !fits {
			return 0, tooLarge(text)
		}
		if whole || unit > 1 {
			return Size(n), nil
		}
	}
	return 0, fmt.Errorf("%s is not a size, such as 16MiB, 1.5 GB or 4096", Quote(text))
}

// ParseDuration reads a duration such as 90s, 5 min, 1h30m, 2 days or PT5M. Only 0 needs no unit.
func ParseDuration(text string) (time.Duration, error) {
	rest := lowerAndTrim(text)
	switch iso := isoDuration.FindStringSubmatch(rest); {
	case rest == "0":
		return 0, nil
	case countSyntax.MatchString(rest):
		return 0, fmt.Errorf("%[1]s needs a unit: write %[1]ss for seconds, or %[1]sm for minutes", rest)
	case iso != nil:
		rest = iso[1] + iso[2]
	}
	var total int64
	for {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil || durationUnit(term[2]) == 0 {
			return 0, fmt.Errorf("%s is not a duration, such as 90s, 5 min or 1h30m", Quote(text))
		}
		n, _, fits := scale(term[1], int64(durationUnit(term[2])))
		total += n
		if !fits || total < 0 {
			return 0, tooLarge(text)
		}
		rest = rest[len(term[0]):]
		if rest == "" {
			return time.Duration(total), nil
		}
	}
}

func durationUnit(name string) time.Duration {
	switch name {
	case "ms", "msec", "millis", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}

func parseZone(text string) (*time.Location, error) {
	name := strings.TrimSpace(text)
	// "" and "Local" load too, and would mean one zone on a laptop and another when deployed.
	if name != "" && !strings.EqualFold(name, "local") {
		for _, spelling := range []string{name, strings.ToUpper(name), capitalize(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("%s is not an IANA time zone, such as Europe/Paris or UTC", Quote(text))
}

var wordStart = regexp.MustCompile(`(^|[^a-z])[a-z]`)

// capitalize turns america/new york into America/New_York.
func capitalize(name string) string {
	return wordStart.ReplaceAllStringFunc(strings.ToLower(strings.ReplaceAll(name, " ", "_")), strings.ToUpper)
}
