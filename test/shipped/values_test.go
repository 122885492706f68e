package shipped

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func values[T any](t *testing.T, name string) (v T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(read(t, name)), &v); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return v
}

func TestDaskValuesKeepTheAPIOffTheService(t *testing.T) {
	traefik := values[struct {
		Traefik struct {
			Dashboard           bool
			AdditionalArguments []string
		}
	}](t, "config/dask/values.yaml").Traefik
	if traefik.Dashboard {
		t.Error("with dashboard, the chart adds the API's port to the load balancer")
	}
	if !slices.Contains(traefik.AdditionalArguments, "--api.insecure=true") {
		t.Error("the API is off, so no route can be confirmed")
	}
}

func TestTraefikValuesKeepTheAPIOffTheService(t *testing.T) {
	for _, name := range git(t, "ls-files", "config/traefik") {
		v := values[struct {
			Ports        map[string]any
			IngressRoute struct{ Dashboard struct{ Enabled bool } }
		}](t, name)
		// The chart's default for the API's entry point is on no Service and no host port.
		if v.Ports["traefik"] != nil || v.IngressRoute.Dashboard.Enabled {
			t.Errorf("%s changes where the API can be reached", name)
		}
	}
}

func TestTraefikValuesAllowLongUploads(t *testing.T) {
	ports := values[obj](t, "config/traefik/values.yaml")["ports"]
	for _, name := range []string{"web", "websecure"} {
		if limit, _ := time.ParseDuration(at(ports, name, "transport", "respondingTimeouts", "readTimeout").(string)); limit < time.Hour {
			t.Errorf("%s cuts a request after %s", name, limit)
		}
	}
}

func TestHubRecipesAgree(t *testing.T) {
	plain, nested := values[obj](t, "config/jupyterhub/values.yaml"), values[obj](t, "config/jupyterhub/values-daskhub.yaml")
	if at(plain, "httpRoute", "enabled") != false {
		t.Error("the chart's HTTPRoute would take the requests back to its own proxy")
	}
	delete(plain, "httpRoute") // which the older chart inside daskhub refuses
	if diff := cmp.Diff(any(plain), nested["jupyterhub"]); diff != "" {
		t.Errorf("- Zero to JupyterHub, + daskhub:\n%s", diff)
	}
	if at(plain, "proxy", "service") != nil || at(plain, "proxy", "chp", "defaultTarget") == nil {
		t.Error("the chart's public Service must stay as it is, and lead on to Traefik")
	}
}
