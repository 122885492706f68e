package hub

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
)

// What is accepted routes the very key that was sent, and is listed with the same data.
func FuzzEntry(f *testing.F) {
	f.Add("user/jörg b", `{"target":"http://10.0.0.7:8888","user":"jörg b","jupyterhub":true}`, false)
	f.Add("Ada.example.org/user/50% run?", `{"target":"hub:8081","data":{"target":1}}`, true)
	f.Fuzz(func(t *testing.T, key, body string, hostRouting bool) {
		req := routing.Request{Tenant: &settings.Tenant{HubHostRouting: hostRouting}, Source: "/" + strings.Trim(key, "/")}
		r, err := parseEntry(refOf(req), []byte(body))
		if err == nil {
			r, err = r.Normalize(route.Defaults{Namespace: "hub", Class: "default"})
		}
		if err != nil {
			if !route.AsProblem(err).Lasting() {
				t.Fatalf("not a refusal: %v", err)
			}
			return
		}
		if path := route.DecodePath(r.Path); (!hostRouting && path != req.Source) || !strings.HasSuffix(req.Source+"/", strings.TrimSuffix(path, "/")+"/") {
			t.Fatalf("the key %q has the path %q", req.Source, path)
		}
		req.Tenant.HubHostRouting = false
		var sent, listed map[string]any
		text, _ := route.Text([]byte(body))
		encoded, _ := json.Marshal(entryOf(req, catalog.Listed{Route: r}))
		if json.Unmarshal(text, &sent) == nil && json.Unmarshal(encoded, &listed) == nil {
			if sent["target"] = r.Target; !reflect.DeepEqual(sent, listed) {
				t.Fatalf("%s is listed as %s", body, encoded)
			}
		}
	})
}
