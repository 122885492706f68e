package hub

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/routing"
)

// entry is a route as the API writes it: the Hub's data, with the target among it.
type entry map[string]json.RawMessage

// refOf returns the route that a key stands for. A key is decoded, and under
// host routing its first segment is the host.
func refOf(req routing.Request) route.Ref {
	var ref route.Ref
	path := req.Source
	if req.Tenant.HubHostRouting {
		ref.Host, path, _ = strings.Cut(path[1:], "/")
		path = "/" + path
	}
	ref.Path = (&url.URL{Path: path}).EscapedPath()
	return ref
}

func parseEntry(ref route.Ref, body []byte) (route.Route, error) {
	r := route.Route{Host: ref.Host, Path: ref.Path}
	text, err := route.Document(body)
	if err != nil {
		return r, err
	}
	var e entry
	if json.Unmarshal(text, &e) != nil || json.Unmarshal(e["target"], &r.Target) != nil {
		return r, route.Invalid.Errorf("the body must be a JSON object with target as a string")
	}
	delete(e, "target")
	r.Data, err = route.Marshal(e)
	return r, err
}

// entryOf has a last_activity only from evidence, since one made up would stop the Hub from culling.
func entryOf(req routing.Request, r catalog.Listed) entry {
	e := entry{}
	_ = json.Unmarshal(r.Data, &e) // parseEntry wrote it
	e["target"], _ = route.Marshal(r.Target)
	if !r.LastActivity.IsZero() {
		e["last_activity"], _ = route.Marshal(r.LastActivity.Format("2006-01-02T15:04:05.000Z"))
	}
	if host := refOf(req).Host; host != "" {
		e["host"], _ = route.Marshal(host)
	}
	return e
}
