package backlog

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// drainWithin is how soon consumersNeeded members are to drain the backlog.
const drainWithin = 30 * time.Minute

// Forecast is what follows from the present rates.
type Forecast struct {
	// ConsumersNeeded is how many members would keep pace and drain the backlog. It is absent where more would not help.
	ConsumersNeeded Count
	// SecondsToLoss is how long until retention deletes unread data.
	SecondsToLoss Count
}

// sizeGroup sets how many members are needed, and adds that to the advice.
func (d *doctor) sizeGroup() {
	diagnosis := &d.s.Diagnosis
	mayBeStuck := worstPace(d.members) >= unproven
	if d.group == nil || d.group.Members == 0 || d.Capacity == 0 || !diagnosis.Code.NeedsCapacity() || mayBeStuck || d.s.MissingCount > 0 {
		return
	}
	capacity, known := d.presentCapacity()
	if !known {
		return
	}
	needed, isEnough := d.consumersNeeded(capacity)
	has := d.group.Members
	if losesGround := d.hasRates && d.in > d.out && diagnosis.Code != ""; losesGround && needed <= has {
		needed, isEnough = min(has+1, len(d.members)), isEnough && has < len(d.members)
	}
	d.s.ConsumersNeeded = Of(int64(needed))
	switch {
	case diagnosis.Code == "":
	case !isEnough:
		diagnosis.Text += fmt.Sprintf(". Even with a member for each of its %d parts, it would not drain within 30m", needed)
		if has < needed {
			diagnosis.Advice += fmt.Sprintf(". Run %d members, not %d", needed, has)
		}
		diagnosis.Advice += ". Make the consumer faster, or add parts"
	case needed > has:
		diagnosis.Advice += fmt.Sprintf(". Run %d members, not %d, to keep pace and drain within 30m", needed, has)
	default:
		diagnosis.Advice += ". Its present members should drain it within 30m"
	}
}

// headroom is the share of its capacity that a member is counted on for, since the rates are averages.
const headroom = 0.95

// presentCapacity is one member's. While it is behind, that must have been shown in this spell.
func (d *doctor) presentCapacity() (perSecond float64, known bool) {
	if worstPace(d.members) == current {
		return d.Capacity, true
	}
	var out, busy float64
	for _, l := range d.byHolder() {
		if l.behind > 0 {
			out, busy = out+l.out, busy+1
		}
	}
	hasShownIt := slices.ContainsFunc(d.members, func(m *Member) bool { return m.pace == backlogged && m.Part.StaysBacklogged })
	if worstPace(d.members) == backlogged && out > 0 {
		return min(d.Capacity, out/busy), hasShownIt
	}
	return d.Capacity, hasShownIt
}

// inputScale lifts the parts' present input to its average over the recent polls, so that a lull between bursts is not counted on.
func (d *doctor) inputScale() float64 {
	average := rateOver(d.s.measured(), MaxRecent, func(p Point) Count { return p.Produced })
	present := loadOf(d.members).in
	surgeIsOver := d.s.Status == CatchingUp || d.s.Status.Green()
	if average == nil || present == 0 || surgeIsOver {
		return 1
	}
	return max(present, *average, d.in) / present
}

// consumersNeeded allows for the worst assignment of whole parts: one member that is given the heaviest of each topic.
func (d *doctor) consumersNeeded(capacity float64) (members int, isEnough bool) {
	capacity *= headroom
	scale := d.inputScale()
	var heaviestFirst [][]float64
	var all []float64
	for _, parts := range d.byTopic() {
		needs := make([]float64, len(parts))
		for i, m := range parts {
			needs[i] = scale * m.Part.In.OrZero()
			if m.pace != current {
				needs[i] += float64(m.ItemCount.n) / drainWithin.Seconds()
			}
		}
		all = append(all, needs...)
		heaviestFirst = append(heaviestFirst, runningTotals(needs))
	}
	for members := 1; members < len(all); members++ {
		var worst float64
		for _, totals := range heaviestFirst {
			worst += totals[(len(totals)-1)/members]
		}
		if worst <= capacity {
			return members, true
		}
	}
	return len(all), slices.Max(all) <= capacity
}

// runningTotals sorts the needs, the largest first, and turns each into the sum so far.
func runningTotals(needs []float64) []float64 {
	slices.Sort(needs)
	slices.Reverse(needs)
	for i := 1; i < len(needs); i++ {
		needs[i] += needs[i-1]
	}
	return needs
}

// secondsToLoss is the soonest of the parts'.
func (d *doctor) secondsToLoss() (soonest Count) {
	for _, m := range d.members {
		used := float64(m.RetentionPerMille.n) / 1000
		growth, known := d.ageGrowth(m)
		if m.pace == current || used == 0 || !known || growth <= 0 {
			continue
		}
		// By size as by time, it has taken the oldest data's age to use that much.
		left := seconds((1 - used) / used * float64(m.Part.retentionAge().n) / growth)
		if limit := m.Part.RetentionSeconds; limit.n > 0 && m.Part.SizeLimitPerMille.n < m.RetentionPerMille.n {
			left = seconds(float64(max(0, limit.n-m.Part.retentionAge().n)) / growth)
		}
		if !soonest.known || left.n < soonest.n {
			soonest = left
		}
	}
	return soonest
}

// ageGrowth is how many seconds older the oldest waiting data gets each second.
func (d *doctor) ageGrowth(m *Member) (_ float64, known bool) {
	p := m.Part
	switch {
	case m.pace >= queued:
		return 1, m.pace != unproven || p.stuckFor() > 0
	case p.Out.Known() && m.ItemCount.n > 0:
		return 1 - p.Out.OrZero()*float64(p.retentionAge().n)/float64(m.ItemCount.n), true
	}
	points := d.s.measured()
	if len(points) <= ratePolls {
		return 0, false
	}
	from, to := points[len(points)-1-ratePolls], points[len(points)-1]
	return min(1, float64(to.AgeSeconds.n-from.AgeSeconds.n)/to.At.Sub(from.At).Seconds()), from.AgeSeconds.known
}

// DescribeForecast says how long until the backlog drains or data is lost. It is empty where neither is in sight.
func (s *Summary) DescribeForecast() string {
	return DescribeForecast(s.SecondsToDrain(), s.SecondsToLoss)
}

// DescribeForecast words the two forecasts, either of which may be absent.
func DescribeForecast(secondsToDrain, secondsToLoss Count) string {
	var words []string
	if secondsToDrain.known {
		words = append(words, "it drains in about "+roughly(secondsToDrain.n))
	}
	switch {
	case secondsToLoss.n > 0:
		words = append(words, "retention deletes unread data in about "+roughly(secondsToLoss.n))
	case secondsToLoss.known:
		words = append(words, "retention can delete unread data at any moment")
	}
	return strings.Join(words, ", and ")
}

// roughly gives no more detail than a forecast has.
func roughly(seconds int64) string {
	d := time.Duration(seconds) * time.Second
	switch {
	case d > 10*time.Hour:
		d = d.Round(time.Hour)
	case d > 2*time.Minute:
		d = d.Round(time.Minute)
	}
	return FormatDuration(d)
}
