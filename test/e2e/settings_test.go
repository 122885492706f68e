package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// Routes follow their class's settings, and those of its Traefik.

func TestSweepFollowsTheSettings(t *testing.T) {
	e := onTraefik3(t, setup{replicas: 1, roles: tenantRoles})
	outside := e.backend("outside", sandbox.NewIP(), backendPort)
	with := func(class, tenant string) *function {
		return e.startFunction(vars{"LIVEROUTE_CONFIG": e.file(fmt.Sprintf("{classes: {default: {%s}}, tenants: {default: {%s}}}", class, tenant))})
	}
	e.function = with(`labels: {public: "yes"}, annotations: {dns: public}, publicURL: "http://old.example"`, "targetCIDRs: "+outside.ip)
	strip := func(r obj) obj { r["stripPrefix"] = true; return r }
	listed, unlisted := e.add(strip(to("/a", e.pod("a").url))).ID, e.add(strip(to("/outside", outside.url))).ID
	e.editRecord(unlisted, func(record obj) { // as format 1 was first written
		delete(record, "fromClass")
		record["format"] = 1
	})
	e.patch(ingressRoutes, "lr-"+listed, obj{"metadata": obj{"labels": obj{"team": "x"}, "annotations": obj{"note": "y"}}})
	e.driverService("a", `{liveroute.dev/ports: upload}`)
	e.serviceEvent("a")

	for class, want := range [][2]string{{`labels: {internal: "yes"}, annotations: {zone: internal},`, " yes  internal"}, {"", "   "}} {
		e.function = with(want[0]+` publicURL: "https://new.example"`, "")
		report := e.sweep()
		contains(t, fmt.Sprint(report.Complete, report.Warnings), "true", unlisted+` "/outside"`, "LIVEROUTE_TARGET_CIDRS")
		for _, object := range e.objects() {
			labels, annotations := object.GetLabels(), object.GetAnnotations()
			got := labels["public"] + " " + labels["internal"] + " " + annotations["dns"] + " " + annotations["zone"]
			equal(t, fmt.Sprint("class ", class, ": ", object.GetKind(), " ", object.GetName()), got, want[1])
		}
	}
	record := e.object(ingressRoutes, "lr-"+listed)
	equal(t, "what others added", record.GetLabels()["team"]+record.GetAnnotations()["note"], "xy")
	equal(t, "url", e.object(services, "a").GetAnnotations()["liveroute.dev/url-upload"], "https://new.example/svc/"+e.ns+"/a/upload/")
	e.wantServed("/outside", "outside")
}

func TestEntryPointThatDemandsClientCertificates(t *testing.T) {
	onBothLines(t, setup{replicas: 1, vars: vars{"LIVEROUTE_ENTRYPOINTS": "websecure", "LIVEROUTE_TLS": "default"}}, func(e *env) {
		certificate, key, err := stack.Certificate("client")
		e.ok(err)
		client := must(tls.X509KeyPair(certificate, key))(e)
		e.apply(`{apiVersion: v1, kind: Secret, metadata: {name: clients}, stringData: {tls.ca: %q}}
---
{apiVersion: traefik.io/v1alpha1, kind: TLSOption, metadata: {name: mutual}, spec: {clientAuth: {secretNames: [clients], clientAuthType: RequireAndVerifyClientCert}}}`, certificate)
		a := e.pod("a")
		wantMutual := func(host string) {
			e.Helper()
			for want, certificates := range map[string][]tls.Certificate{"": nil, "a": {client}} {
				req := must(http.NewRequestWithContext(e.Context(), http.MethodGet, "https://"+e.traefiks[0].WebSecure+"/a", nil))(e)
				req.Host = host
				got, config := "", &tls.Config{ServerName: host, InsecureSkipVerify: true, Certificates: certificates}
				if resp, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: config}).RoundTrip(req); err == nil {
					got = resp.Header.Get(backendHeader)
					_ = resp.Body.Close()
				}
				equal(e, fmt.Sprint(host, " with ", len(certificates), " certificates"), got, want)
			}
		}
		e.startFunction(vars{"LIVEROUTE_TLS_OPTIONS": "mutual"}).add(at("class.example", "/a", a.url))
		wantMutual("class.example")
		before := e.add(at("before.example", "/a", a.url)).ID

		e.traefiks = e.startTraefiks(1, "--entrypoints.websecure.http.tls.options="+e.ns+"-mutual@kubernetescrd", "--providers.kubernetescrd.allowcrossnamespace=true")
		e.publishReplicas(e.traefiks...)
		equal(e, "the state of a route from before", e.get(before).result().Status.State, route.Pending)
		e.sweep()
		wantMutual("before.example")
		for host, f := range map[string]*function{"bare.example": e.function, "secret.example": e.startFunction(vars{"LIVEROUTE_TLS": "secret:default-certificate"})} {
			equal(e, "url", f.add(at(host, "/a", a.url)).Status.URL, "https://"+host+"/a")
			wantMutual(host)
		}
		e.post(to("/a", a.url)).refused(route.Invalid, "host is required", "LIVEROUTE_TLS_OPTIONS")
	})
}
