package aggregate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sourcebacklog/internal/alert"
	"sourcebacklog/internal/config"
)

// publish sends a sweep's metrics and switches its alarms. It sends the heartbeat only if these and the sweep worked.
func (a *Aggregator) publish(ctx context.Context, in alert.Input, result alert.Result) error {
	data := fleetMetrics(in, result.FailedDiscoveries, a.now())
	failing := slices.DeleteFunc(result.Log.ReceiverHealth(), func(r alert.ReceiverHealth) bool { return !r.Failing })
	if len(failing) > 0 {
		data = append(data, Datum{Name: ReceiversFailing, Value: float64(len(failing)), Unit: "Count", At: a.now()})
	}
	switchErr := a.switchAlarms(ctx, in) // first, so that the figures set off no alarm that is to be silent
	if err := errors.Join(in.StoreErr, switchErr, a.putSweepMetrics(ctx, data, result.Log.FetchErrors)); err != nil {
		return err
	}
	return a.putMetrics(ctx, []Datum{{Name: Heartbeat, Value: 1, Unit: "Count", At: a.now()}})
}

// putSweepMetrics publishes data, with each source's fetch errors beyond the totals that have been published.
func (a *Aggregator) putSweepMetrics(ctx context.Context, data []Datum, published map[string]int64) error {
	if a.Metrics == nil {
		return nil
	}
	sources, readErr := a.Store.SourceTotals(ctx, slices.Sorted(maps.Keys(a.Config.Sources)))
	totals := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		totals[name] = sources[name].FetchErrors
		data = append(data, Datum{FetchErrors, SourceDimension, name, float64(max(0, totals[name]-published[name])), "Count", a.now()})
	}
	err := errors.Join(readErr, a.putMetrics(ctx, data))
	if err == nil && !maps.Equal(totals, published) {
		a.memory.add(func(log *alert.NotificationLog) { log.FetchErrors = totals })
	}
	return err
}

func (a *Aggregator) switchAlarms(ctx context.Context, in alert.Input) error {
	muted := map[*config.Component]bool{}
	for _, c := range in.Components {
		if !c.Discovered && !c.StoreFailed && len(c.Alarm.Thresholds()) > 0 {
			silenced := in.Silences.On(c.Component).HideCritical()
			muted[c.Component] = silenced || isQuiet(c.Component, c.Summary)
		}
	}
	if a.Muter == nil || len(muted) == 0 {
		return nil
	}
	if err := a.Muter.SetMuted(ctx, muted); err != nil {
		return fmt.Errorf("switching alarms: %w", err)
	}
	return nil
}
