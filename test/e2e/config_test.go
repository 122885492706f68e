package e2e

import (
	"bufio"
	"fmt"
	"maps"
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

type secretVolume struct{ Secret, Path string }

// funcYAML has the part of kn func's schema that we use. It refuses unknown keys, as that does.
type funcYAML struct {
	SpecVersion, Name, Runtime, Namespace string
	Created                               metav1.Time
	Build                                 struct{ BuildEnvs []nameValue }
	Run                                   struct {
		Envs    []nameValue
		Volumes []secretVolume
	}
	Deploy struct {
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
		want.Run.Envs = append(want.Run.Envs, nameValue{Name: v.Name, Value: v.Value})
	}
	want.Run.Volumes = []secretVolume{{template.Spec.Volumes[0].Secret.SecretName, container.VolumeMounts[0].MountPath}}
	d := &want.Deploy
	for _, key := range slices.Sorted(maps.Keys(service.Labels)) {
		d.Labels = append(d.Labels, nameValue{Key: key, Value: service.Labels[key]})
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

// runCronJob runs the command of the CronJob in a folder of config/ against the instance, and returns all that it printed.
func (f *function) runCronJob(dir string) (string, error) {
	container := rendered[batchv1.CronJob](f.t, dir, "batch/v1", "CronJob")[0].Spec.JobTemplate.Spec.Template.Spec.Containers[0]
	fill := strings.NewReplacer("$(TOKEN)", f.token, "http://liveroute.liveroute.svc.cluster.local", f.url)
	cmd := exec.CommandContext(f.t.Context(), "curl")
	if container.Image == "liveroute" {
		cmd = exec.CommandContext(f.t.Context(), stack.Binary())
	}
	for _, v := range container.Env {
		if cmd.Env = append(cmd.Env, v.Name+"="+fill.Replace(v.Value)); v.ValueFrom != nil {
			cmd.Env[len(cmd.Env)-1] += f.token
		}
	}
	for _, arg := range container.Args {
		cmd.Args = append(cmd.Args, fill.Replace(arg))
	}
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

var cronJobDirs = []string{"base", "base/support"}

func TestCronJobAsksForTheSweep(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_SWEEP_TOKEN": "broom"}})
	for i, dir := range cronJobDirs {
		e.add(to("/a", e.pod(fmt.Sprint("a", i)).url))
		e.finishPod(fmt.Sprint("a", i))
		equal(t, "schedule", rendered[batchv1.CronJob](t, dir, "batch/v1", "CronJob")[0].Spec.Schedule, "*/15 * * * *")
		must(e.as("broom,older").runCronJob(dir))(t) // as while the token rotates
		equal(t, "routes", e.paths(), "")
	}
	e.as("broom").call(http.MethodGet, "/v1/routes", nil).want(http.StatusUnauthorized)
}

// `kubectl delete -k` takes what a folder holds, and a namespace would take its routes along.
func TestUninstallingTakesNoNamespace(t *testing.T) {
	t.Parallel()
	for _, dir := range overlays(t) {
		equal(t, "namespaces in "+dir, len(rendered[corev1.Namespace](t, dir, "v1", "Namespace")), 0)
	}
	equal(t, "namespaces in the first step", len(rendered[corev1.Namespace](t, "base/support", "v1", "Namespace")), 1)
}
