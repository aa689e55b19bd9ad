package wire

import (
	"fmt"

	"sourcebacklog/internal/backlog"
)

// Figures are what a summary and a part have in common.
type Figures struct {
	Backlog            *Backlog          `json:"backlog,omitempty"`
	LocalLastCaughtUp  string            `json:"localLastCaughtUp,omitempty"`
	Estimate           backlog.Counts    `json:"estimate,omitzero"`
	ItemCount          backlog.Count     `json:"itemCount,omitzero"`
	Basis              backlog.Basis     `json:"basis,omitempty"`
	OldestWaiting      string            `json:"oldestWaiting,omitempty"`
	AgeSeconds         backlog.Count     `json:"ageSeconds,omitzero"`
	AgePrecision       backlog.Precision `json:"agePrecision,omitempty"`
	MillisBehindLatest backlog.Count     `json:"millisBehindLatest,omitzero"`
	OffsetLag          backlog.Count     `json:"offsetLag,omitzero"`
	HeldByTransaction  backlog.Count     `json:"heldByTransaction,omitzero"`
	LostToRetention    backlog.Count     `json:"lostToRetention,omitzero"`
	Delayed            backlog.Count     `json:"delayed,omitzero"`
	InFlight           backlog.Count     `json:"inFlight,omitzero"`
	// RetentionUsed is from 0 to 1.
	RetentionUsed *float64 `json:"retentionUsed,omitempty"`
	StuckSince    string   `json:"stuckSince,omitempty"`
	BlockedSince  string   `json:"blockedSince,omitempty"`
	// IdleSeconds is how long nothing has arrived, at least. LastArrival is absent if nothing has since the first poll.
	IdleSeconds backlog.Count `json:"idleSeconds,omitzero"`
	LastArrival string        `json:"lastArrival,omitempty"`
}

func (r Renderer) figures(f *backlog.Figures) Figures {
	out := Figures{
		Backlog: r.Backlog(f.Backlog), Estimate: f.Estimate, ItemCount: f.ItemCount, Basis: f.Basis, OldestWaiting: instant(f.OldestWaiting),
		AgeSeconds: f.AgeSeconds, AgePrecision: f.AgePrecision, StuckSince: instant(f.StuckSince), MillisBehindLatest: f.MillisBehindLatest, OffsetLag: f.OffsetLag,
		HeldByTransaction: f.HeldByTransaction, LostToRetention: f.LostToRetention, Delayed: f.Delayed, InFlight: f.InFlight,
		BlockedSince: instant(f.BlockedSince), IdleSeconds: f.IdleSeconds, LastArrival: instant(f.LastArrival),
	}
	if used, ok := f.RetentionPerMille.Get(); ok {
		out.RetentionUsed = new(float64(used) / 1000)
	}
	if at := f.Backlog.LastCaughtUp; !at.IsZero() {
		out.LocalLastCaughtUp = at.In(r.Zone).Format("2006-01-02 15:04:05 -07:00 MST")
	}
	return out
}

// Asides words the figures that stand beside the backlog, where they are not zero: "500 held by a transaction".
func (f *Figures) Asides() (words []string) {
	for _, aside := range []struct {
		count backlog.Count
		what  string
	}{{f.HeldByTransaction, "held by a transaction"}, {f.LostToRetention, "lost to retention"}, {f.Delayed, "delayed"}, {f.InFlight, "in flight"}} {
		if n := aside.count.OrZero(); n > 0 {
			words = append(words, backlog.FormatCount(n)+" "+aside.what)
		}
	}
	if used := f.RetentionUsed; used != nil && *used >= 0.5 {
		words = append(words, fmt.Sprintf("%.0f%% of retention used", 100**used))
	}
	return words
}
