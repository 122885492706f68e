package e2e

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/test/sandbox"
	"github.com/liveroute/liveroute/test/stack"
)

// targeting is how a route names its backend.
type targeting int

const (
	byIP targeting = iota
	byPodName
	byService
	bySelector
	bySplit // between two pods' IPs
)

// slot is one route of the soak. It has backends of its own, so an answer tells which route gave it.
type slot struct {
	name      string
	team      *team
	identity  route.Identity
	targeting targeting
	// options are the fields that every other version of the route has.
	options obj
	// rival takes the route's requests while shadowed is set.
	rival    *neighbour
	shadowed bool
	// gated is set if only ada may enter, and in every other version bob too.
	gated bool

	mu       sync.Mutex
	backends [3]*resident
}

// resident is a pod at an address, whose server answers with the name of whoever lives there now.
type resident struct {
	name, pod, ip string
	occupant      *atomic.Pointer[occupant]
}

type occupant struct {
	name        string
	certificate tls.Certificate
}

// world is two tenants' routes of every kind, and their neighbours.
type world struct {
	*env
	teams [2]*team
	slots []*slot
	// login is nil unless the class shared has one.
	login *soakLogin

	mu        sync.Mutex
	handovers []handover
	// bystanders are the neighbours whose clients must notice nothing.
	bystanders bystanders
	leftovers  []func() // delete the pods that have no part any more
}

// handover is the time in which a backend's address passed to a stranger.
type handover struct {
	slot              *slot
	backend, stranger string
	start, end        time.Time
	// final is set if the backend's routes are to end with it.
	final bool
}

func (e *env) newWorld(withTCP bool) *world {
	w := &world{env: e}
	for i, name := range []string{"alpha", "beta"} {
		w.teams[i] = &team{env: e.inNamespace(), name: name}
	}
	alpha, beta := w.teams[0], w.teams[1]
	namespaces := strings.Join([]string{e.ns, alpha.ns, beta.ns}, ",")
	if e.setup.traefik = append(e.setup.traefik, "--providers.kubernetescrd.namespaces="+namespaces); e.setup.gateway {
		e.setup.traefik = append(e.setup.traefik, "--providers.kubernetesgateway.namespaces="+namespaces)
		e.gateway(webListener + "," + passthroughListener + `, {name: https, protocol: HTTPS, port: 8443, hostname: s.b.example,
  tls: {certificateRefs: [{name: default-certificate}]}, allowedRoutes: {namespaces: {from: All}}}`)
	}
	if !e.setup.gateway {
		e.setup.traefik = append(e.setup.traefik, tlsOnWebsecure...)
	}
	e.traefiks[0].Kill()
	e.traefiks = e.startTraefiks(1, e.setup.traefik...)
	e.theirs()
	w.bystanders = bystanders{}
	if !e.setup.gateway {
		w.bystanders = e.guardedSites(e.ns + ".example")
	}

	web := func(class, host, path string) route.Identity {
		return route.Identity{Class: class, Protocol: route.HTTP, Host: host, Path: path}
	}
	sni := func(host string) route.Identity {
		return route.Identity{Class: "shared", Protocol: route.Passthrough, Host: host}
	}
	rival := func(n neighbour) *neighbour { return &n }
	w.slots = []*slot{
		{name: "root", team: alpha, identity: web("default", "", "/"), targeting: byService, rival: rival(e.site("rival-root", "hub.example"))},
		{name: "user", team: alpha, identity: web("default", "", "/user/ada"), options: obj{"errorPage": obj{"target": "errors"}}, rival: rival(ingressRoute("rival-user", "PathPrefix(`/user`)", 0))},
		{name: "odd", team: alpha, identity: web("default", "", "/a+b/j%C3%B6rg"), targeting: byPodName, options: obj{"stripPrefix": true}},
		{name: "app", team: alpha, identity: web("shared", "a.example", "/app"), targeting: bySelector, options: obj{"index": "/lab"}, rival: rival(ingress("rival-app", "a.example", "/app", false))},
		{name: "split", team: alpha, identity: web("shared", "a.example", "/split"), targeting: bySplit, options: obj{"probe": obj{}, "sticky": true}},
		{name: "db", team: alpha, identity: sni("db.a.example"), rival: rival(ingress("rival-db", "db.a.example", "/", true))},
		{name: "shop", team: beta, identity: web("shared", "b.example", "/"), options: obj{"probe": obj{}, "errorPage": obj{"target": beta.pod("error-page").url}}},
		{name: "secure", team: beta, identity: web("secure", "s.b.example", "/api"), targeting: byService, options: obj{"stripPrefix": true}, rival: rival(ingress("rival-secure", "s.b.example", "/api/", true))},
		{name: "queue", team: beta, identity: sni("queue.b.example"), targeting: byService},
	}
	if withTCP {
		w.slots = append(w.slots, &slot{name: "port", team: beta, identity: route.Identity{Class: "shared", Protocol: route.TCP, Port: 5432}, targeting: byPodName})
	}
	if e.setup.gateway {
		w.fitToGateway()
	}
	if e.setup.login {
		w.addLogin()
	}
	alpha.service("errors")
	alpha.pod("filler")
	beta.pod("filler")
	for _, s := range w.slots {
		for i := range s.backends {
			name := fmt.Sprint(s.name, "-", i)
			if s.backends[i] = w.newResident(s, name, name); s.targeting == byService {
				s.team.service(name, func(service *corev1.Service) {
					service.Spec.Ports = []corev1.ServicePort{{Name: "http", Port: backendPort}, {Name: "tls", Port: 8443}}
				})
			}
		}
	}
	return w
}

// fitToGateway takes out what a Gateway refuses, and puts in rivals that outrank an HTTPRoute.
func (w *world) fitToGateway() {
	for _, s := range w.slots {
		delete(s.options, "errorPage")
		delete(s.options, "sticky")
		if strings.Contains(s.identity.Path, "%") {
			s.options = nil
		}
		if s.rival != nil && s.identity.Protocol == route.HTTP && s.identity.Path != "/" {
			*s.rival = httpRoute(s.rival.name, cmp.Or(s.identity.Host, "hub.example"), s.identity.Path, "method: GET")
		}
	}
}

// config returns the file of the two tenants, whose four classes are all on one Traefik.
func (w *world) config(confirm string) string {
	class := fmt.Sprintf("traefikService: %s/traefik, confirm: %s", w.ns, confirm)
	tcp, secure := "ports: {5432: tcp}", class+", entryPoints: websecure, tls: default"
	if w.login != nil {
		tcp += ", loginURL: " + w.login.URL
	}
	switch confirm {
	case "traffic":
		class, secure = class+", traefikAPIPort: 1", secure+", traefikAPIPort: 1"
	case "gateway":
		class = fmt.Sprintf("gatewayService: %s/traefik, gateway: %[1]s/edge", w.ns)
		tcp, secure = "", class+"/https"
	}
	return w.file(fmt.Sprintf(`classes:
  default: {%[1]s, publicURL: "http://hub.example"}
  shared: {%[1]s, publicURL: "http://edge.example", %[7]s}
  secure: {%[8]s}
  inheriting: {%[9]s}
tenants:
  alpha: {tokenFile: %[2]s, namespaces: [%[3]s], classes: [default, shared], sink: %[6]q}
  beta: {tokenFile: %[4]s, namespaces: [%[5]s], classes: [shared, secure, inheriting], sink: %[6]q}`,
		class, w.file("alpha"), w.teams[0].ns, w.file("beta"), w.teams[1].ns, w.sink.url, tcp, secure, strings.Replace(secure, ", tls: default", "", 1)))
}

func (w *world) newOccupant(name string) *occupant {
	certificate, key, err := stack.Certificate(name)
	w.ok(err)
	return &occupant{name, must(tls.X509KeyPair(certificate, key))(w)}
}

// serve starts a backend's servers, plain and TLS, at a new address.
func (w *world) serve(name, pod string) *resident {
	r := &resident{name: name, pod: pod, ip: sandbox.NewIP(), occupant: new(atomic.Pointer[occupant])}
	r.occupant.Store(w.newOccupant(name))
	handler := func(rw http.ResponseWriter, req *http.Request) {
		w.login.noteArrival(name, req)
		echo(r.occupant.Load().name)(rw, req)
	}
	w.env.serve(fmt.Sprint(r.ip, ":", backendPort), handler)
	secure := &http.Server{Handler: http.HandlerFunc(handler), ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &r.occupant.Load().certificate, nil },
	}}
	listener := must(stack.Listen(r.ip + ":8443"))(w)
	go func() { _ = secure.ServeTLS(listener, "", "") }()
	w.Cleanup(func() { _ = secure.Close() })
	return r
}

func (w *world) newResident(s *slot, name, pod string) *resident {
	r := w.serve(name, pod)
	w.createPod(s, pod, name, "ada", r.ip)
	return r
}

// createPod creates a pod as KubeSpawner does.
func (w *world) createPod(s *slot, name, app, user, ip string) {
	pod := must(w.cluster.Client.CoreV1().Pods(s.team.ns).Create(w.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}, Annotations: map[string]string{"hub.jupyter.org/username": user}},
		Spec:       corev1.PodSpec{NodeName: stack.NodeName, TerminationGracePeriodSeconds: new(int64), Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}, metav1.CreateOptions{}))(w)
	must(w.cluster.MarkRunning(w.Context(), pod, ip))(w)
}

// version returns a seeded version of a slot's route, and the state that it stands for.
func (s *slot) version(rng *rand.Rand) (obj, state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i, variant := rng.IntN(len(s.backends)), rng.IntN(2)
	b, next, port := s.backends[i], s.backends[(i+1)%len(s.backends)], backendPort
	if s.identity.Protocol == route.Passthrough {
		port = 8443
	}
	r, backends := s.ref(), b.name
	switch s.targeting {
	case byIP:
		r["target"] = fmt.Sprint(b.ip, ":", port)
	case byPodName:
		r["target"] = fmt.Sprint("pod/", b.pod, ":", port)
	case byService:
		r["target"] = fmt.Sprint("svc/", b.name, ":", port)
	case bySelector:
		r["destinations"] = []obj{{"selector": obj{"app": b.name}, "port": port}}
	case bySplit:
		r["destinations"], backends = []obj{{"target": fmt.Sprint(b.ip, ":", port)}, {"target": fmt.Sprint(next.ip, ":", port)}}, b.name+" "+next.name
	}
	if variant == 1 {
		maps.Copy(r, s.options)
	}
	if s.gated {
		r["allow"] = users([]string{"ada", "bob"}[:1+variant]...)
	}
	want := state{backends, variant}
	r["data"] = obj{"user": "ada", "state": want}
	return r, want
}

func (s *slot) ref() obj {
	var ref obj
	id := s.identity
	_ = json.Unmarshal(encode(route.Ref{Class: id.Class, Protocol: id.Protocol, Host: id.Host, Path: id.Path, Port: id.Port}), &ref)
	return ref
}

// url is where the route would be, for a time when it has no result.
func (s *slot) url() string {
	scheme := map[route.Protocol]string{route.HTTP: "http", route.Passthrough: "tls", route.TCP: "tcp"}[s.identity.Protocol]
	if s.identity.Class == "secure" {
		scheme = "https"
	}
	return scheme + "://" + cmp.Or(s.identity.Host, "hub.example") + s.identity.Path + "/lab"
}

func stateIn(data json.RawMessage) state {
	var in struct{ State state }
	_ = json.Unmarshal(data, &in)
	return in.State
}

// open requests a route's URL from each replica, as a client would, and returns who answered.
func (w *world) open(rawURL string) (names []string) { return w.openAs(w.usualVisitor(rawURL), rawURL) }

func (w *world) openAs(who visitor, rawURL string) (names []string) {
	u := must(url.Parse(rawURL))(w)
	for _, t := range w.traefiks {
		base := map[string]string{"http": "http://" + t.Web, "https": "https://" + t.WebSecure, "tls": "https://" + t.WebSecure, "tcp": "http://" + t.TCP}[u.Scheme]
		page, _ := stack.Fetch(w.Context(), base+u.RequestURI(), u.Hostname(), who...)
		if index := page.Header.Get("Location"); index != "" && !strings.Contains(index, "redirect_uri") {
			page, _ = stack.Fetch(w.Context(), base+must(url.Parse(index))(w).RequestURI(), u.Hostname(), who...)
		}
		names = append(names, page.Header.Get(backendHeader))
	}
	return names
}

// handOn has one of a slot's pods finish or move, and a stranger's pod take its address. It returns the first pod's name.
func (w *world) handOn(s *slot, i int) string {
	old, in := s.backends[i], s.team.env
	h := handover{slot: s, backend: old.name, start: time.Now(), final: s.targeting == byIP}
	var next *resident
	switch pod := uniqueName(s.name); s.targeting {
	case byPodName:
		next = w.serve(old.name, old.pod)
		in.setPodIP(old.pod, next.ip)
	case byIP:
		next = w.newResident(s, pod, pod)
		in.finishPod(old.pod)
	default:
		next = w.newResident(s, old.name, pod)
		in.finishPod(old.pod)
		in.awaitNoEndpoint(old.ip) // a ready for someone else's Service cannot vouch for more than its endpoints
	}
	stranger := uniqueName(strangerAt + old.name)
	old.occupant.Store(w.newOccupant(stranger))
	w.createPod(s, stranger, "stranger", "bob", old.ip)
	s.mu.Lock()
	s.backends[i] = next
	s.mu.Unlock()

	w.mu.Lock()
	defer w.mu.Unlock()
	h.stranger, h.end = stranger, time.Now()
	w.handovers = append(w.handovers, h)
	w.leftovers = append(w.leftovers, func() { in.deletePod(stranger) })
	if next.pod != old.pod {
		w.leftovers = append(w.leftovers, func() { in.deletePod(old.pod) })
	}
	return old.pod
}

// reshuffle has each rival be there with a chance. Which of the routes are shadowed stays so for a round.
func (w *world) reshuffle(rng *rand.Rand, chance float64) {
	var come, leave []neighbour
	for _, s := range w.slots {
		if there := rng.Float64() < chance; s.rival != nil && there != s.shadowed {
			if s.shadowed = there; there {
				come = append(come, *s.rival)
			} else {
				leave = append(leave, *s.rival)
			}
		}
	}
	w.moveIn(come...)
	w.moveOut(leave...)
}
