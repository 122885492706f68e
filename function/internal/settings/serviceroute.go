package settings

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/events/route"
)

// RouteForService returns the host and path for a port of an annotated Service.
func (t *Tenant) RouteForService(namespace, name, port string) route.Route {
	fill := strings.NewReplacer("{namespace}", namespace, "{name}", name, "{port}", port).Replace
	template, path, _ := strings.Cut(t.ServiceRoute, "/")
	var host string
	// A host has a limit of its own, which labels of the usual length can exceed together.
	for _, longest := range []int{validation.DNS1123LabelMaxLength, 24} {
		labels := strings.Split(template, ".")
		for i, label := range labels {
			if filled := fill(label); filled != label {
				labels[i] = fitLabel(filled, longest)
			}
		}
		if host = strings.Join(labels, "."); len(host) <= validation.DNS1123SubdomainMaxLength {
			break
		}
	}
	return route.Route{Host: host, Path: "/" + fill(path), Namespace: namespace}
}

// fitLabel shortens a label that is too long for DNS, or that DNS would take for broken punycode. A hash keeps it apart from others.
func fitLabel(label string, longest int) string {
	_, err := route.NormalHost("", label)
	if len(label) <= longest && (err == nil || !strings.HasPrefix(label, "xn--")) {
		return label
	}
	hash, start := fmt.Sprintf("-%.5x", sha256.Sum256([]byte(label))), strings.Join(strings.FieldsFunc(label, func(c rune) bool { return c == '-' }), "-")
	return strings.TrimRight(start[:min(len(start), longest-len(hash))], "-") + hash
}
