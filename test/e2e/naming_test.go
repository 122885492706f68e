package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/liveroute/liveroute/test/stack"
)

// safeNames presents a real replica's API under the names of the provider's
// safeNaming option, which the pinned versions do not have yet. A router's name
// then stays the same across revisions.
func (e *env) safeNames(t *stack.Traefik, searches *atomic.Int32) string {
	hashed := regexp.MustCompile(`^` + e.ns + `-(lr-\w+)-[0-9a-f]{20}@kubernetescrd$`)
	upstream := func(r *http.Request, path string, v any) {
		if page, err := stack.Fetch(r.Context(), "http://"+t.API+path, ""); err == nil {
			_ = json.Unmarshal([]byte(page.Body), v)
		}
	}
	return e.serve("127.0.0.1:0", func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/api/http/") {
			reverseProxy("http://"+t.API).ServeHTTP(w, r)
			return
		}
		var all []obj
		upstream(r, "/api/http/routers?per_page=1000&search="+url.QueryEscape(r.URL.Query().Get("search")), &all)
		routers, byName := []obj{}, obj{}
		for _, router := range all {
			match := hashed.FindStringSubmatch(router["name"].(string))
			if match == nil {
				continue
			}
			name := fmt.Sprintf("%s_%s_%d", e.ns, match[1], strings.Count(router["rule"].(string), " staged */"))
			var service obj
			upstream(r, "/api/http/services/"+match[0], &service)
			router["name"], router["service"] = name+"@kubernetescrd", name+"_lb"
			routers, byName[name+"@kubernetescrd"], byName[name+"_lb@kubernetescrd"] = append(routers, router), router, service
		}
		answer, found := byName[path.Base(r.URL.Path)]
		if r.URL.Path == "/api/http/routers" {
			if r.URL.Query().Get("search") != "" { // and not the look at the neighbours
				searches.Add(1)
			}
			w.Header().Set("X-Next-Page", "1")
			answer = routers
		} else if !found {
			w.WriteHeader(http.StatusNotFound)
			answer = obj{"message": "router not found: " + path.Base(r.URL.Path)}
		}
		_, _ = w.Write(encode(answer))
	}).URL()
}

func TestSafeNaming(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		var searches atomic.Int32
		apis := e.safeNames(e.traefiks[0], &searches) + "," + e.safeNames(e.traefiks[1], &searches)
		f := e.startFunction(vars{"LIVEROUTE_TRAEFIK_API": apis})
		for _, name := range []string{"one", "two"} {
			e.pod(name)
			e.service(name)
		}
		for i := range 10 {
			name := []string{"one", "two"}[i%2]
			f.add(to("/a", "http://"+name))
			e.wantServed("/a", name)
		}
		searches.Store(0)
		f.add(to("/a", "http://two"))
		equal(e, "searches once the naming is known", searches.Load(), 0)
		e.startFunction(vars{"LIVEROUTE_TRAEFIK_API": apis}).add(to("/a", "http://one"))
		e.wantServed("/a", "one")
		f.deletePath("/a").want(http.StatusNoContent)
		e.wantServed("/a", "")
	})
}

// Traefik renames a router for each of its entry points that has settings of its own.
func TestRouterSplitByEntryPoint(t *testing.T) {
	onBothLines(t, setup{replicas: 1}, func(e *env) {
		f := e.startFunction(vars{"LIVEROUTE_ENTRYPOINTS": "web, websecure"})
		f.add(to("/x", e.pod("unsplit").url)) // it learns names that the restart outdates
		e.traefiks = e.startTraefiks(2, "--entrypoints.websecure.http.tls=true")
		e.publishReplicas(e.traefiks...)
		for _, name := range []string{"a", "b", "c"} {
			f.add(to("/x", e.pod(name).url))
			e.wantServed("/x", name)
			for _, t := range e.traefiks {
				equal(e, "over HTTPS", must(stack.Fetch(e.Context(), "https://"+t.WebSecure+"/x", ""))(e).Header.Get(backendHeader), name)
			}
		}
	})
}
