package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/gateway"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik"
)

// This is the one file that knows which proxies there are.

// bareOutputs returns one of each, without any class's settings.
func bareOutputs() []record.Output {
	return []record.Output{&traefik.Config{Class: new(probe.Class)}, &gateway.Config{Class: new(probe.Class)}}
}

// readClasses reads each class with its proxy.
func readClasses(sources map[string]source) map[string]*Class {
	classes := map[string]*Class{}
	var configs []*traefik.Config
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		s := sources[name]
		c := readClass(s, name)
		config := readTraefik(s, c)
		if ref := readGateway(s, c); ref != nil {
			c.useGateway(*ref)
			config.ByTraffic = true // to the other classes, it may be a Traefik of any version
		} else {
			c.useTraefik(s, config)
		}
		finish(s)
		c.replicas, c.proxyNamespaces = fmt.Sprint(c.ServiceNamespace, "/", c.ServiceName, config.APIs), append(c.proxyNamespaces, c.ServiceNamespace)
		if c.gateway != "" && c.ServiceName == "" {
			c.replicas = "Gateway " + c.gateway
		}
		classes[name], configs = c, append(configs, config)
	}
	for i, config := range configs {
		config.Others = slices.Concat(configs[:i], configs[i+1:])
		for _, other := range config.Others {
			classes[config.Name].Others = append(classes[config.Name].Others, classes[other.Name])
		}
	}
	return classes
}

func (c *Class) useGateway(ref gateway.Ref) {
	config := &gateway.Config{Class: &c.Class, Gateway: ref}
	c.Renderer.Output, c.proxyNamespaces, c.ignoresDask, c.gateway = config, []string{ref.Namespace}, true, ref.String()
	c.newProber = func(store *record.Store) *probe.Prober { return gateway.New(store, config) }
}

func (c *Class) useTraefik(s source, config *traefik.Config) {
	byService, byList := s.lookup("LIVEROUTE_TRAEFIK_SERVICE", "traefikService"), s.lookup("LIVEROUTE_TRAEFIK_API", "traefikAPI")
	if byService.set() == byList.set() {
		s.fail(fmt.Errorf("set exactly one of %s and %s, to say where Traefik's replicas are", byService.where, byList.where))
	}
	c.Renderer.Output, c.TCPPorts = config, slices.Sorted(maps.Keys(config.Ports))
	c.newProber = func(store *record.Store) *probe.Prober { return traefik.New(store, config) }
	// Traefik may serve Gateways too. Its API, where it has one, shows every router that could shadow their routes.
	anyGateway := &gateway.Config{Class: &c.Class, OthersSeeRivals: !config.ByTraffic}
	c.otherWitnesses = func(kind kube.Resource, deleted bool) (all []*probe.Prober) {
		if kind == gateway.HTTPRoutes && !deleted && c.ServiceName != "" { // a deleted route's Gateway is not known
			all = append(all, gateway.New(c.Store, anyGateway))
		}
		if kind == gateway.HTTPRoutes && !config.ByTraffic && (deleted || all != nil) {
			all = append(all, c.Prober)
		}
		return all
	}
}

func (c *Class) readService(s source, variable, field string) {
	var service string
	read(s, variable, field, &service, parseNamespaced)
	c.ServiceNamespace, c.ServiceName, _ = strings.Cut(service, "/")
}

func readTraefik(s source, class *Class) *traefik.Config {
	c := &traefik.Config{Class: &class.Class, APIPort: 8080, EntryPoints: []string{"web"}, PassthroughEntryPoints: []string{"websecure"}}
	c.Digest = class.Renderer.Digest()
	class.readService(s, "LIVEROUTE_TRAEFIK_SERVICE", "traefikService")
	read(s, "LIVEROUTE_TRAEFIK_API_PORT", "traefikAPIPort", &c.APIPort, parsePort)
	read(s, "LIVEROUTE_TRAEFIK_API", "traefikAPI", &c.APIs, listOf(parseAPI))
	read(s, "LIVEROUTE_TRAEFIK_METRICS_PORT", "traefikMetricsPort", &c.MetricsPort, orNone(parsePort))
	read(s, "LIVEROUTE_ENTRYPOINTS", "entryPoints", &c.EntryPoints, listOf(parseEntryPoint))
	read(s, "LIVEROUTE_PASSTHROUGH_ENTRYPOINTS", "passthroughEntryPoints", &c.PassthroughEntryPoints, listOf(parseEntryPoint))
	read(s, "LIVEROUTE_TLS", "tls", &c.TLS, orNone(parseTLS))
	readTLSOptions(s, c.TLS)
	readConfirm(s, c)
	read(s, "LIVEROUTE_BACKEND_CA_SECRET", "backendCASecret", &c.BackendCA, parseObjectName)
	read(s, "LIVEROUTE_BACKEND_CLIENT_SECRET", "backendClientSecret", &c.BackendClient, parseObjectName)
	read(s, "LIVEROUTE_LOGIN_URL", "loginURL", &c.LoginURL, orNone(parseLogin))
	read(s, "", "ingressClass", &c.IngressClass, parseObjectName)
	read(s, "", "middlewares", &c.Middlewares, listOf(parseMiddleware))
	// A plain TCP router takes all connections of its entry point.
	taken := slices.Concat(c.EntryPoints, c.PassthroughEntryPoints)
	readMap(s, "", "ports", &c.Ports, func(port, entryPoint string) (int, error) {
		if entryPoint == "" || slices.Contains(taken, entryPoint) {
			return 0, fmt.Errorf("port %s needs an entry point of its own", port)
		}
		taken = append(taken, entryPoint)
		return parsePort(port)
	})
	return c
}

func readConfirm(s source, c *traefik.Config) {
	const variable, field = "LIVEROUTE_ENTRYPOINT_PORTS", "entryPointPorts"
	read(s, "LIVEROUTE_CONFIRM", "confirm", &c.ByTraffic, func(s string) (bool, error) {
		if strings.EqualFold(s, "api") {
			return false, errors.New("api is no longer offered, since it could call a route ready that no client reaches; set auto, which needs nothing more")
		}
		return parseEither("auto", "traffic")(s)
	})
	var ports map[string]string
	readMap(s, variable, field, &ports, func(entryPoint, port string) (string, error) {
		_, err := parsePort(port)
		return entryPoint, err
	})
	c.EntryPointPorts = map[string]int{}
	for entryPoint, port := range ports {
		c.EntryPointPorts[entryPoint], _ = parsePort(port)
	}
	if c.ByTraffic && len(c.APIs) > 0 && ports == nil {
		s.fail(fmt.Errorf("%s: needed to confirm by traffic where the replicas are listed, such as web=8000,websecure=8443", s.lookup(variable, field).where))
	}
}

func readTLSOptions(s source, tls *traefik.TLS) {
	var options traefik.Ref // named in the same three ways
	read(s, "LIVEROUTE_TLS_OPTIONS", "tlsOptions", &options, parseMiddleware)
	switch {
	case options.Name == "":
	case tls == nil:
		s.fail(fmt.Errorf("%s: needs %s too", s.lookup("LIVEROUTE_TLS_OPTIONS", "tlsOptions").where, s.lookup("LIVEROUTE_TLS", "tls").where))
	default:
		tls.Options = &traefik.OptionsRef{Namespace: options.Namespace, Name: options.Name}
	}
}

// parseEntryPoint refuses what is left of another way to write a list. Traefik itself takes any name.
func parseEntryPoint(s string) (string, error) {
	if strings.ContainsAny(s, `"'[];=`) {
		return "", fmt.Errorf("%q is not an entry point's name; write the list as web,websecure", s)
	}
	return s, nil
}

func parseAPI(s string) (string, error) {
	if !strings.Contains(s, "://") {
		s = "http://" + s
	}
	u, err := parseURL(s)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(u.String(), "/api"), nil
}

// parseLogin also takes the address of the check, as ingress-nginx's auth-url has it.
func parseLogin(s string) (string, error) {
	u, err := parseURL(s)
	if err != nil {
		return "", err
	}
	if u.User != nil || strings.ContainsAny(s, "?#") {
		return "", errors.New("it must have no user name, password or fragment, since it is written into each route")
	}
	return strings.TrimSuffix(strings.TrimSuffix(u.String(), "/oauth2/auth"), "/oauth2"), nil
}

func parseTLS(s string) (*traefik.TLS, error) {
	switch kind, name, _ := strings.Cut(s, ":"); {
	case s == "default":
		return &traefik.TLS{}, nil
	case kind == "secret" && name != "":
		_, err := parseObjectName(name)
		return &traefik.TLS{SecretName: name}, err
	case kind == "resolver" && name != "":
		return &traefik.TLS{CertResolver: name}, nil
	}
	return nil, fmt.Errorf("%q is not default, secret:NAME or resolver:NAME", s)
}

// parseMiddleware reads name, namespace/name or name@provider.
func parseMiddleware(s string) (traefik.Ref, error) {
	if namespace, name, ok := strings.Cut(s, "/"); ok {
		_, err := parseNamespaced(s)
		return traefik.Ref{Namespace: namespace, Name: name}, err
	}
	if strings.Contains(s, "@") {
		return traefik.Ref{Name: s}, nil
	}
	_, err := parseObjectName(s)
	return traefik.Ref{Name: s}, err
}

// readGateway returns the Gateway that a class names, or nil.
func readGateway(s source, c *Class) *gateway.Ref {
	named, replicas := s.lookup("LIVEROUTE_GATEWAY", "gateway"), s.lookup("LIVEROUTE_GATEWAY_SERVICE", "gatewayService")
	if !named.set() || isNone(named.text) {
		if replicas.set() && !named.set() {
			s.fail(fmt.Errorf("%s: needs %s too", replicas.where, named.where))
		}
		return nil
	}
	ref := &gateway.Ref{}
	read(s, "LIVEROUTE_GATEWAY", "gateway", &ref, parseGateway)
	c.readService(s, "LIVEROUTE_GATEWAY_SERVICE", "gatewayService")
	for _, setting := range traefiksOwn {
		if v := s.lookup(setting.variable, setting.field); v.set() && !isNone(v.text) {
			s.fail(fmt.Errorf("%s: cannot be used with a Gateway; %s", v.where, setting.instead))
		}
	}
	return ref
}

func parseGateway(s string) (*gateway.Ref, error) {
	parts := strings.Split(s, "/")
	invalid := func(part string) bool { return len(validation.IsDNS1123Subdomain(part)) > 0 }
	if len(parts) < 2 || len(parts) > 3 || checkName(parts[0]) != nil || slices.ContainsFunc(parts, invalid) {
		return nil, fmt.Errorf("%q is not namespace/name or namespace/name/listener", s)
	}
	return &gateway.Ref{Namespace: parts[0], Name: parts[1], Listener: strings.Join(parts[2:], "")}, nil
}

// traefiksOwn are the settings that a Gateway has no counterpart for, with what to do in their place.
// To ignore one would serve routes with less protection, or other evidence, than the operator has asked for.
var traefiksOwn = []struct{ variable, field, instead string }{
	{"LIVEROUTE_TLS", "tls", "give the Gateway an HTTPS listener, and name that listener"},
	{"LIVEROUTE_TLS_OPTIONS", "tlsOptions", "set the options on the Gateway"},
	{"LIVEROUTE_BACKEND_CA_SECRET", "backendCASecret", "give the backend's Service a BackendTLSPolicy"},
	{"LIVEROUTE_BACKEND_CLIENT_SECRET", "backendClientSecret", "set the certificate on the Gateway"},
	{"LIVEROUTE_LOGIN_URL", "loginURL", "a login needs a class that writes IngressRoutes"},
	{"", "middlewares", "attach your implementation's policies to the Gateway"},
	{"", "ingressClass", "the Gateway's own class decides who serves the routes"},
	{"", "ports", "plain tcp routes need a class without a Gateway"},
}
