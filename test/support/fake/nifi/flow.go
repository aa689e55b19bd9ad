package nifi

import (
	"maps"
	"net/http"
	"strings"
)

func (m *Model) denies(path string) bool { return m.Denied != "" && strings.Contains(path, m.Denied) }

// groupStatus shows the processors in a group inside the root.
func (m *Model) groupStatus(w http.ResponseWriter, r *http.Request) {
	processors := []object{}
	for id, p := range m.Processors {
		processors = append(processors, object{"id": id, "canRead": !m.denies("/processors/" + id), "processorStatusSnapshot": object{
			"id": id, "type": p.Type[strings.LastIndexByte(p.Type, '.')+1:], "runStatus": p.RunState[:1] + strings.ToLower(p.RunState[1:]),
		}})
	}
	root := object{"id": "root"}
	if r.FormValue("recursive") == "true" {
		root["processGroupStatusSnapshots"] = []object{{"processGroupStatusSnapshot": object{"id": "group", "processorStatusSnapshots": processors}}}
	}
	writeJSON(w, http.StatusOK, object{"processGroupStatus": object{"aggregateSnapshot": root}})
}

func (m *Model) connectors(w http.ResponseWriter, _ *http.Request) {
	connectors := []object{}
	for id, c := range m.Connectors {
		entity := c.entity(id)
		if m.denies("/connectors/" + id) {
			delete(entity, "component")
		}
		connectors = append(connectors, entity)
	}
	writeJSON(w, http.StatusOK, object{"connectors": connectors})
}

func (m *Model) group(w http.ResponseWriter, _ *http.Request) {
	group := object{"id": "group"}
	if m.Parameters != nil {
		group["parameterContext"] = object{"id": "context"}
	}
	writeJSON(w, http.StatusOK, group)
}

func (m *Model) parameterContext(w http.ResponseWriter, r *http.Request) {
	values := map[string]string{}
	if r.FormValue("includeInheritedParameters") == "true" {
		maps.Copy(values, m.Inherited)
	}
	maps.Copy(values, m.Parameters)
	parameters := []object{}
	for name, value := range values {
		parameters = append(parameters, object{"parameter": object{"name": name, "value": value}})
	}
	writeJSON(w, http.StatusOK, object{"id": "context", "component": object{"parameters": parameters}})
}
