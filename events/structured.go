package events

import (
	"encoding/json"
	"maps"
	"mime"
	"net/http"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/liveroute/liveroute/events/route"
)

// maxAttributes bounds a structured event without its data, as a header does a binary one.
const maxAttributes = 64 << 10

func mediaType(contentType string) string {
	name, _, _ := mime.ParseMediaType(contentType)
	return name
}

// checkFormat refuses an event format other than JSON.
func checkFormat(header http.Header) error {
	var problem *route.Problem
	switch name := mediaType(header.Get("Content-Type")); {
	case name == event.ApplicationCloudEventsJSON || !strings.HasPrefix(name, "application/cloudevents"):
		return nil
	case strings.HasPrefix(name, "application/cloudevents-batch"):
		problem = route.Invalid.Errorf("batches of events are not accepted; send one event a request, or many routes to /v1/batch")
	default:
		problem = route.Invalid.Errorf("the event format %s is not known; send %s, or the event in binary mode", route.Quote(name), event.ApplicationCloudEventsJSON)
	}
	return problem.WithStatus(http.StatusUnsupportedMediaType)
}

// plainEvent respells a structured event in the one way that the SDK reads as the JSON format means it:
// without white space or escapes around base64, without nulls, and with JSON's usual media type.
func plainEvent(body []byte) ([]byte, error) {
	// The SDK's syntax errors quote the text around the fault, which may be the caller's data.
	if err := route.CheckSyntax(body); err != nil {
		return nil, err
	}
	var known struct {
		Data   json.RawMessage
		Base64 json.RawMessage `json:"data_base64"`
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(body, &known) != nil || len(body)-len(known.Data)-len(known.Base64) > maxAttributes || json.Unmarshal(body, &members) != nil {
		return nil, route.Invalid.Errorf("not a valid CloudEvent: it must be a JSON object, with at most %d KiB beside its data", maxAttributes>>10)
	}
	maps.DeleteFunc(members, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	var contentType string
	if json.Unmarshal(members["datacontenttype"], &contentType) == nil {
		if name := mediaType(contentType); strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json") {
			members["datacontenttype"], _ = route.Marshal(event.ApplicationJSON)
		}
	}
	if encoded := members["data_base64"]; encoded != nil {
		var data []byte
		if members["data"] != nil || encoded[0] != '"' || json.Unmarshal(encoded, &data) != nil {
			return nil, route.Invalid.Errorf("not a valid CloudEvent: data_base64 must be base64, and stand without data")
		}
		members["data_base64"], _ = route.Marshal(data)
	}
	return route.Marshal(members)
}
