package traefikcrd

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/kube"
)

var update = flag.Bool("update", false, "write the golden files")

// Each document of records.yaml is a record, whose objects stand in the golden file of its name.
func TestGoldenFiles(t *testing.T) {
	text, err := os.ReadFile("testdata/records.yaml")
	var samples map[string]struct {
		Class  string
		Record kube.Record
	}
	if err != nil || yaml.UnmarshalStrict(text, &samples) != nil {
		t.Fatal(err, yaml.UnmarshalStrict(text, &samples))
	}
	classes := map[string]kube.Edge{
		"": {EntryPoints: []string{"web"}, PassthroughEntryPoints: []string{"websecure"}, Ports: map[int]string{5432: "postgres"}},
		"secure": {
			EntryPoints: []string{"websecure", "internal"}, TLS: &traefikv1.TLS{SecretName: "shop-tls"}, IngressClass: "edge",
			Middlewares: []traefikv1.MiddlewareRef{{Name: "login@file"}},
			Labels:      map[string]string{"team": "a"}, Annotations: map[string]string{"note": "b"},
		},
	}
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			rec, renderer := &sample.Record, Renderer{classes[sample.Class]}
			rec.Namespace, rec.ID = "team", "h00000000000000000000000"
			if rec.Active != nil {
				rec.ID = rec.Active.Route.Identity().ID()
			}
			object, err := renderer.Object(rec)
			var children []kube.Child
			for _, rev := range rec.Revisions() {
				children = append(children, renderer.Children(rec, rev)...)
			}
			manifests, manifestErr := kube.Manifests(object, children)
			if err != nil || manifestErr != nil {
				t.Fatal(err, manifestErr)
			}
			wantGolden(t, "testdata/"+name+".golden.yaml", manifests)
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
	got := strings.Join(slices.Compact(documents), "---\n")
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
