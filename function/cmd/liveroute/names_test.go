package main

import (
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

func TestRouteArguments(t *testing.T) {
	for arg, want := range map[string]route.Ref{
		"/user/ada":                        {Path: "/user/ada"},
		"shop.example.org/app":             {Host: "shop.example.org", Path: "/app"},
		"http://shop.example.org/app":      {Host: "shop.example.org", Path: "/app"},
		"HTTPS://shop:8443/a%20b/?x=1#top": {Host: "shop", Path: "/a%20b/"},
		"tls://db.example.org:443":         {Host: "db.example.org", Protocol: route.Passthrough},
		"tcp://10.0.0.1:5432":              {Port: 5432, Protocol: route.TCP},
		"ftp://a.example":                  {},
		"tcp://a.example":                  {},
		":0":                               {},
		"user/ada":                         {},
	} {
		if got, err := new(cli).ref(arg, route.Ref{}); got != want || (err != nil) != (want == route.Ref{}) {
			t.Errorf("%s: got %+v, %v", arg, got, err)
		}
	}
}

func TestOwnersAsKubectlWritesThem(t *testing.T) {
	for text, want := range map[string]string{
		"pod/ada": "v1 Pod", "pods/ada": "v1 Pod", "svc/ada": "v1 Service", "deploy/ada": "apps/v1 Deployment", "Deployment/ada": "apps/v1 Deployment",
		"deployment.apps/ada": "apps/v1 Deployment", "apps/v1/deployments/ada": "apps/v1 Deployment", "job.batch/ada": "batch/v1 Job",
		"service.serving.knative.dev/ada": "serving.knative.dev/v1 Service", "example.org/v2/Deployment/ada": "example.org/v2 Deployment", "secret/ada": "v1 secret",
	} {
		if got, err := parseOwner(text); err != nil || got.APIVersion+" "+got.Kind != want || got.Name != "ada" {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add("https://[::1]:1/a%2F")
	f.Add("apps/v1/deploy.apps/x")
	f.Fuzz(func(t *testing.T, arg string) {
		ref, err := new(cli).ref(arg, route.Ref{})
		if err == nil && ref.ID+ref.Host+ref.Path == "" && ref.Port == 0 {
			t.Fatal("it names nothing, and so would select every route")
		}
		if owner, err := parseOwner(arg); err == nil && owner == nil && arg != "" {
			t.Fatalf("the owner %q was dropped", arg)
		}
	})
}
