package settings

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

func loadWith(more map[string]string) (*Settings, error) {
	env := map[string]string{"LIVEROUTE_TOKEN": "secret", "LIVEROUTE_TRAEFIK_SERVICE": "traefik/traefik"}
	maps.Copy(env, more)
	return Load(env, "liveroute")
}

func TestValuesAsTheManualWritesThem(t *testing.T) {
	s, err := loadWith(map[string]string{
		"LIVEROUTE_HOST": "none", "LIVEROUTE_TLS": "off", "LIVEROUTE_TRAEFIK_METRICS_PORT": "None", "LIVEROUTE_TARGET_CIDRS": "none",
		"LIVEROUTE_TARGET_DOMAINS": "none", "LIVEROUTE_DASK_PREFIX": "none", "LIVEROUTE_ENTRYPOINTS": "web websecure",
	})
	if err != nil {
		t.Fatal(err)
	}
	tenant, class := s.Tenants[DefaultName], s.Classes[DefaultName]
	got := fmt.Sprintf("%q %q %v %v %v %d %q", tenant.Host, tenant.DaskPrefix, tenant.TargetCIDRs, tenant.TargetDomains, traefikOf(class).TLS != nil, traefikOf(class).MetricsPort, traefikOf(class).EntryPoints)
	if want := `"" "" [] [] false 0 ["web" "websecure"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, list := range []string{`["web", "websecure"]`, "web;websecure", `"web"`} {
		if _, err := loadWith(map[string]string{"LIVEROUTE_ENTRYPOINTS": list}); err == nil || !strings.Contains(err.Error(), "web,websecure") {
			t.Errorf("%s: got %v", list, err)
		}
	}
}

func TestMisspeltVariablesGetAWarning(t *testing.T) {
	s, err := loadWith(map[string]string{
		"LIVEROUTE_ENTRYPOINT": "websecure", "LIVEROUTE_COLOUR": "secret",
		// Kubernetes sets these for the namespace's Services.
		"LIVEROUTE_PORT": "tcp://10.96.0.7:80", "LIVEROUTE_SERVICE_HOST": "10.96.0.7", "LIVEROUTE_00001_PRIVATE_SERVICE_PORT_HTTP": "80",
		"LIVEROUTE_00001_PORT_80_TCP_ADDR": "10.96.0.7", "LIVEROUTE_TRAEFIK_API_PORT": "tcp://10.96.0.8:8080",
	})
	want := `[the variable "LIVEROUTE_COLOUR" is not a setting, and has no effect ` +
		`the variable "LIVEROUTE_ENTRYPOINT" is not a setting, and has no effect; did you mean LIVEROUTE_ENTRYPOINTS?]`
	if got := fmt.Sprint(s.Warnings); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

// Any names that Kubernetes allows give a valid route, and other names give another.
func FuzzServiceRoute(f *testing.F) {
	long := strings.Repeat("a", 62)
	f.Add(long+"b", long+"c", "spark-ui")
	f.Add("xn--a", "xn--0", "8080")
	f.Add("7", "localhost", "a-b")
	f.Fuzz(func(t *testing.T, namespace, name, port string) {
		if checkName(namespace) != nil || checkName(name) != nil || checkName(port) != nil {
			return
		}
		for _, template := range []string{"{name}-{port}.spark.example.org/", "{port}.{name}.{namespace}." + long + ".example.org", "/{namespace}/{name}/{port}"} {
			tenant := Tenant{ServiceRoute: template}
			r := tenant.RouteForService(namespace, name, port)
			other := tenant.RouteForService(namespace, name+"x", port)
			r.Target = "a"
			if _, err := r.Normalize(route.Defaults{}); err != nil || r.Host+r.Path == other.Host+other.Path {
				t.Fatalf("%s gives %s%s: %v", template, r.Host, r.Path, err)
			}
		}
	})
}
