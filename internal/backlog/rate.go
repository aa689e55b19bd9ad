package backlog

import (
	"math"
	"strconv"
	"time"
)

// Rate is records a second, to within one part in a hundred. It is a logarithm, so that it takes about a byte to store.
// The zero Rate is unknown.
type Rate int64

const (
	stepsPerDoubling = 64
	// slowest is about one record in two weeks. Anything slower counts as none.
	slowest      = 1.0 / (1 << 20)
	noRate  Rate = 1
)

// RateOf returns the nearest Rate.
func RateOf(perSecond float64) Rate {
	if perSecond <= slowest {
		return noRate
	}
	return noRate + Rate(math.Round(stepsPerDoubling*math.Log2(perSecond/slowest)))
}

// Known reports whether it has been measured.
func (r Rate) Known() bool { return r != 0 }

// OrZero returns records a second, or 0 if that is unknown.
func (r Rate) OrZero() float64 {
	if r <= noRate {
		return 0
	}
	return slowest * math.Exp2(float64(r-noRate)/stepsPerDoubling)
}

// after is the average once that many records have gone by in that long. It forgets older ones over about `memory`.
func (r Rate) after(records int64, in, memory time.Duration) Rate {
	if in <= 0 {
		return r
	}
	sample := float64(records) / in.Seconds()
	if !r.Known() {
		return RateOf(sample)
	}
	return RateOf(blend(r.OrZero(), sample, in.Seconds()/(in+memory).Seconds()))
}

func blend(old, sample, weight float64) float64 { return old + weight*(sample-old) }

// rounded keeps that many significant digits.
func rounded(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // it reads what it wrote
	return x
}

// FormatRate gives "1,200", "12" or "0.25".
func FormatRate(perSecond float64) string {
	if perSecond >= 10 {
		return FormatCount(int64(math.Round(rounded(perSecond, 3))))
	}
	return strconv.FormatFloat(rounded(perSecond, 2), 'f', -1, 64)
}
