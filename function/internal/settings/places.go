package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/kube"
)

// A place is where a tenant's routes may be: a namespace, or a pattern of them such as jhub-*.
// A scope is what one listing covers: a namespace, or ByPattern.

// ByPattern is the scope of all the namespaces that patterns reach. To the API server it means every namespace.
const ByPattern = ""

// IsPattern reports whether a place is a pattern.
func IsPattern(place string) bool { return strings.Contains(place, "*") }

// ScopeOf returns the scope whose listing covers a place.
func ScopeOf(place string) string {
	if IsPattern(place) {
		return ByPattern
	}
	return place
}

func parsePlace(s string) (string, error) {
	if checkName(strings.ReplaceAll(s, "*", "a")) != nil {
		return "", fmt.Errorf("%w, nor a pattern such as jhub-*", errNoName(s))
	}
	return s, nil
}

// Places returns the tenant's namespaces and patterns.
func (t *Tenant) Places() []string { return slices.Concat(t.Namespaces, t.Patterns) }

// PlaceOf returns the place by which a namespace is the tenant's, or nothing if it is not.
func (t *Tenant) PlaceOf(namespace string) string {
	if slices.Contains(t.Namespaces, namespace) {
		return namespace
	}
	if len(t.Patterns) == 0 || strings.HasPrefix(namespace, "kube-") {
		return ""
	}
	for _, pattern := range t.Patterns {
		// A pattern outranks only one that is wider, as jhub-staging-* does jhub-*.
		yields := func(other string) bool {
			return kube.PlaceMatches(other, namespace) && (!kube.PlaceMatches(other, pattern) || kube.PlaceMatches(pattern, other))
		}
		if kube.PlaceMatches(pattern, namespace) && !slices.ContainsFunc(t.othersPlaces, yields) {
			return pattern
		}
	}
	return ""
}

// Reaches reports whether the tenant's routes may be in a namespace.
func (t *Tenant) Reaches(namespace string) bool { return t.PlaceOf(namespace) != "" }

// InScope reports whether a namespace is the tenant's, and is to be found by listing a scope.
func (t *Tenant) InScope(scope, namespace string) bool {
	place := t.PlaceOf(namespace)
	return place != "" && ScopeOf(place) == scope
}

// Places returns the places of some tenants, each once.
func Places(tenants ...*Tenant) (all []string) {
	for _, t := range tenants {
		all = append(all, t.Places()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// Scopes returns the scopes that cover some tenants' places, each once.
func Scopes(tenants ...*Tenant) (all []string) {
	for _, place := range Places(tenants...) {
		all = append(all, ScopeOf(place))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// PlaceOf returns the place by which a namespace is a tenant's, or else the namespace itself.
func (all *Settings) PlaceOf(tenant, namespace string) string {
	if t := all.Tenants[tenant]; t != nil {
		return cmp.Or(t.PlaceOf(namespace), namespace)
	}
	return namespace
}

// OthersNamespaces returns the namespaces that only other tenants of the class than t name.
func (c *Class) OthersNamespaces(t *Tenant) []string {
	return slices.DeleteFunc(Places(c.Tenants...), func(place string) bool { return IsPattern(place) || t.Reaches(place) })
}

// OnlyOthersReach reports whether other tenants than t may have the class's routes in a namespace, and t may not.
func (c *Class) OnlyOthersReach(t *Tenant, namespace string) bool {
	return !t.Reaches(namespace) && c.Reaches(namespace)
}

func (all *Settings) readNamespaces(s source, t *Tenant) {
	var places []string
	where := s.lookup("LIVEROUTE_NAMESPACE", "namespaces")
	if t.Name == DefaultName {
		places = []string{all.Namespace}
	}
	read(s, "LIVEROUTE_NAMESPACE", "namespaces", &places, listOf(parsePlace))
	for _, place := range places {
		if IsPattern(place) {
			t.Patterns = append(t.Patterns, place)
		} else {
			t.Namespaces = append(t.Namespaces, place)
		}
	}
	switch {
	case places == nil && !where.set():
		s.fail(fmt.Errorf("%s is required", where.where))
	case (len(places) > 1 || t.Patterns != nil) && !all.Claims:
		s.fail(errors.New("LIVEROUTE_NAMESPACE names one namespace; list more, or patterns, in the file that LIVEROUTE_CONFIG names"))
	case t.Patterns != nil && t.Namespaces == nil:
		s.fail(fmt.Errorf("%s: needs one namespace that is not a pattern, for routes that name none", where.where))
	}
	for _, other := range all.Tenants {
		for _, pattern := range t.Patterns {
			if slices.Contains(other.Patterns, pattern) {
				s.fail(fmt.Errorf("%s: the tenant shares the pattern %s with %s", where.where, pattern, other.Name))
			}
		}
	}
}

// fencePatterns keeps each tenant's patterns from the other tenants' places, and from where the function and the proxies run.
func (all *Settings) fencePatterns() {
	system := []string{all.Namespace}
	for _, c := range all.Classes {
		system = append(system, c.proxyNamespaces...)
	}
	for _, t := range all.Tenants {
		others := slices.DeleteFunc(slices.Collect(maps.Values(all.Tenants)), func(other *Tenant) bool { return other == t })
		t.othersPlaces = slices.Concat(Places(others...), slices.Sorted(slices.Values(system)))
	}
}
