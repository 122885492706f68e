package shipped

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/stack"
)

type obj = map[string]any

// objects are manifests by "kind namespace/name".
type objects map[string]obj

func run(t *testing.T, p programs.Program, input string, args ...string) (string, error) {
	t.Helper()
	cmd, err := stack.Command(t.Context(), p, args...)
	if err != nil {
		t.Fatal(err)
	}
	cmd.Dir, cmd.Stdin = stack.Root(), strings.NewReader(input)
	return stack.Output(cmd)
}

func helmTemplate(t *testing.T, values string, more ...string) (string, error) {
	t.Helper()
	args := []string{"template", "liveroute", "config/chart", "-n", "liveroute", "--skip-tests", "-f", "-"}
	return run(t, programs.Helm, values, append(args, more...)...)
}

// template renders the chart with an image, which it requires.
func template(t *testing.T, values string, more ...string) (string, error) {
	t.Helper()
	return helmTemplate(t, values, append([]string{"--set", "image.repository=liveroute,image.tag=1"}, more...)...)
}

func parse(text string, err error) func(*testing.T) objects {
	return func(t *testing.T) objects {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		all := objects{}
		for document := range strings.SplitSeq(text, "\n---\n") {
			var u unstructured.Unstructured
			if err := yaml.UnmarshalStrict([]byte(document), &u.Object); err != nil {
				t.Fatalf("%v in:\n%s", err, document)
			}
			key := u.GetKind() + " " + u.GetNamespace() + "/" + u.GetName()
			if all[key] != nil {
				t.Errorf("%s stands twice", key)
			}
			all[key] = u.Object
		}
		return all
	}
}

// at follows keys and indexes into a manifest.
func at(value any, path ...any) any {
	for _, step := range path {
		if i, ok := step.(int); ok {
			value = value.([]any)[i]
		} else {
			value = value.(obj)[step.(string)]
		}
	}
	return value
}

func (o objects) template() obj {
	return at(o["Service liveroute/liveroute"], "spec", "template").(obj)
}

func (o objects) container() obj { return at(o.template(), "spec", "containers", 0).(obj) }

func (o objects) env() obj {
	env := obj{}
	for _, v := range o.container()["env"].([]any) {
		if env[at(v, "name").(string)] = at(v, "value"); at(v, "valueFrom") != nil {
			env[at(v, "name").(string)] = at(v, "valueFrom")
		}
	}
	return env
}

// common takes out of either install what is meant to differ, each with its reason.
func (o objects) common(t *testing.T) objects {
	env, pod := o.env(), o.template()["spec"].(obj)
	o.container()["env"] = env // kustomize appends to the list, so its order is another

	// The chart names the sink and mounts its token, where kustomize has a SinkBinding do both.
	if o["SinkBinding liveroute/liveroute"] != nil {
		delete(o, "SinkBinding liveroute/liveroute")
		env["K_SINK"] = "http://broker-ingress.knative-eventing.svc.cluster.local/liveroute/liveroute"
		if policy := o["EventPolicy liveroute/outcomes"]; policy != nil {
			at(policy, "spec", "from").([]any)[0] = obj{"sub": "system:serviceaccount:liveroute:liveroute"}
			pod["volumes"] = append(pod["volumes"].([]any), obj{"name": "oidc", "projected": obj{"sources": []any{obj{"serviceAccountToken": obj{
				"path": "token", "expirationSeconds": 3600.0, "audience": "eventing.knative.dev/broker/liveroute/liveroute"}}}}})
			o.container()["volumeMounts"] = append(o.container()["volumeMounts"].([]any), obj{"name": "oidc", "mountPath": "/oidc", "readOnly": true})
		} else {
			delete(env, "LIVEROUTE_SERVICE_ACCOUNTS") // without OIDC, the component's list is of no use
		}
	}
	delete(o, "Secret liveroute/liveroute") // with kustomize, the operator makes it
	if env["LIVEROUTE_CONFIG"] != nil {
		o["the file of tenants"] = o.takeConfig(t)
	}
	if env["LIVEROUTE_NAMESPACE"] != nil { // a component leaves the base's rights for routes in place
		delete(o, "RoleBinding liveroute/liveroute-routes")
		delete(o, "RoleBinding liveroute/liveroute-watch-records")
	}
	for key, object := range o {
		switch kind, _, _ := strings.Cut(key, " "); {
		case kind == "Job": // with kustomize, the operator runs the sweep after an upgrade
			delete(o, key)
		case kind == "ApiServerSource":
			// A component appends the namespace of the routes to the function's own.
			selector := at(object, "spec", "namespaceSelector", "matchExpressions", 0).(obj)
			namespaces := selector["values"].([]any)
			selector["values"] = namespaces[len(namespaces)-1]
		case key == "EventPolicy liveroute/lifecycle":
			slices.SortFunc(at(object, "spec", "from").([]any), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
	return o
}

// takeConfig removes the file of tenants, which the chart keeps in an annotation and kustomize in a ConfigMap.
func (o objects) takeConfig(t *testing.T) (config obj) {
	const annotation, configMap = "liveroute.dev/config", "ConfigMap liveroute/liveroute-config"
	annotations := at(o.template(), "metadata", "annotations").(obj)
	text := annotations[annotation]
	if text == nil {
		text = at(o[configMap], "data", "config.yaml")
	}
	delete(annotations, annotation)
	delete(o, configMap)
	at(o.template(), "spec", "volumes").([]any)[1] = nil
	if err := yaml.Unmarshal([]byte(text.(string)), &config); err != nil {
		t.Fatal(err)
	}
	config["tenants"].(obj)["default"] = nil // the chart spells out its namespace
	return config
}

// spelled evens out the names that the two give to the same things.
var spelled = []*regexp.Regexp{
	regexp.MustCompile(`(image: "?liveroute):1`), regexp.MustCompile(`(access_token=)[\w-]+`), regexp.MustCompile(`(liveroute-config)-\w+`),
	regexp.MustCompile(`(/secrets/)tenant-`), regexp.MustCompile(`(secretName: liveroute)-tenants`),
}

func evened(text string, err error) (string, error) {
	for _, pattern := range spelled {
		text = pattern.ReplaceAllString(text, "$1")
	}
	return text, err
}

// The objects are generated, but not the lists of them, nor the patches with which components change the base.
func TestChartAndKustomizeAgree(t *testing.T) {
	overlays, _ := filepath.Glob(filepath.Join(stack.Root(), "config/overlays/*"))
	examples, _ := filepath.Glob(filepath.Join(stack.Root(), "config/chart/examples/*"))
	if len(overlays) == 0 || len(overlays) != len(examples) {
		t.Fatalf("%d overlays, but %d examples", len(overlays), len(examples))
	}
	for _, dir := range overlays {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			values := read(t, "config/chart/examples/"+filepath.Base(dir)+".yaml")
			chart := parse(evened(template(t, values)))(t).common(t)
			kustomized := parse(evened(run(t, programs.Kubectl, "", "kustomize", dir)))(t).common(t)
			if filepath.Base(dir) == "tenants" { // that component leaves these to the operator
				for _, key := range []string{"team-a/liveroute-routes", "team-b/liveroute-routes", "traefik-internal/liveroute-traefik"} {
					kustomized["RoleBinding "+key] = maps.Clone(chart["RoleBinding "+key])
					if chart["RoleBinding "+key] == nil {
						t.Errorf("the chart lacks the RoleBinding %s", key)
					}
				}
			}
			if diff := cmp.Diff(kustomized, chart); diff != "" {
				t.Errorf("- kustomize, + chart:\n%s", diff)
			}
		})
	}
}

func sourceMatches(t *testing.T, pattern string) (all []string) {
	files, _ := filepath.Glob(filepath.Join(stack.Root(), "function/internal/settings/*.go"))
	for _, file := range files {
		if text, _ := os.ReadFile(file); !strings.HasSuffix(file, "_test.go") {
			for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
				all = append(all, string(match[1]))
			}
		}
	}
	if len(all) < 20 {
		t.Fatalf("only %v match %s", all, pattern)
	}
	return all
}

func TestValuesCoverEverySetting(t *testing.T) {
	// The comments in values.yaml hold a value for each.
	_, commented, _ := strings.Cut(read(t, "config/chart/values.yaml"), "\nsettings:\n")
	commented, _, _ = strings.Cut(commented, "\n\n")
	env := parse(template(t, "settings:\n"+strings.ReplaceAll(commented, "\n  # ", "\n  ")))(t).env()
	maps.Copy(env, parse(template(t, "namespaces: [a]"))(t).env())
	maps.Copy(env, parse(template(t, "namespaces: [a, b]"))(t).env())
	for _, variable := range sourceMatches(t, `"((?:LIVEROUTE|K)_[A-Z_]+)"`) {
		if env[variable] == nil && env[variable+"_FILE"] == nil && variable != "K_SERVICE" && variable != "LIVEROUTE_URL" {
			t.Errorf("no value sets %s", variable)
		}
	}
	for variable, want := range map[string]string{
		"LIVEROUTE_TRAEFIK_API_PORT": "8080", "LIVEROUTE_ENTRYPOINT_PORTS": "web=8000", "LIVEROUTE_TARGET_CIDRS": "10.1.0.0/16",
		"LIVEROUTE_ALLOW_ANONYMOUS": "false", "K_CE_OVERRIDES": `{"extensions":{"site":"zurich"}}`,
	} {
		if env[variable] != want {
			t.Errorf("%s is %v, want %s", variable, env[variable], want)
		}
	}

	schema := values[obj](t, "config/chart/values.schema.json")
	fields := at(schema, "properties", "tenants", "additionalProperties", "properties").(obj)
	maps.Copy(fields, at(schema, "properties", "classes", "additionalProperties", "properties").(obj))
	for _, field := range sourceMatches(t, `"(?:LIVEROUTE_[A-Z_]+)?", "([a-z]\w+)"`) {
		if fields[field] == nil {
			t.Errorf("the schema lacks the field %s", field)
		}
	}
}

func TestChartRefusesMistakes(t *testing.T) {
	for values, want := range map[string]string{
		"namespace: jhub":                                               "namespace",
		"settings: {entrypoints: [web]}":                                "entrypoints",
		"settings: {confirm: metrics}":                                  "confirm",
		"settings: {confirm: api}":                                      "confirm",
		"settings: {tls: 'on'}":                                         "tls",
		"settings: {traefikService: null}":                              "set settings.traefikService",
		"settings: {gatewayService: a/b}":                               "needs settings.gateway too",
		"classes: {b: {gateway: b, gatewayService: a/b}}":               "gateway",
		"pods: {enabled: true}":                                         "pods",
		"eventing: {enable: true}":                                      "enable",
		"tenants: {a: {namespaces: [a], host_: x}}":                     "host_",
		"tenants: {a: {}}":                                              "set tenants.a.namespaces",
		"tenants: {a: {namespaces: [a], classes: [gone]}}":              "names gone",
		"tenants: {a: {namespaces: [a], tokenFile: /secrets/a}}":        "tenants.a.tokenFile names no file",
		"{existingSecret: s, tenants: {default: {eventTokenFile: /a}}}": "eventTokenFile names no file",
		"classes: {b: {ingressClass: b}}":                               "set classes.b.traefikService",
		"settings: {labels: {v: 20250101}}":                             "want string",
		"eventing: {enabled: true, brokerClass: Kafka}":                 "set eventing.ingress",
		"{eventing: {enabled: true}, settings: {sink: 'http://a'}}":     "leave settings.sink out",
		"namespaces: [jhub, 'jhub-*']":                                  "needs allNamespaces",
		"{namespaces: ['jhub-*'], allNamespaces: true}":                 "need one that is not a pattern",
		"services: {enabled: true}":                                     "services.enabled needs eventing.enabled",
		"{existingSecret: s, eventing: {enabled: true, oidc: false}}":   "event-token of existingSecret",
	} {
		if _, err := template(t, values); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], want) {
			t.Errorf("%s gave %v, want an error with %q", values, err, want)
		}
	}
}

func TestChartWithPatterns(t *testing.T) {
	const rest = "allNamespaces: true, eventing: {enabled: true}, dask: {enabled: true}, jupyterhub: {enabled: true}}"
	for values, want := range map[string]string{
		"{namespaces: ['jhub-*', jhub], " + rest:           "dask routes token-review watch-dask watch-records",
		"{tenants: {a: {namespaces: [a, 'a-*']}}, " + rest: "routes token-review",
	} {
		all := parse(template(t, values))(t)
		var everywhere []string
		for key := range all {
			if role, ok := strings.CutPrefix(key, "ClusterRoleBinding /liveroute-"); ok {
				everywhere = append(everywhere, role)
			} else if strings.Contains(key, "*") {
				t.Errorf("%s is in a pattern", key)
			}
		}
		source, watchesAll := all["Deployment liveroute/liveroute-source"]
		if _, restarts := all["ApiServerSource liveroute/dask"]; restarts == watchesAll {
			t.Errorf("%s has an ApiServerSource: %t", values, restarts)
		}
		if slices.Sort(everywhere); strings.Join(everywhere, " ") != want || watchesAll != strings.Contains(want, "watch") {
			t.Errorf("%s binds %v in all namespaces, and watches all: %t", values, everywhere, watchesAll)
		}
		if selected := fmt.Sprint(source); watchesAll && !strings.Contains(selected, `tenant":"default"`) {
			t.Errorf("the Broker would get other tenants' records: %s", selected)
		}
	}
}

func TestChartsTokens(t *testing.T) {
	made := parse(template(t, "{tenants: {a: {namespaces: [a]}}, eventing: {enabled: true, oidc: false}}"))(t)
	data := made["Secret liveroute/liveroute"]["data"].(obj)
	distinct := map[any]bool{}
	for _, key := range []string{"token", "event-token", "sweep-token", "tenant-a"} {
		distinct[data[key].(string)] = true
	}
	var secret struct{ Data map[string][]byte }
	text, _ := yaml.Marshal(obj{"data": data})
	_ = yaml.Unmarshal(text, &secret)
	if uri := at(made["Trigger liveroute/requests"], "spec", "subscriber", "uri"); len(distinct) != 4 || uri != "/?access_token="+string(secret.Data["event-token"]) {
		t.Errorf("%d distinct tokens, and the Trigger has %v", len(distinct), uri)
	}

	// GitOps renders again and again, and must get the same each time.
	const own = "{existingSecret: mine, tenants: {a: {namespaces: [a]}}, eventing: {enabled: true}}"
	first, second := parse(template(t, own))(t), parse(template(t, own))(t)
	if diff := cmp.Diff(first, second); diff != "" || first["Secret liveroute/liveroute"] != nil || at(first.template(), "spec", "volumes", 0, "secret", "secretName") != "mine" {
		t.Errorf("with existingSecret, the chart still has tokens of its own: %s", diff)
	}
}

func TestTwoReleasesShareNoObject(t *testing.T) {
	const values = "{namespaces: [shared], users: [{kind: Group, name: g}], eventing: {enabled: true}, services: {enabled: true}}"
	other := parse(template(t, values, "-n", "other"))(t)
	for key := range parse(template(t, values))(t) {
		if other[key] != nil {
			t.Errorf("both have %s", key)
		}
	}
}

// YAML would read some names as numbers, booleans or null, and the longest must leave room for what the chart adds.
func TestAnyNameThatKubernetesAllowsStaysText(t *testing.T) {
	for _, name := range []string{"123", "1e3", "true", "no", "null", strings.Repeat("a", 63)} {
		values := fmt.Sprintf(`{namespaces: [%[1]q], existingSecret: %[1]q, users: [{kind: Group, name: %[1]q}], knativeServingNamespace: %[1]q,
 tenants: {%[1]q: {namespaces: [%[1]q], classes: [%[1]q], maxRoutes: 1000000}}, classes: {%[1]q: {traefikService: "%[1]s/%[1]s"}},
 eventing: {enabled: true, senders: [%[1]q]}, jupyterhub: {broker: true}, dask: {enabled: true}, services: {enabled: true}}`, name)
		var check func(where, key string, value any)
		check = func(where, key string, value any) {
			switch v := value.(type) {
			case obj:
				for key, member := range v {
					check(where, key, member)
				}
			case []any:
				for _, item := range v {
					check(where, key, item)
				}
			default:
				text, isText := v.(string)
				if slices.Contains([]string{"name", "namespace", "values", "value", "secretName", "sub", "resourceNames"}, key) && (!isText || len(text) > 253) {
					t.Errorf("with the name %s, %s has the %s %v", name, where, key, v)
				}
			}
		}
		all := parse(template(t, values, "-n", name))(t)
		for where, object := range all {
			check(where, "", object)
		}
		config := at(all["Service "+name+"/liveroute"], "spec", "template", "metadata", "annotations", "liveroute.dev/config")
		if !strings.Contains(config.(string), "maxRoutes: 1000000\n") {
			t.Errorf("the file of tenants is\n%s", config)
		}
	}
}
