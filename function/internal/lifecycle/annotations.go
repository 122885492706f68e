package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// The annotations by which a Service asks for routes, and those that answer it.
const (
	portsAnnotation  = kube.Prefix + "ports"
	stripAnnotation  = kube.Prefix + "strip-prefix"
	stickyAnnotation = kube.Prefix + "sticky"
	urlAnnotation    = kube.Prefix + "url-" // and the port
	errorAnnotation  = kube.Prefix + "error"

	sparkAsks   = "spark/provideExternalIp"
	sparkAnswer = "spark/resolvedExternalIp"
)

// sparkIndex is where Spark redirects / to, but without the prefix.
const sparkIndex = "/jobs/"

// wish is one port that a Service asks to have routed.
type wish struct {
	Port    string // its name, or else its number
	Route   route.Route
	SparkUI bool
}

// wishes reads a Service's annotations. The Service chooses ports, and the
// operator where they appear, so that no Service can take another's traffic.
func wishes(t *settings.Tenant, service *corev1.Service, allow *route.Allow) ([]wish, error) {
	strip, stripErr := flag(service, stripAnnotation, true)
	sticky, err := flag(service, stickyAnnotation, false)
	if err = cmp.Or(stripErr, err); err != nil {
		return nil, err
	}
	if sticky && allow != nil {
		return nil, route.Invalid.Errorf("%s needs %s: anyone, since no cookie gets past the login", stickyAnnotation, allowAnnotation)
	}
	ports, ui, err := askedPorts(service)
	var all []wish
	for _, port := range ports {
		w := wish{Port: port.Name, SparkUI: port.Port == ui}
		if w.Port == "" || len(urlAnnotation+w.Port) > len(kube.Prefix)+63 {
			w.Port = strconv.Itoa(int(port.Port))
		}
		w.Route = t.RouteForService(service.Namespace, service.Name, w.Port)
		w.Route.Target, w.Route.StripPrefix = serviceTarget(schemeOf(port), service.Name, port.Port), strip
		w.Route.Sticky, w.Route.Allow = sticky, allow
		w.Route.Owner = &route.Owner{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: string(service.UID)}
		if w.SparkUI {
			w.Route.Index = sparkIndex
		}
		w.Route.Data, _ = route.Marshal(map[string]string{"service": service.Name, "port": w.Port})
		if w.Route, err = w.Route.Normalize(t.Defaults()); err != nil {
			return nil, err
		}
		all = append(all, w)
	}
	return all, err
}

// serviceTarget names a Service as a host, unless a host of that name would be something else, as localhost is.
func serviceTarget(scheme, name string, port int32) string {
	if _, err := route.ParseTarget("", name, route.HTTP); err != nil {
		name = "svc/" + name
	}
	return fmt.Sprintf("%s://%s:%d", scheme, name, port)
}

// flag reads an annotation that is true or false.
func flag(service *corev1.Service, key string, otherwise bool) (bool, error) {
	on, ok := route.ParseBool(cmp.Or(strings.TrimSpace(service.Annotations[key]), strconv.FormatBool(otherwise)))
	if !ok {
		return false, route.Invalid.Errorf("%s must be true or false", key)
	}
	return on, nil
}

// askedPorts returns each port once, and the number of Spark's UI if Spark's annotation asks for it.
func askedPorts(service *corev1.Service) (ports []corev1.ServicePort, ui int32, err error) {
	names := strings.FieldsFunc(strings.ToLower(service.Annotations[portsAnnotation]), func(r rune) bool { return strings.ContainsRune(", ;\t\r\n", r) })
	if len(names) > route.MaxDestinations {
		return nil, 0, route.TooLarge.Errorf("%s names more than %d ports", portsAnnotation, route.MaxDestinations)
	}
	_, spark := service.Annotations[sparkAsks]
	if spark {
		if spark, err = flag(service, sparkAsks, true); err != nil {
			return nil, 0, err
		}
	}
	if spark {
		// Only the UI: a driver's other ports run code for whoever reaches them.
		for _, name := range []string{"spark-ui", "spark-driver-ui-port", "ui", "4040"} {
			if port, ok := kube.PortOf(service, intstr.Parse(name)); ok && ui == 0 {
				ui, ports = port.Port, append(ports, port)
			}
		}
		if ui == 0 && len(names) == 0 {
			return nil, 0, route.Invalid.Errorf("%s finds no port named spark-ui or numbered 4040; name the port in %s", sparkAsks, portsAnnotation)
		}
	}
	for _, name := range names {
		port, ok := kube.PortOf(service, intstr.Parse(name))
		if !ok {
			return nil, 0, route.Invalid.Errorf("%s names %s, which is not a TCP port of this Service", portsAnnotation, route.Quote(name))
		}
		if !slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.Port == port.Port }) {
			ports = append(ports, port)
		}
	}
	if spark && ui == 0 {
		ui = ports[0].Port
	}
	return ports, ui, nil
}

func schemeOf(port corev1.ServicePort) string {
	if port.AppProtocol == nil {
		return "http"
	}
	return cmp.Or(map[string]string{"https": "https", kube.H2C: "h2c"}[*port.AppProtocol], "http")
}

// answers returns the annotations that tell of a wish that is live at a URL.
func (w wish) answers(url string) map[string]string {
	if !w.SparkUI {
		return map[string]string{urlAnnotation + w.Port: url}
	}
	url = strings.TrimSuffix(url, "/") + sparkIndex
	return map[string]string{urlAnnotation + w.Port: url, sparkAnswer: url}
}

// answersOn is answers for a Service that may have a URL already, which it keeps while today's is not known.
func (w wish) answersOn(service *corev1.Service, url string, known bool) map[string]string {
	if old := service.Annotations[urlAnnotation+w.Port]; !known && old != "" {
		url = old
		if w.SparkUI {
			url = strings.TrimSuffix(old, sparkIndex)
		}
	}
	return w.answers(url)
}

// isAnswer reports whether liveroute wrote an annotation. Spark's may be another provider's.
func isAnswer(service *corev1.Service, key string) bool {
	if key != sparkAnswer {
		return key == errorAnnotation || strings.HasPrefix(key, urlAnnotation)
	}
	for other, value := range service.Annotations {
		if strings.HasPrefix(other, urlAnnotation) && value == service.Annotations[sparkAnswer] {
			return true
		}
	}
	return false
}
