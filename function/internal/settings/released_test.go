package settings

import (
	"encoding/pem"
	"errors"
	"fmt"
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
	// Needs holds, by variable or field, the environment in which it counts.
	Needs map[string]map[string]string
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
	released := readReleasedSettings(t)
	for name, value := range released.Environment {
		if err := variableCounts(released.Needs[name], name, value); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, value := range map[string]string{"LIVEROUTE_GONE": "a", "K_GONE": "a", "LIVEROUTE_TIMEOUT": "25s"} {
		if variableCounts(nil, name, value) == nil {
			t.Errorf("%s=%s passes, so this test would miss a variable that is gone or ignored", name, value)
		}
	}
}

func TestReleasedFileFields(t *testing.T) {
	released := readReleasedSettings(t)
	for section, fields := range released.File {
		for field, value := range fields {
			if err := fieldCounts(t, released.Needs[field], section, field, value); err != nil {
				t.Errorf("%s.%s: %v", section, field, err)
			}
		}
	}
	for field, value := range map[string]any{"gone": "a", "traefikAPIPort": 8080} {
		if fieldCounts(t, nil, "classes", field, value) == nil {
			t.Errorf("%s: %v passes, so this test would miss a field that is gone or ignored", field, value)
		}
	}
}

func variableCounts(needs map[string]string, name, value string) error {
	with := map[string]string{name: value}
	if name == "LIVEROUTE_TRAEFIK_API" {
		with["LIVEROUTE_TRAEFIK_SERVICE"] = "" // they exclude each other
	}
	return checkEffect(needs, nil, with)
}

func fieldCounts(t *testing.T, needs map[string]string, section, field string, value any) error {
	config := map[string]map[string]map[string]any{
		"classes": {"default": {}, "spare": {"traefikService": "edge/spare"}},
		"tenants": {"default": {"sink": "http://sink.example"}},
	}
	without := namingFile(t, config)
	config[section]["default"][field] = value
	return checkEffect(needs, without, namingFile(t, config))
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

// checkEffect checks that two additions to an environment both load, and give different settings.
func checkEffect(shared, without, with map[string]string) error {
	var loaded []*Settings
	for _, addition := range []map[string]string{without, without, with} {
		env := map[string]string{"K_SINK": "http://sink.example"}
		maps.Copy(env, shared)
		maps.Copy(env, addition)
		s, err := load(env)
		if err != nil {
			return fmt.Errorf("the released setting is refused: %w", err)
		}
		if len(s.Warnings) > 0 { // which would pass for an effect
			return fmt.Errorf("the released setting gets a warning: %v", s.Warnings)
		}
		loaded = append(loaded, s)
	}
	before, again, after := loaded[0], loaded[1], loaded[2]
	everyField := cmp.Exporter(func(reflect.Type) bool { return true })
	butFunctions := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().Type().Kind() == reflect.Func }, cmp.Ignore())
	if diff := cmp.Diff(before, again, everyField, butFunctions); diff != "" {
		return fmt.Errorf("the same input gives different settings, so a difference shows nothing:\n%s", diff)
	}
	if cmp.Equal(before, after, everyField, butFunctions) {
		return errors.New("the released setting no longer has an effect")
	}
	return nil
}
