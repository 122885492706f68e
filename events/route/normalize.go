package route

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// WithImpliedIndex returns the route with the index "/" if it strips a path that ends in a
// slash, and has none. It comes before Normalize, which drops that slash.
func (r Route) WithImpliedIndex() Route {
	if r.StripPrefix && strings.HasSuffix(strings.TrimSpace(r.Path), "/") {
		r.Index = cmp.Or(strings.TrimSpace(r.Index), "/")
	}
	return r
}

// Normalize checks a route and returns it in normal form.
func (r Route) Normalize(d Defaults) (Route, error) {
	if err := r.normalizeIdentity(d); err != nil {
		return Route{}, err
	}
	for _, step := range []func() error{r.normalizeBackends, r.normalizeOptions, r.normalizeAllow, r.checkOwner, r.normalizeData} {
		if err := step(); err != nil {
			return Route{}, err
		}
	}
	return r, nil
}

func normalProtocol(p Protocol) (Protocol, error) {
	switch p := Protocol(strings.ToLower(strings.TrimSpace(string(p)))); p {
	case "":
		return HTTP, nil
	case HTTP, Passthrough, TCP:
		return p, nil
	default:
		const refusal = "protocol %s is not http, passthrough or tcp; HTTPS is protocol http on a class with TLS"
		return "", Invalid.Errorf(refusal, Quote(string(p))).In("protocol")
	}
}

func (r *Route) normalizePlace(d Defaults) error {
	r.Namespace = cmp.Or(strings.TrimSpace(r.Namespace), d.Namespace)
	r.Class = cmp.Or(strings.TrimSpace(r.Class), d.Class)
	if r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0 {
		return Invalid.Errorf("namespace %s is not a valid name", Quote(r.Namespace)).In("namespace")
	}
	if r.Class != "" && len(validation.IsDNS1123Label(r.Class)) > 0 {
		return Invalid.Errorf("class %s is not a valid name", Quote(r.Class)).In("class")
	}
	return nil
}

func (r *Route) normalizeIdentity(d Defaults) (err error) {
	if err = r.normalizePlace(d); err != nil {
		return err
	}
	if r.Protocol, err = normalProtocol(r.Protocol); err != nil {
		return err
	}
	if r.Host, err = NormalHost("host", r.Host); err != nil {
		return inField(err, "host")
	}
	if r.Path, err = NormalPath("path", r.Path); err != nil {
		return inField(err, "path")
	}
	if r.Protocol != HTTP {
		if r.Path != "/" {
			return Invalid.Errorf("path has no meaning with protocol %s", r.Protocol).In("path")
		}
		r.Path = ""
	}
	if r.Protocol != TCP {
		r.Host = cmp.Or(r.Host, d.Host)
	}
	switch {
	case r.Protocol == TCP && r.Host != "":
		return Invalid.Errorf("host has no meaning with protocol tcp; use passthrough to route TLS by name").In("host")
	case r.Protocol == TCP && !validPort(r.Port):
		return Invalid.Errorf("port must be from 1 to 65535 with protocol tcp").In("port")
	case r.Protocol != TCP && r.Port != 0:
		return Invalid.Errorf("port is for protocol tcp; a backend's port goes in target").In("port")
	case r.Protocol == Passthrough && r.Host == "":
		return Invalid.Errorf("host is required with protocol passthrough").In("host")
	}
	return nil
}

func (r *Route) normalizeBackends() error {
	r.Target = strings.TrimSpace(r.Target)
	switch {
	case r.Target != "" && len(r.Destinations) > 0:
		return Invalid.Errorf("target and destinations exclude each other").In("target")
	case r.Target != "":
		r.Destinations = nil
		_, err := checkTarget("target", r.Target, r.Protocol)
		return inField(err, "target")
	case len(r.Destinations) == 0:
		return Invalid.Errorf("target is required, such as http://10.42.0.7:8888, or else destinations").In("target")
	case len(r.Destinations) > MaxDestinations:
		return TooLarge.Errorf("destinations has more than %d entries", MaxDestinations).In("destinations")
	}
	r.Destinations = slices.Clone(r.Destinations)
	var firstPath string
	var total int
	for i := range r.Destinations {
		d, field := &r.Destinations[i], fmt.Sprintf("destinations[%d]", i)
		path, err := d.normalize(field, r.Protocol)
		if i == 0 {
			firstPath = path
		}
		switch {
		case err != nil:
		case path != firstPath:
			err = Invalid.Errorf("%s's path differs from the first destination's; all must have the same", field)
		case (d.Weight == nil) != (r.Destinations[0].Weight == nil):
			err = Invalid.Errorf("%s.weight: give a weight to all destinations or to none", field).In("weight")
		}
		if err != nil {
			return inField(err, "destinations", strconv.Itoa(i))
		}
		total += d.Share()
	}
	if total == 0 {
		return Invalid.Errorf("destinations all have weight 0, so nothing would be served").In("destinations")
	}
	return nil
}

// Share returns the destination's weight, which is 1 where none is given.
func (d Destination) Share() int {
	if d.Weight == nil {
		return 1
	}
	return *d.Weight
}

// normalize checks a destination and returns the path in its target.
func (d *Destination) normalize(field string, protocol Protocol) (string, error) {
	d.Target = strings.TrimSpace(d.Target)
	switch {
	case d.Share() < 0 || d.Share() > 100:
		return "", Invalid.Errorf("%s.weight must be from 0 to 100", field).In("weight")
	case d.Target != "" && (len(d.Selector) > 0 || d.Port != 0):
		return "", Invalid.Errorf("%s takes either target, or selector and port", field)
	case d.Target != "":
		path, err := checkTarget(field+".target", d.Target, protocol)
		return path, inField(err, "target")
	case len(d.Selector) == 0:
		return "", Invalid.Errorf("%s needs a target, or a selector with at least one label", field)
	case !validPort(d.Port):
		return "", Invalid.Errorf("%s.port must be from 1 to 65535", field).In("port")
	}
	for _, key := range slices.Sorted(maps.Keys(d.Selector)) {
		if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(d.Selector[key])) > 0 {
			label := Quote(key + "=" + d.Selector[key])
			return "", Invalid.Errorf("%s.selector: %s is not a valid label", field, label).In("selector", key)
		}
	}
	return "", nil
}

// firstHTTPOption names an option that is set and that only protocol http has, or nothing.
func (r *Route) firstHTTPOption() string {
	switch {
	case r.StripPrefix:
		return "stripPrefix"
	case r.Index != "":
		return "index"
	case r.ErrorPage != nil:
		return "errorPage"
	case r.Probe != nil:
		return "probe"
	case r.Sticky:
		return "sticky"
	}
	return ""
}

func (r *Route) normalizeOptions() error {
	if option := r.firstHTTPOption(); option != "" && r.Protocol != HTTP {
		return Invalid.Errorf("stripPrefix, index, errorPage, probe and sticky need protocol http").In(option)
	}
	given := r.Index
	index, err := normalPagePath("index", given)
	if err != nil {
		return inField(err, "index")
	}
	if r.Index = index; index == "/" && (r.Path == "/" || strings.TrimSpace(given) == "") {
		r.Index = ""
	}
	if r.ErrorPage != nil {
		target := strings.TrimSpace(r.ErrorPage.Target)
		if _, err := checkTarget("errorPage.target", target, HTTP); err != nil {
			return inField(err, "errorPage", "target")
		}
		path, err := normalPagePath("errorPage.path", r.ErrorPage.Path)
		if err != nil {
			return inField(err, "errorPage", "path")
		}
		r.ErrorPage = &ErrorPage{Target: target, Path: path}
	}
	if r.Probe != nil {
		path, err := normalPagePath("probe.path", r.Probe.Path)
		if err != nil {
			return inField(err, "probe", "path")
		}
		r.Probe = &Probe{Path: path}
	}
	return nil
}

// The owner's fields become part of a URL of the API server.
var (
	apiVersionPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]{0,252}/)?[a-z0-9]{1,63}$`)
	kindPattern       = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,62}$`)
	objectNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.:_-]{0,252}$`)
)

func (r *Route) checkOwner() error {
	switch o := r.Owner; {
	case o == nil:
	case !apiVersionPattern.MatchString(o.APIVersion):
		return Invalid.Errorf("owner.apiVersion %s must be like v1 or apps/v1", Quote(o.APIVersion)).In("owner", "apiVersion")
	case !kindPattern.MatchString(o.Kind):
		return Invalid.Errorf("owner.kind %s must be like Pod or Deployment", Quote(o.Kind)).In("owner", "kind")
	case !objectNamePattern.MatchString(o.Name):
		return Invalid.Errorf("owner.name %s is not an object's name", Quote(o.Name)).In("owner", "name")
	}
	return nil
}

func (r *Route) normalizeData() error {
	var data bytes.Buffer
	if len(r.Data) > 0 {
		if err := json.Compact(&data, r.Data); err != nil {
			return Invalid.Errorf("data is not JSON").In("data")
		}
	}
	if data.Len() > MaxData {
		return TooLarge.Errorf("data is larger than %d KiB", MaxData>>10).In("data")
	}
	r.Data = nil
	if rest, err := Marshal(r); err != nil || len(rest) > MaxRoute {
		return TooLarge.Errorf("the route is larger than %d KiB without its data", MaxRoute>>10)
	}
	if data.Len() > 0 && data.String() != "null" {
		r.Data = data.Bytes()
	}
	return nil
}
