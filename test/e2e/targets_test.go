package e2e

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

func TestServiceTargets(t *testing.T) {
	onBothLines(t, setup{}, func(e *env) {
		e.pod("hub")
		service := e.service("hub", func(s *corev1.Service) { s.Spec.Ports[0].Port = 8081 })
		for _, target := range []string{
			"http://hub:8081", "hub:8081", "HTTP://Hub." + e.ns + ":8081/", "http://hub." + e.ns + ".svc:8081",
			"http://hub." + e.ns + ".svc.cluster.local.:8081", "http://" + service.Spec.ClusterIP + ":8081",
		} {
			e.add(to("/hub", target))
			e.wantServed("/hub", "hub")
			equal(e, "target", e.list()[0].Target, target)
			equal(e, "objects", e.kinds(), "IngressRoute")
		}
		e.post(to("/hub", "http://hub")).refused(route.Invalid, "no TCP port 80", "8081")

		e.service("late")
		e.impatient().stalls(to("/late", "http://late"), "Service late has no ready endpoints")
		answer := inBackground(func() response { return e.post(to("/late", "http://late")) })
		e.pod("late")
		answer().want(http.StatusOK)
		e.wantServed("/late", "late")
	})
}

func TestTargetRule(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1})
	other := uniqueName("other")
	e.ok(cluster.CreateNamespace(t.Context(), other))
	theirs, finished, nobodys := e.podIn(other, "theirs", "theirs"), e.pod("finished"), e.backend("outside", sandbox.NewIP(), 80)
	e.finishPod("finished")
	nodeIP := sandbox.NewIP()
	onNode := must(cluster.Client.CoreV1().Pods(e.ns).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "on-node"},
		Spec:       corev1.PodSpec{HostNetwork: true, NodeName: stack.NodeName, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}, metav1.CreateOptions{}))(t)
	must(cluster.MarkRunning(t.Context(), onNode, nodeIP))(t)
	e.service("alias", func(s *corev1.Service) {
		s.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "db." + other + ".svc.cluster.local"}
	})

	for _, target := range []string{theirs.url, finished.url, nobodys.url, nodeIP} {
		e.post(to("/x", target)).refused(route.Forbidden, "LIVEROUTE_TARGET_CIDRS")
	}
	for _, target := range []string{"http://db." + other, "https://docs.example.org/v2/", "http://alias"} {
		e.post(to("/x", target)).refused(route.Forbidden, "LIVEROUTE_TARGET_DOMAINS")
	}
	e.post(to("/x", "http://missing")).refused(route.Invalid, "no Service missing")
	e.post(obj{"target": theirs.url, "namespace": other}).refused(route.Forbidden, "namespace")
	e.post(obj{"target": theirs.url, "class": "other"}).refused(route.Forbidden, "class")
	equal(t, "objects", e.kinds(), "")

	id := e.startFunction(vars{"LIVEROUTE_TARGET_CIDRS": "2001:db8:1::/48, " + nobodys.ip + "/32"}).add(to("/x", nobodys.ip)).ID
	e.wantServed("/x", "outside")
	equal(t, "owner", e.ownerOf(id), "[]")
	e.post(to("/y", e.objects(services)[0].GetName())).refused(route.Forbidden, "belongs to another route")

	second := e.backend("dual", must(sandbox.NewIPv6())(t), backendPort)
	must(cluster.CreatePod(t.Context(), e.ns, "dual", nil, sandbox.NewIP(), second.ip))(t)
	equal(t, "owner", e.ownerOf(e.add(to("/dual", strings.ToUpper(second.url))).ID), "[Pod/dual]")
	e.wantServed("/dual", "dual")
}

func TestHTTPS(t *testing.T) {
	onBothLines(t, setup{vars: vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"}}, func(e *env) {
		a := e.pod("a")
		certificate, key, err := stack.Certificate("own.example")
		e.ok(err)
		e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {tls.crt: %q, tls.key: %q}}`, certificate, key)
		for host, f := range map[string]*function{"default.example": e.function, "own.example": e.startFunction(vars{"LIVEROUTE_TLS": "secret:own"})} {
			equal(e, "url", f.add(obj{"host": host, "path": "/a", "target": a.url}).Status.URL, "https://"+host+"/a")
			for _, t := range e.traefiks {
				page := must(stack.Fetch(e.Context(), "https://"+t.WebSecure+"/a", host))(e)
				equal(e, "backend", page.Header.Get(backendHeader), "a")
				equal(e, "certificate", page.Certificate, host)
			}
			e.wantServed(host+"/a", "")
		}
	})
}

func TestLabelsReachATraefikWithASelector(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, vars: vars{"LIVEROUTE_LABELS": "edge=public"}})
	e.patch(stack.TraefikResource("tlsstores"), "default", obj{"metadata": obj{"labels": obj{"edge": "public"}}})
	e.traefiks = e.startTraefiks(1, "--providers.kubernetescrd.labelselector=edge=public")
	e.publishReplicas(e.traefiks...)
	r := obj{"path": "/a", "target": e.pod("a").url, "stripPrefix": true}
	e.impatient(vars{"LIVEROUTE_LABELS": ""}).stalls(r, "labels")
	e.add(r)
	e.wantServed("/a", "a")
	for _, object := range e.objects() {
		equal(t, object.GetKind()+"'s label", object.GetLabels()["edge"], "public")
	}
}

func TestACertificateForEachHost(t *testing.T) {
	onBothLines(t, setup{replicas: 1, vars: vars{"LIVEROUTE_TLS": "default", "LIVEROUTE_ENTRYPOINTS": "websecure"}}, func(e *env) {
		a, hosts := e.pod("a"), []string{"one.example", "two.example"}
		var list []obj
		for _, host := range hosts {
			certificate, key, err := stack.Certificate(host)
			e.ok(err)
			e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {tls.crt: %q, tls.key: %q}}`, host, certificate, key)
			list = append(list, obj{"secretName": host})
			e.add(at(host, "/", a.url))
		}
		e.patch(stack.TraefikResource("tlsstores"), "default", obj{"spec": obj{"certificates": list}})
		for _, host := range hosts {
			e.eventually(func() error {
				page, _ := stack.Fetch(e.Context(), "https://"+e.traefiks[0].WebSecure+"/", host)
				return is("certificate and backend", page.Certificate+" "+page.Header.Get(backendHeader), host+" a")
			})
		}
	})
}
