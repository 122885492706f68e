package settings

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// The parsers of single values, which the environment and the file share.

func parseText(s string) (string, error) { return s, nil }

// orNone lets a setting whose default is to have nothing say so.
func orNone[T any](parse func(string) (T, error)) func(string) (T, error) {
	return func(s string) (none T, _ error) {
		if isNone(s) {
			return none, nil
		}
		return parse(s)
	}
}

func isNone(s string) bool {
	return slices.Contains([]string{"none", "off", "false"}, strings.ToLower(s))
}

func parseBool(s string) (bool, error) {
	value, ok := route.ParseBool(s)
	if !ok {
		return false, fmt.Errorf("%q is not true or false", s)
	}
	return value, nil
}

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a whole number above 0", s)
	}
	return n, nil
}

func parsePort(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || len(validation.IsValidPortNum(n)) > 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", s)
	}
	return n, nil
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a duration such as 25s", s)
	}
	return d, nil
}

// checkName checks the name of a namespace, tenant or class.
func checkName(s string) error {
	if len(validation.IsDNS1123Label(s)) > 0 {
		return errNoName(s)
	}
	return nil
}

func errNoName(s string) error {
	return fmt.Errorf("%q is not a name of at most 63 lower-case letters, digits and hyphens", s)
}

func parseObjectName(s string) (string, error) {
	if len(validation.IsDNS1123Subdomain(s)) > 0 {
		return "", fmt.Errorf("%q is not an object's name", s)
	}
	return s, nil
}

func parseNamespaced(s string) (string, error) {
	namespace, name, _ := strings.Cut(s, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%q is not namespace/name", s)
	}
	return s, nil
}

func parseServiceAccount(s string) (string, error) {
	return parseNamespaced(strings.Replace(strings.TrimPrefix(s, "system:serviceaccount:"), ":", "/", 1))
}

func parseHost(s string) (string, error) { return route.NormalHost("the host", s) }

func parseDomain(s string) (string, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(s, "*."), ".")
	host, err := parseHost(name)
	if err == nil && host == "" {
		err = fmt.Errorf("%q is not a domain", s)
	}
	if name != s {
		host = "*." + host
	}
	return host, err
}

func parseCIDR(s string) (netip.Prefix, error) {
	if ip, err := netip.ParseAddr(s); err == nil {
		return netip.PrefixFrom(ip, ip.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(s)
	if err != nil {
		return prefix, fmt.Errorf("%q is not a range such as 10.9.0.0/24", s)
	}
	return prefix, nil
}

func parseURL(s string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(s, "/"))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || u.RawQuery != "" {
		return nil, errors.New("not an http or https URL without a query")
	}
	return u, nil
}

// parseEither reads one of two words, and tells whether it is the second.
func parseEither(first, second string) func(string) (bool, error) {
	return func(s string) (_ bool, err error) {
		if !strings.EqualFold(s, first) && !strings.EqualFold(s, second) {
			err = fmt.Errorf("%q is not %s or %s", s, first, second)
		}
		return strings.EqualFold(s, second), err
	}
}

// parsePrefix returns a path to put in front of another, so the root is empty.
func parsePrefix(s string) (string, error) {
	path, err := route.NormalPath("the path", s)
	return strings.TrimSuffix(path, "/"), err
}

func parseServiceRoute(s string) (string, error) {
	if !strings.Contains(s, "{name}") || !strings.Contains(s, "{port}") {
		return "", fmt.Errorf("%q needs {name} and {port}, to give each port a route of its own", s)
	}
	sample := (&Tenant{ServiceRoute: s}).RouteForService("a", "b", "c")
	sample.Target = "b"
	if _, err := sample.Normalize(route.Defaults{}); err != nil || strings.ContainsAny(sample.Path, "{}") {
		return "", errors.Join(fmt.Errorf("%q is not [host]/path with {namespace}, {name} and {port}", s), err)
	}
	return s, nil
}

// parseKey refuses the keys of labels and annotations that liveroute needs for itself.
func parseKey(key, _ string) (string, error) {
	if len(validation.IsQualifiedName(key)) > 0 {
		return "", fmt.Errorf("%q is not a valid key", key)
	}
	if key == kube.ManagedByLabel || strings.HasPrefix(key, kube.Prefix) {
		return "", fmt.Errorf("%q is liveroute's own", key)
	}
	return key, nil
}

func parseLabel(key, value string) (string, error) {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return "", fmt.Errorf("%q is not a valid label value", value)
	}
	return parseKey(key, value)
}

// split returns the items of a list with commas or line breaks between them.
func split(s string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
