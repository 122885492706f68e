package lifecycle

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
)

// No annotation routes anything but the Service's own ports, at the operator's
// path, and a driver's internal port only if it is named.
func FuzzAnnotations(f *testing.F) {
	f.Add("spark-ui, 9000;9000", "False", "true")
	f.Add("", "", "")
	f.Add("../x", "1", "false")
	tenant := &settings.Tenant{Namespaces: []string{"jobs"}, Classes: []string{"default"}, ServiceRoute: "/svc/{name}/{port}"}
	f.Fuzz(func(t *testing.T, ports, strip, spark string) {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
			Namespace: "jobs", Name: "etl", Annotations: map[string]string{portsAnnotation: ports, stripAnnotation: strip, sparkAsks: spark},
		}}
		targets := map[string]string{}
		for name, port := range map[string]int32{"rpc": 7078, "spark-ui": 4040, "upload": 9000} {
			service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{Name: name, Port: port, Protocol: corev1.ProtocolTCP})
			targets["/svc/etl/"+name] = fmt.Sprint("http://etl:", port)
		}
		all, err := wishes(tenant, service, nil)
		if err != nil && (!route.AsProblem(err).Lasting() || len(err.Error()) > 1000) {
			t.Fatalf("not a short refusal: %v", err)
		}
		for _, w := range all {
			named := strings.Contains(strings.ToLower(ports), "rpc") || strings.Contains(ports, "7078")
			if w.Route.Target != targets[w.Route.Path] || (w.Port == "rpc" && !named) {
				t.Fatalf("got %+v", w)
			}
			delete(targets, w.Route.Path)
		}
	})
}
