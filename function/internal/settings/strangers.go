package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	serviceLinkName  = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_\w+)?)$`)
	serviceLinkValue = regexp.MustCompile(`^(tcp|udp|sctp)://`)
)

// isServiceLink reports whether Kubernetes set a variable for a Service of the namespace, as it does LIVEROUTE_PORT for the function's own.
func isServiceLink(name, value string) bool {
	return serviceLinkName.MatchString(name) || (strings.HasSuffix(name, "_PORT") && serviceLinkValue.MatchString(value))
}

// strangers returns a warning for each variable that has liveroute's prefix, but that nothing has asked for.
func (e *environment) strangers() (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(e.values)) {
		upper := strings.ToUpper(name)
		ofCommandLine := name == "LIVEROUTE_URL"
		if !strings.HasPrefix(upper, "LIVEROUTE_") || ofCommandLine || slices.Contains(e.known, name) || isServiceLink(name, e.values[name]) {
			continue
		}
		warning := fmt.Sprintf("the variable %q is not a setting, and has no effect", name)
		if nearest := slices.MaxFunc(e.known, func(a, b string) int { return likeness(upper, a) - likeness(upper, b) }); likeness(upper, nearest) >= -4 {
			warning += "; did you mean " + nearest + "?"
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// likeness is minus the number of letters that are left of two names without their common start and end.
func likeness(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return -len(a) - len(b)
}
