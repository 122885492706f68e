package record

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// addLookupLabels lets people find a record's object with kubectl, and a listing narrow its search. No traffic
// depends on these labels, so an object that lacks them is up to date all the same.
func (r *Record) addLookupLabels(labels map[string]string) {
	var served route.Route
	if r.Active != nil {
		served = r.Active.Route
	}
	for name, text := range map[string]string{"host": served.Host, "path": route.DecodePath(served.Path), "user": served.User()} {
		if delete(labels, kube.Prefix+name); text != "" {
			labels[kube.Prefix+name] = labelValue(text)
		}
	}
}

// PathSelectors returns label selectors that between them find all routes with a path in normal form. The
// first is for records without these labels, which may gain them at any time.
func PathSelectors(path string) []string {
	return []string{"!" + kube.Prefix + "path", kube.Prefix + "path=" + labelValue(route.DecodePath(path))}
}

// PrefixSelector returns the label selector for the routes whose labels name a path in normal form, or one above it.
func PrefixSelector(path string) string {
	var values []string
	for _, prefix := range route.Prefixes(path) {
		values = append(values, labelValue(route.DecodePath(prefix)))
	}
	return kube.Prefix + "path in (" + strings.Join(slices.Compact(values), ",") + ")"
}

// HostSelector returns the label selector for the routes whose labels name a host.
func HostSelector(host string) string { return kube.Prefix + "host=" + labelValue(host) }

// AnyHostSelector is the label selector for the routes that have a host.
const AnyHostSelector = kube.Prefix + "host"

var unfitForLabel = regexp.MustCompile(`[^\w.-]`)

// labelValue spells a text with the characters that a label may have. Two texts may come out alike.
func labelValue(text string) string {
	text = strings.TrimLeft(unfitForLabel.ReplaceAllString(strings.ReplaceAll(text, "/", "."), "_"), "._-")
	return strings.TrimRight(text[:min(len(text), validation.LabelValueMaxLength)], "._-")
}
