package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	duckv1 "knative.dev/pkg/apis/duck/v1"

	"github.com/liveroute/liveroute/events"
)

// Load reads the settings from the environment, and from the file that it names.
// namespace is the function's own. The error names every mistake.
func Load(values map[string]string, namespace string) (*Settings, error) {
	env := &environment{values: values}
	s := &Settings{
		Namespace: namespace, KnativeService: values["K_SERVICE"], Timeout: 25 * time.Second, MaxRequests: 256, Audience: DefaultAudience,
		Author:  events.Author{Source: "/liveroute/" + namespace + "/" + cmp.Or(values["K_SERVICE"], "liveroute")},
		Tenants: map[string]*Tenant{},
	}
	read(env, "LIVEROUTE_TIMEOUT", "", &s.Timeout, parseDuration)
	read(env, "LIVEROUTE_MAX_REQUESTS", "", &s.MaxRequests, parseCount)
	read(env, "LIVEROUTE_OIDC_AUDIENCE", "", &s.Audience, parseText)
	read(env, "LIVEROUTE_ALLOW_SLOW_SINK", "", &s.AllowSlowSink, parseBool)
	readTokens(env, "LIVEROUTE_SWEEP_TOKEN", "LIVEROUTE_SWEEP_TOKEN_FILE", &s.SweepTokens)
	read(env, "K_CE_OVERRIDES", "", &s.Author.Overrides, parseOverrides)
	oidcTokenFile := "/oidc/token"
	read(env, "LIVEROUTE_OIDC_TOKEN_FILE", "", &oidcTokenFile, parseOptionalTokenFile)
	var sink *events.Sink
	read(env, "K_SINK", "", &sink, func(url string) (*events.Sink, error) {
		return events.NewSink(url, values["K_CA_CERTS"], oidcTokenFile)
	})

	file := &section{env: env}
	if name := env.lookup("LIVEROUTE_CONFIG", "").text; name != "" {
		file, s.Claims = readFile(env, name), true
	}
	classes, tenants := file.entries("classes"), file.entries("tenants")
	if finish(file); len(env.errs) > 0 && s.Claims {
		return s, errors.Join(env.errs...) // what follows would blame the environment for a broken file
	}
	s.Classes = readClasses(classes)
	for _, name := range slices.Sorted(maps.Keys(tenants)) {
		s.Tenants[name] = s.readTenant(tenants[name], name, sink, values["K_CA_CERTS"])
	}
	s.fencePatterns()
	for _, c := range s.Classes {
		c.Places = Places(c.Tenants...)
	}
	if len(env.errs) > 0 && s.Claims && len(file.fields) == 0 {
		env.fail(fmt.Errorf("%s (LIVEROUTE_CONFIG) is empty, so the variables have to say it all", file.file))
	}
	s.Warnings = env.strangers()
	return s, errors.Join(env.errs...)
}

func parseOverrides(s string) (map[string]string, error) {
	var overrides duckv1.CloudEventOverrides
	if err := json.Unmarshal([]byte(s), &overrides); err != nil {
		return nil, errors.New(`not JSON like {"extensions": {"name": "value"}}`)
	}
	trial := event.New()
	for name, value := range overrides.Extensions {
		if err := trial.Context.SetExtension(name, value); err != nil {
			return nil, fmt.Errorf("extension %q: %w", name, err)
		}
	}
	return overrides.Extensions, nil
}
