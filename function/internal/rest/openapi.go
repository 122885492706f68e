package rest

import (
	_ "embed"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/events"
)

//go:embed openapi.yaml
var openAPISource string

// openAPI is the document with the events' schemas as its own components, so that it stands alone.
var openAPI = sync.OnceValues(func() ([]byte, error) {
	inline := strings.NewReplacer("../../../events/schema.json#/$defs/", "#/components/schemas/", "#/$defs/", "#/components/schemas/")
	var document map[string]any
	if err := yaml.Unmarshal([]byte(inline.Replace(openAPISource)), &document); err != nil {
		return nil, err
	}
	var schema struct {
		Defs map[string]any `json:"$defs"`
	}
	if err := json.Unmarshal([]byte(inline.Replace(events.Schema)), &schema); err != nil {
		return nil, err
	}
	components := document["components"].(map[string]any)
	own, _ := components["schemas"].(map[string]any)
	maps.Copy(schema.Defs, own)
	components["schemas"] = schema.Defs
	return json.MarshalIndent(document, "", "  ")
})

// OpenAPI serves the description of the HTTP API.
func OpenAPI(w http.ResponseWriter, _ *http.Request) {
	document, err := openAPI()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(document)
}
