package settings

import (
	"encoding/pem"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

// releasedSettings holds a value for each variable, and for each field of the file by its section.
type releasedSettings struct {
	Environment map[string]string
	File        map[string]map[string]any
}

func readReleasedSettings(t *testing.T) (released releasedSettings) {
	dir := t.TempDir()
	writeText(t, filepath.Join(dir, "token"), "from-a-file")
	writeText(t, filepath.Join(dir, "config"), "classes: {default: {ingressClass: internal}}")
	server := httptest.NewTLSServer(nil)
	server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	text, err := os.ReadFile("testdata/released-settings.yaml")
	if err == nil {
		filled := strings.NewReplacer("$DIR", dir, "$CERTIFICATE", strconv.Quote(string(certificate))).Replace(string(text))
		err = yaml.Unmarshal([]byte(filled), &released)
	}
	if err != nil || len(released.Environment) == 0 || len(released.File) == 0 {
		t.Fatalf("the baseline is missing or empty: %v", err)
	}
	return released
}

func writeText(t *testing.T, file, text string) {
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestReleasedVariables(t *testing.T) {
	for name, value := range readReleasedSettings(t).Environment {
		t.Run(name, func(t *testing.T) {
			with := map[string]string{name: value}
			if name == "LIVEROUTE_TRAEFIK_API" {
				with["LIVEROUTE_TRAEFIK_SERVICE"] = "" // they exclude each other
			}
			wantEffect(t, nil, with)
		})
	}
}

func TestReleasedFileFields(t *testing.T) {
	for section, fields := range readReleasedSettings(t).File {
		for field, value := range fields {
			t.Run(section+"."+field, func(t *testing.T) {
				config := map[string]map[string]map[string]any{
					"classes": {"default": {}, "spare": {"traefikService": "edge/spare"}},
					"tenants": {"default": {"sink": "http://sink.example"}},
				}
				without := namingFile(t, config)
				config[section]["default"][field] = value
				wantEffect(t, without, namingFile(t, config))
			})
		}
	}
}

func namingFile(t *testing.T, config any) map[string]string {
	text, err := yaml.Marshal(config)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "config.yaml")
	writeText(t, file, string(text))
	return map[string]string{"LIVEROUTE_CONFIG": file}
}

// wantEffect checks that two environments both load, and give different settings.
func wantEffect(t *testing.T, without, with map[string]string) {
	loaded := func(overrides map[string]string) *Settings {
		env := map[string]string{"K_SINK": "http://sink.example"}
		maps.Copy(env, overrides)
		s, err := load(env)
		if err != nil {
			t.Fatalf("the released setting is refused: %v", err)
		}
		return s
	}
	everyField := cmp.Exporter(func(reflect.Type) bool { return true })
	butFunctions := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().Type().Kind() == reflect.Func }, cmp.Ignore())
	before := loaded(without)
	if diff := cmp.Diff(before, loaded(without), everyField, butFunctions); diff != "" {
		t.Fatalf("the same input gives different settings, so a difference shows nothing:\n%s", diff)
	}
	if cmp.Equal(before, loaded(with), everyField, butFunctions) {
		t.Error("the released setting no longer has an effect")
	}
}
