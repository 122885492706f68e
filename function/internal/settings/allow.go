package settings

import (
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
)

// CheckPlace refuses a namespace or class that is not the tenant's. Either may be empty.
func (t *Tenant) CheckPlace(namespace, class string) error {
	if namespace != "" && !t.Reaches(namespace) {
		return route.Forbidden.Errorf("namespace %s is not open to this caller, who may use %s", route.Quote(namespace), strings.Join(t.Places(), ", "))
	}
	if class != "" && !slices.Contains(t.Classes, class) {
		return route.Forbidden.Errorf("class %s is not open to this caller, who may use %s", route.Quote(class), strings.Join(t.Classes, ", "))
	}
	return nil
}

// CheckHost refuses a host that the tenant may not route.
func (t *Tenant) CheckHost(host string) error {
	if !t.AllowsHost(host) {
		return route.Forbidden.Errorf("host %s is not open to this caller, who may use %s", host, strings.Join(t.Hosts, ", "))
	}
	return nil
}
