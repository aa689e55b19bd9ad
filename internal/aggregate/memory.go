package aggregate

import (
	"slices"
	"sync"

	"sourcebacklog/internal/alert"
)

// memory holds what a process knows and the stored notification log may not, so that
// a store which fails makes no message repeat. If the process ends first, some may.
type memory struct {
	mu      sync.Mutex
	changes []*change
	// storeIncident is a log with nothing but the incident on the store, and unsaved says that it is newer than the stored one.
	storeIncident *alert.NotificationLog
	unsaved       bool
}

// change can be made to a log more than once, to the same effect.
type change func(*alert.NotificationLog)

// unsavedChanges are what the memory held at one time.
type unsavedChanges struct {
	changes       []*change
	storeIncident *alert.NotificationLog
}

func (m *memory) snapshot() unsavedChanges {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := unsavedChanges{changes: slices.Clone(m.changes)}
	if m.unsaved {
		r.storeIncident = m.storeIncident.Clone()
	}
	return r
}

// applyTo returns a copy of the log, which may be nil, with all that was unsaved.
func (r unsavedChanges) applyTo(log *alert.NotificationLog) *alert.NotificationLog {
	log = log.Clone()
	for _, change := range r.changes {
		(*change)(log)
	}
	log.AdoptStoreIncident(r.storeIncident)
	return log
}

func (m *memory) add(c change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changes = append(m.changes, &c)
}

func (m *memory) forget(saved []*change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changes = slices.DeleteFunc(m.changes, func(c *change) bool { return slices.Contains(saved, c) })
}

// stored notes that this log, which may be nil, is the stored one, and that it holds that snapshot.
func (m *memory) stored(log *alert.NotificationLog, holds unsavedChanges) {
	m.forget(holds.changes)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unsaved && holds.storeIncident == nil {
		return
	}
	m.storeIncident, m.unsaved = log.StoreIncidentOnly(), false
	for _, change := range m.changes {
		(*change)(m.storeIncident)
	}
}

func (m *memory) delivered(batch *alert.Batch, outcome alert.Outcome, stored bool) {
	if stored {
		m.add(func(log *alert.NotificationLog) { log.Record(batch, outcome) })
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.storeIncident.Record(batch, outcome)
	m.unsaved = m.unsaved || !stored
}

// evaluateStore tells of a sweep that could not use the stored log.
func (m *memory) evaluateStore(in alert.Input) alert.Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	result := alert.EvaluateStore(m.storeIncident, in)
	m.storeIncident, m.unsaved = result.Log.Clone(), true
	return result
}
