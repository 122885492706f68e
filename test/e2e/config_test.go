package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"knative.dev/pkg/apis"
	servingv1 "knative.dev/serving/pkg/apis/serving/v1"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/stack"
)

// rendered returns the objects of one kind in a kustomization below config/, strictly decoded.
func rendered[T any](t *testing.T, dir, apiVersion, kind string) []T {
	t.Helper()
	text := must(cluster.Kubectl(t.Context(), "", "kustomize", filepath.Join(stack.Root(), "config", dir)))(t)
	var objects []T
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := documents.Read()
		if err != nil {
			return objects
		}
		var meta metav1.TypeMeta
		if err := yaml.Unmarshal(document, &meta); err != nil || meta != (metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}) {
			continue
		}
		var object T
		if err := yaml.UnmarshalStrict(document, &object); err != nil {
			t.Fatalf("%s in %s: %v", kind, dir, err)
		}
		objects = append(objects, object)
	}
}

func overlays(t *testing.T) []string {
	dirs := []string{"base"}
	for _, entry := range must(os.ReadDir(filepath.Join(stack.Root(), "config", "overlays")))(t) {
		dirs = append(dirs, "overlays/"+entry.Name())
	}
	return dirs
}

func ourService(t *testing.T, dir string) *servingv1.Service {
	all := rendered[*servingv1.Service](t, dir, "serving.knative.dev/v1", "Service")
	return all[slices.IndexFunc(all, func(s *servingv1.Service) bool { return s.Name == "liveroute" })]
}

func TestServingAcceptsTheService(t *testing.T) {
	t.Parallel()
	for _, dir := range overlays(t) {
		service, ctx := ourService(t, dir), apis.WithinCreate(t.Context())
		service.SetDefaults(ctx)
		if err := service.Validate(ctx); err != nil { // this holds warnings too
			t.Errorf("%s: %v", dir, err)
		}
		security := service.Spec.Template.Spec.Containers[0].SecurityContext
		equal(t, "non-root with a read-only root", *security.RunAsNonRoot && *security.ReadOnlyRootFilesystem, true)
		service.Spec.Template.Annotations["autoscaling.knative.dev/min-scale"] = "-1"
		if service.Validate(ctx) == nil {
			t.Error("the validation accepts anything")
		}
	}
}

type nameValue struct{ Name, Key, Value string }

// funcYAML has the part of kn func's schema that we use. It refuses unknown keys, as that does.
type funcYAML struct {
	SpecVersion, Name, Runtime, Namespace string
	Created                               metav1.Time
	Build                                 struct{ BuildEnvs []nameValue }
	Run                                   struct{ Envs []nameValue }
	Deploy                                struct {
		ServiceAccountName string
		Labels             []nameValue
		HealthEndpoints    struct{ Liveness, Readiness string }
		Options            struct {
			Scale     struct{ Min, Max int }
			Resources struct {
				Requests corev1.ResourceList
				Limits   struct {
					Memory      resource.Quantity
					Concurrency int64
				}
			}
		}
	}
}

func readFuncYAML() (f funcYAML, err error) {
	text, err := os.ReadFile(filepath.Join(stack.Root(), "func.yaml"))
	if err == nil {
		err = yaml.UnmarshalStrict(text, &f)
	}
	return f, err
}

func TestFuncYAMLAndConfigAgree(t *testing.T) {
	t.Parallel()
	f, service := must(readFuncYAML())(t), ourService(t, "base")
	template := service.Spec.Template
	container := template.Spec.Containers[0]

	want := funcYAML{SpecVersion: "0.36.0", Name: service.Name, Runtime: "go", Namespace: service.Namespace, Created: f.Created, Build: f.Build}
	for _, v := range container.Env {
		if v.ValueFrom != nil {
			v.Value = fmt.Sprintf("{{ secret:%s:%s }}", v.ValueFrom.SecretKeyRef.Name, v.ValueFrom.SecretKeyRef.Key)
		}
		want.Run.Envs = append(want.Run.Envs, nameValue{Name: v.Name, Value: v.Value})
	}
	d := &want.Deploy
	for key, value := range service.Labels {
		d.Labels = append(d.Labels, nameValue{Key: key, Value: value})
	}
	d.ServiceAccountName = template.Spec.ServiceAccountName
	d.HealthEndpoints.Liveness, d.HealthEndpoints.Readiness = container.LivenessProbe.HTTPGet.Path, container.ReadinessProbe.HTTPGet.Path
	must(fmt.Sscan(template.Annotations["autoscaling.knative.dev/min-scale"]+" "+template.Annotations["autoscaling.knative.dev/max-scale"], &d.Options.Scale.Min, &d.Options.Scale.Max))(t)
	resources := &d.Options.Resources
	resources.Requests, resources.Limits.Memory, resources.Limits.Concurrency = container.Resources.Requests, *container.Resources.Limits.Memory(), *template.Spec.ContainerConcurrency

	equal(t, "func.yaml against config/base", cmp.Diff(want, f), "")
	equal(t, "created is set", f.Created.IsZero(), false)
	equal(t, "visibility", service.Labels["networking.knative.dev/visibility"], "cluster-local")
	equal(t, "min-scale", d.Options.Scale.Min, 0)
}

// runCronJob runs the shipped CronJob's command against the instance, and returns what it printed.
func (f *function) runCronJob() (string, error) {
	job := rendered[batchv1.CronJob](f.t, "base", "batch/v1", "CronJob")[0]
	fill := strings.NewReplacer("$(TOKEN)", f.token, "http://liveroute.liveroute.svc.cluster.local", f.url)
	curl := exec.CommandContext(f.t.Context(), "curl")
	curl.Env = []string{}
	for _, arg := range job.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Args {
		curl.Args = append(curl.Args, fill.Replace(arg))
	}
	return stack.Output(curl)
}

func TestCronJobAsksForTheSweep(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_SWEEP_TOKEN": "broom"}})
	e.add(to("/a", e.pod("a").url))
	e.finishPod("a")
	equal(t, "schedule", rendered[batchv1.CronJob](t, "base", "batch/v1", "CronJob")[0].Spec.Schedule, "*/15 * * * *")
	contains(t, must(e.as("broom").runCronJob())(t), `"removed":["h`)
	e.as("broom").call(http.MethodGet, "/v1/routes", nil).want(http.StatusUnauthorized)
}

func TestTraefikValues(t *testing.T) {
	var values struct {
		API                 struct{ Insecure, Dashboard bool }
		AdditionalArguments []string
		Deployment          struct{ ReadinessPath string }
		IngressRoute        struct {
			Healthcheck struct {
				MatchRule   string
				EntryPoints []string
				Services    []obj
			}
		}
		ExtraObjects []obj
	}
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(stack.Root(), "config/traefik/values.yaml")))(t), &values); err != nil {
		t.Fatal(err)
	}
	flags := append(values.AdditionalArguments, fmt.Sprint("--api.insecure=", values.API.Insecure), fmt.Sprint("--api.dashboard=", values.API.Dashboard))
	onBothLines(t, setup{replicas: 1, traefik: flags}, func(e *env) {
		check := values.IngressRoute.Healthcheck
		e.apply("%s", encode(values.ExtraObjects[0]))
		e.apply("%s", encode(obj{"apiVersion": "traefik.io/v1alpha1", "kind": "IngressRoute", "metadata": obj{"name": "healthcheck"}, "spec": obj{
			"entryPoints": check.EntryPoints, "routes": []obj{{"kind": "Rule", "match": check.MatchRule, "services": check.Services}},
		}}))
		e.add(to("/a", e.pod("a").url))

		// A new replica that cannot read the cluster yet passes /ping, but not the readiness probe.
		proxy := e.newAPIProxy(e.cluster.Config.BearerToken)
		_, release := proxy.hold(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/services") })
		fresh := must(stack.StartTraefik(e.Context(), e.line, proxy.kubeconfig, []string{e.ns}, flags...))(e)
		e.own(fresh.Process)
		passes := func(path string) error {
			page, err := stack.Fetch(e.Context(), "http://"+fresh.API+path, "")
			if err == nil && page.Status != http.StatusOK {
				err = fmt.Errorf("%s gives %s", path, page)
			}
			return err
		}
		e.eventually(func() error { return passes("/ping") })
		if passes(values.Deployment.ReadinessPath) == nil {
			e.Error("the replica is ready without its routes")
		}
		release()
		e.eventually(func() error { return passes(values.Deployment.ReadinessPath) })
		e.ok(serves(e.T, []*stack.Traefik{fresh}, "/a", "a"))
	})
}
