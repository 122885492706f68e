package traefik

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/kube/record"
)

var update = flag.Bool("update", false, "write the golden files")

// Each document of records.yaml is a record, whose objects stand in the golden file of its name.
func TestGoldenFiles(t *testing.T) {
	text, err := os.ReadFile("testdata/records.yaml")
	var samples map[string]struct {
		Class  string
		Record record.Record
	}
	if err != nil || yaml.UnmarshalStrict(text, &samples) != nil {
		t.Fatal(err, yaml.UnmarshalStrict(text, &samples))
	}
	classes := map[string]*record.Renderer{
		"": {Output: &Config{EntryPoints: []string{"web"}, PassthroughEntryPoints: []string{"websecure"}, Ports: map[int]string{5432: "postgres"}}},
		"secure": {
			Output: &Config{EntryPoints: []string{"websecure", "internal"}, TLS: &TLS{SecretName: "shop-tls"}, IngressClass: "edge", Middlewares: []Ref{{Name: "login@file"}}},
			Labels: map[string]string{"team": "a"}, Annotations: map[string]string{"note": "b"},
		},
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
