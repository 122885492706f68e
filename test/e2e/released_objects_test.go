package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/liveroute/liveroute/test/sandbox"
)

// released is a namespace as the released program left it. The files in
// testdata/format-1 and format-3 are that program's own output, so never edit them to fit.
type released struct {
	*env
	// blanks holds what differs between runs, by the name that stands for it in the files as {{name}}.
	blanks map[string]string
}

var releasedSetup = setup{roles: tenantRoles, traefik: []string{"--providers.kubernetescrd.allowexternalnameservices=true"}}

// releasedSurroundings makes the backends and settings that the released program met.
func (e *env) releasedSurroundings() released {
	r := released{e, map[string]string{
		"namespace": e.ns,
		"stamp":     time.Now().Add(-time.Minute).UTC().Format(time.RFC3339Nano),
		"expires":   time.Now().Add(time.Hour).UTC().Format(time.RFC3339Nano),
	}}
	secure, certificate := e.tlsPod("secure", "secure")
	backends := []backend{secure, e.backend("outside", sandbox.NewIP(), backendPort)}
	for _, name := range []string{"app", "web", "blue", "hub", "ada", "staged"} {
		backends = append(backends, e.pod(name))
	}
	for _, b := range backends {
		r.blanks["ip:"+b.name] = b.ip
	}
	for _, pod := range must(e.cluster.Client.CoreV1().Pods(e.ns).List(e.Context(), metav1.ListOptions{}))(e).Items {
		r.blanks["uid:Pod/"+pod.Name] = string(pod.UID)
	}
	r.blanks["uid:Service/web"] = string(e.service("web").UID)
	e.service("hub")
	e.service("secure", func(s *corev1.Service) { s.Spec.Ports[0].Port, s.Spec.Ports[0].TargetPort.IntVal = 443, 8443 })
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {ca.crt: %q}}`, certificate)
	e.ok(sandbox.AddName("db."+e.ns+".example", r.blanks["ip:outside"]))
	e.setup.vars = vars{
		"LIVEROUTE_CONFIG":            e.file("classes: {default: {ports: {5432: tcp}}}"),
		"LIVEROUTE_BACKEND_CA_SECRET": "ca",
		"LIVEROUTE_TARGET_CIDRS":      r.blanks["ip:outside"],
		"LIVEROUTE_TARGET_DOMAINS":    e.ns + ".example",
	}
	return r
}

func (r released) fill(text string) []byte {
	for name, value := range r.blanks {
		text = strings.ReplaceAll(text, "{{"+name+"}}", value)
	}
	if _, rest, found := strings.Cut(text, "{{"); found {
		r.Fatalf("nothing fills in {{%.60s", rest)
	}
	return []byte(text)
}

func (r released) read(file string) string {
	return string(must(os.ReadFile(testdata(file)))(r))
}

// createObjects writes what the released program wrote. Owners come first in the file.
func (r released) createObjects(file string) {
	for line := range strings.Lines(r.read(file)) {
		object := &unstructured.Unstructured{}
		r.ok(object.UnmarshalJSON(r.fill(line)))
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		options := metav1.CreateOptions{FieldManager: "liveroute", FieldValidation: metav1.FieldValidationStrict}
		object = must(r.cluster.Dynamic.Resource(resource).Namespace(r.ns).Create(r.Context(), object, options))(r)
		r.blanks["uid:"+object.GetKind()+"/"+object.GetName()] = string(object.GetUID())
	}
}

// answer decodes what the released program answered to a GET.
func (r released) answer(path string, into any) {
	var answers map[string]json.RawMessage
	r.ok(json.Unmarshal(r.fill(r.read("format-1/answers.json")), &answers))
	r.ok(json.Unmarshal(answers[path], into))
}

// lacks returns where the JSON value got does not hold all of want. Its objects may have more fields.
func lacks(where string, got, want any) (faults []string) {
	switch want := want.(type) {
	case obj:
		if got, ok := got.(obj); ok {
			for name := range want {
				faults = append(faults, lacks(where+"."+name, got[name], want[name])...)
			}
			return faults
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				faults = append(faults, lacks(fmt.Sprintf("%s[%d]", where, i), got[i], want[i])...)
			}
			return faults
		}
	default:
		if got == want {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s: got %s, want %s", where, encode(got), encode(want))}
}
