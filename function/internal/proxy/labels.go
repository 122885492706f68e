package proxy

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// Signpost labels a record's object, so that people can find it with kubectl. No traffic
// depends on these labels, so an object that lacks them is up to date all the same.
func Signpost(object metav1.Object, rec *kube.Record) {
	var r route.Route
	if rec.Active != nil {
		r = rec.Active.Route
	}
	labels := object.GetLabels()
	for name, text := range map[string]string{"host": r.Host, "path": route.DecodePath(r.Path), "user": r.User()} {
		if delete(labels, kube.Prefix+name); text != "" {
			labels[kube.Prefix+name] = labelValue(text)
		}
	}
}

// PathSelectors returns label selectors that between them find all routes with a path in normal form. The
// first is for records without signposts, which may gain them at any time.
func PathSelectors(path string) []string {
	return []string{"!" + kube.Prefix + "path", kube.Prefix + "path=" + labelValue(route.DecodePath(path))}
}

// HostSelector returns the label selector for the routes whose signposts name a host.
func HostSelector(host string) string { return kube.Prefix + "host=" + labelValue(host) }

// AnyHostSelector is the label selector for the routes that have a host.
const AnyHostSelector = kube.Prefix + "host"

var unfitForLabel = regexp.MustCompile(`[^\w.-]`)

// labelValue spells a text with the characters that a label may have. Two texts may come out alike.
func labelValue(text string) string {
	text = strings.TrimLeft(unfitForLabel.ReplaceAllString(strings.ReplaceAll(text, "/", "."), "_"), "._-")
	return strings.TrimRight(text[:min(len(text), validation.LabelValueMaxLength)], "._-")
}
