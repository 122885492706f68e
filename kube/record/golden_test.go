package record_test

import (
	"encoding/json"
	"flag"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/kube/gateway"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik"
)

var update = flag.Bool("update", false, "write the golden files")

func TestGoldenFilesOfTraefik(t *testing.T) {
	wantGoldenFiles(t, "../traefik/testdata/", map[string]*record.Renderer{
		"": {Output: &traefik.Config{EntryPoints: []string{"web"}, PassthroughEntryPoints: []string{"websecure"}, Ports: map[int]string{5432: "postgres"}}},
		"secure": {
			Output: &traefik.Config{
				EntryPoints: []string{"websecure", "internal"}, TLS: &traefik.TLS{SecretName: "shop-tls"}, IngressClass: "edge", Middlewares: []traefik.Ref{{Name: "login@file"}},
			},
			Labels: map[string]string{"team": "a"}, Annotations: map[string]string{"note": "b"},
		},
	})
}

func TestGoldenFilesOfAGateway(t *testing.T) {
	public := &probe.Class{PublicURL: &url.URL{Scheme: "https", Host: "edge.example:8443"}}
	wantGoldenFiles(t, "../gateway/testdata/", map[string]*record.Renderer{
		"": {Output: &gateway.Config{Class: new(probe.Class), Gateway: gateway.Ref{Namespace: "edge", Name: "public"}}},
		"labelled": {
			Output: &gateway.Config{Class: public, Gateway: gateway.Ref{Namespace: "edge", Name: "public", Listener: "https"}},
			Labels: map[string]string{"team": "a"},
		},
	})
}

// Each document of a folder's records.yaml is a record, whose objects stand in the golden file of its name.
func wantGoldenFiles(t *testing.T, folder string, classes map[string]*record.Renderer) {
	text, err := os.ReadFile(folder + "records.yaml")
	var samples map[string]struct {
		Class  string
		Record record.Record
	}
	if err != nil || yaml.UnmarshalStrict(text, &samples) != nil {
		t.Fatal(err, yaml.UnmarshalStrict(text, &samples))
	}
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			rec := sample.Record.For(classes[sample.Class])
			rec.Namespace, rec.ID = "team", "h00000000000000000000000"
			if rec.Active != nil {
				rec.ID = rec.Active.Route.Identity().ID()
			}
			manifests, err := rec.Manifests()
			if err != nil {
				t.Fatal(err)
			}
			wantGolden(t, folder+name+".golden.yaml", manifests)
		})
	}
}

func wantGolden(t *testing.T, file string, manifests []json.RawMessage) {
	var documents []string
	for _, manifest := range manifests {
		document, err := yaml.JSONToYAML(manifest)
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, string(document))
	}
	slices.Sort(documents[1:])
	got := strings.Join(documents, "---\n")
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(file)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("an upgrade would rewrite live routes; if that is meant, run this test with -update:\n%s", diff)
	}
}
