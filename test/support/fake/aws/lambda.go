package aws

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Mapping is an event source mapping.
type Mapping struct {
	// UUID is also a Kafka mapping's consumer group, unless that is set.
	UUID string

	account  *Account
	function string
	fields   object
}

// CreateMapping makes an enabled mapping. The function's name may have an alias.
func (a *Account) CreateMapping(function, sourceARN string) *Mapping {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.created++
	m := &Mapping{UUID: fmt.Sprintf("%08x-0000-4000-8000-000000000000", a.created), account: a, function: function}
	m.fields = object{
		"UUID": m.UUID, "FunctionArn": ARN("lambda", "function:"+function), "EventSourceArn": sourceARN,
		"State": "Enabled", "LastModified": a.opts.Now().Unix(),
	}
	if !strings.Contains(sourceARN, ":sqs:") {
		m.fields["StartingPosition"], m.fields["LastProcessingResult"] = "TRIM_HORIZON", "OK"
	}
	a.mappings = append(a.mappings, m)
	return m
}

// Set changes a field, by its name in the API. Any but LastProcessingResult counts as a modification.
func (m *Mapping) Set(field string, value any) *Mapping {
	m.account.mu.Lock()
	defer m.account.mu.Unlock()
	if m.fields[field] = value; field != "LastProcessingResult" {
		m.fields["LastModified"] = m.account.opts.Now().Unix()
	}
	return m
}

// Delete removes the mapping.
func (m *Mapping) Delete() {
	m.account.mu.Lock()
	defer m.account.mu.Unlock()
	m.account.mappings = slices.DeleteFunc(m.account.mappings, func(other *Mapping) bool { return other == m })
}

func (a *Account) callLambda(operation string, r *http.Request) (object, *fault) {
	switch operation {
	case "ListTags":
		_, arn, _ := strings.Cut(r.URL.Path, "/tags/")
		return object{"Tags": a.tagsOf(arn)}, nil
	case "ListEventSourceMappings":
		size, _ := strconv.Atoi(r.URL.Query().Get("MaxItems")) // absent is the default
		mappings, next := page(a.mappings, r.URL.Query().Get("Marker"), min(cmp.Or(size, pageSize), pageSize))
		var listed []object
		for _, m := range mappings {
			listed = append(listed, maps.Clone(m.fields))
		}
		return object{"EventSourceMappings": listed, "NextMarker": next}, nil
	}
	return nil, &fault{"UnknownOperationException", "the stand-in has no operation " + operation}
}
