package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveroute/liveroute/kube/record"
)

// The files in testdata/format-3 are what the last release with that format wrote, among the surroundings that are made here.

// format3 makes the pods that a file's routes lead to.
func (e *env) format3(names ...string) (released, map[string]backend) {
	r := released{e, map[string]string{"namespace": e.ns, "stamp": time.Now().Add(-time.Minute).UTC().Format(time.RFC3339Nano)}}
	backends := map[string]backend{}
	for _, name := range names {
		backends[name], _ = e.tlsPod(name, name)
		r.blanks["ip:"+name], r.blanks["uid:Pod/"+name] = backends[name].ip, string(e.object(pods, name).GetUID())
	}
	return r, backends
}

var (
	format3Pods    = []string{"hub", "ada", "named", "left", "right", "db", "gone"}
	format3Harm    = setup{replicas: 1, traefik: slices.Concat(tlsOnWebsecure, lowRedirect), vars: onBothEntryPoints}
	format3Gateway = setup{replicas: 1, vars: vars{"LIVEROUTE_PUBLIC_URL": "https://hub.example"}}
)

func (e *env) formats() string {
	var all []string
	for _, object := range e.objects() {
		var stored struct{ Format int }
		if json.Unmarshal([]byte(object.GetAnnotations()[record.Annotation]), &stored) == nil {
			all = append(all, fmt.Sprint(stored.Format))
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), " ")
}

func TestFirstSweepMovesRoutesToTheirPods(t *testing.T) {
	test := func(file string) func(*env) {
		return func(e *env) {
			r, backends := e.format3(format3Pods...)
			r.createObjects(file)
			paths := map[string][]string{"/": {"hub"}, "/user/ada": {"ada"}, "/named": {"named"}, "/app": {"left", "right"}}
			var stops []func()
			for path, names := range paths {
				e.eventually(func() error { return e.givesTo(path, names...) })
			}
			// This is the leak that the release had.
			e.finishPod("gone")
			e.handOn(backends["gone"], "early")
			e.eventually(func() error { return e.givesTo("/gone", "early") })
			for path, names := range paths {
				stops = append(stops, e.trafficEvery(10*time.Millisecond, path, names...))
			}
			equal(e, "formats", e.formats(), "3")
			e.cli(0, "", "sweep", "--after-upgrade")
			for _, stop := range stops {
				stop()
			}
			equal(e, "formats, and slices that liveroute wrote", fmt.Sprint(e.formats(), len(e.objects(endpointSlices))), "40")
			equal(e, "routes, and the Hub's", e.paths()+" "+e.chpKeys(), "/ /app /named /user/ada db.example /|/user/ada")
			equal(e, "repairs by the next sweep", len(e.sweep().Repaired), 0)
			e.wantCertificate("db.example", "db")
			e.ok(e.strays())

			e.process.Kill()
			for _, name := range []string{"hub", "ada", "named", "left"} {
				e.finishPod(name)
				e.handOn(backends[name], "after-"+name)
			}
			for path := range paths {
				e.eventually(func() error { return e.givesTo(path, "", "right") })
			}
		}
	}
	t.Parallel()
	t.Run("auto", func(t *testing.T) { onBothLines(t, setup{}, test("format-3/auto.jsonl")) })
	t.Run("traffic", func(t *testing.T) {
		test("format-3/traffic.jsonl")(onTraefik3(t, setup{vars: byTraffic}))
	})
	t.Run("Gateway", func(t *testing.T) { test("format-3/gateway.jsonl")(onGateway(t, setup{})) })
}

func TestSweepMendsTheHarmThatTheReleaseDid(t *testing.T) {
	onBothLines(t, format3Harm, func(e *env) {
		e.theirs()
		sites := e.guardedSites("released.example")
		sites["http://hub.example/hub/login"], sites["http://other.example/docs"] = "301", "301"
		r, _ := e.format3("hub")
		r.createObjects("format-3/harm.jsonl")
		for at, unharmed := range sites {
			e.eventually(func() error { return is("harm at "+at, e.meets(e.traefiks[0], at) != unharmed, true) })
		}
		report := e.sweep()
		contains(e, fmt.Sprint(report.Complete, report.Warnings), "true", "withdrawn", "their-bank", "their-vault")
		e.eventually(func() error { return sites.unharmed(e) })
		e.ok(bystanders{"https://hub.example/hub/login": "default.example 200 hub", "https://other.example/docs": "default.example 200 hub"}.unharmed(e))
		withdrawn := idOf("bank.released.example", "/docs")
		e.pending(withdrawn, "withdrawn", "their-bank")
		equal(e, "repairs by the next sweep", len(e.sweep().Repaired), 0)

		e.moveOut(neighbour{"their-bank", `{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: their-bank}}`})
		equal(e, "repaired once the neighbour has gone", fmt.Sprint(e.sweep().Repaired), sorted(withdrawn))
		e.ok(bystanders{"https://bank.released.example/docs": "default.example 200 hub"}.unharmed(e))
	})
}

func TestSweepMendsTheHarmThatTheReleaseDidOnAGateway(t *testing.T) {
	e := onGateway(t, format3Gateway)
	e.theirs()
	sites := e.redirectingGateway()
	r, _ := e.format3("hub")
	r.createObjects("format-3/gateway-harm.jsonl")
	for at, unharmed := range sites {
		e.eventually(func() error { return is("harm at "+at, e.meets(e.traefiks[0], at) != unharmed, true) })
	}
	e.sweepUntilComplete()
	sites["https://hub.example/login"], sites["https://a.example/app"] = "default.example 200 hub", "default.example 200 hub"
	e.ok(sites.unharmed(e))
}
