package main

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

// ref reads a ROUTE argument. flags holds what the command's flags say of it.
func (c *cli) ref(arg string, flags route.Ref) (route.Ref, error) {
	ref := flags
	ref.Namespace, ref.Class = c.namespace, c.class
	arg = strings.TrimSpace(arg)
	if strings.Contains(arg, "://") {
		return refOfURL(arg, ref)
	}
	host, path, hasPath := strings.Cut(arg, "/")
	port, err := strconv.Atoi(strings.TrimPrefix(arg, ":"))
	switch {
	case arg == "":
		return ref, usagef(`the path is empty; write "/" for the root`)
	case route.ValidID(arg):
		ref.ID = arg
	case strings.HasPrefix(arg, ":") && err == nil && port > 0:
		ref.Port, ref.Protocol = port, route.TCP
	case host == "" && hasPath:
		ref.Path = arg
	case strings.Contains(host, ".") && ref.Host == "":
		ref.Host, ref.Path = host, "/"+path
	default: // user/ada could be a path or a host's
		return ref, usagef("%q is not a route's id, /path, host.example/path, URL or :port; for a host without a dot, use --host", arg)
	}
	return ref, nil
}

// refOfURL reads a URL as a result has it.
func refOfURL(text string, ref route.Ref) (route.Ref, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || ref.Host != "" {
		return ref, usagef("%q is not a URL such as http://shop.example.org/app, or comes with --host", text)
	}
	switch u.Scheme {
	case "http", "https":
		ref.Host, ref.Path = u.Hostname(), cmp.Or(u.EscapedPath(), "/")
	case "tls":
		ref.Host, ref.Path, ref.Protocol = u.Hostname(), u.EscapedPath(), route.Passthrough
	case "tcp":
		if ref.Port, _ = strconv.Atoi(u.Port()); ref.Port == 0 {
			return ref, usagef("%q needs a port, as in tcp://db.example.org:5432", text)
		}
		ref.Protocol = route.TCP
	default:
		return ref, usagef("a route's URL begins with http, https, tls or tcp, and %q does not", text)
	}
	return ref, nil
}

// find returns what deleting a ROUTE argument would do, which names the route by its id.
// A route that list shows under that very name or URL comes before the tenant's defaults.
func (c *cli) find(ctx context.Context, api *client.Client, arg string, flags route.Ref) (route.Preview, error) {
	ref, err := c.ref(arg, flags)
	if err != nil {
		return route.Preview{}, err
	}
	if ref.ID == "" && flags == (route.Ref{}) {
		named, err := routesNamed(ctx, api, strings.TrimSpace(arg), ref)
		switch {
		case err != nil:
			return route.Preview{}, err
		case len(named) > 1:
			return route.Preview{}, usagef("%s is in %d classes; name one with --class", arg, len(named))
		case len(named) == 1:
			ref = route.Ref{ID: named[0].ID}
		case strings.Contains(ref.Host, ":"): // an IPv6 address is no route's host
			return route.Preview{}, route.NotFound.Errorf("there is no route %s", arg)
		}
	}
	return api.PreviewDelete(ctx, ref)
}

// routesNamed returns the routes that have an argument for their name or URL. ref is how it reads.
func routesNamed(ctx context.Context, api *client.Client, arg string, ref route.Ref) ([]route.Result, error) {
	filters, is := []route.Ref{ref}, func(r route.Result) bool { return name(r.Route) == arg }
	switch isURL := strings.Contains(arg, "://"); {
	case ref.Protocol == route.Passthrough || (!isURL && ref.Host == arg):
		filters[0].Path, filters[0].Protocol = "", route.Passthrough
		is = func(route.Result) bool { return true }
	case isURL && ref.Protocol == "":
		// The URL of a route without a host has its class's, and the class's public URL may add a path.
		filters, is = nil, func(r route.Result) bool {
			return samePlace(r.Status.URL, ref) || r.Host == strings.ToLower(ref.Host) && samePath(r.Path, ref.Path)
		}
		for segments := route.Segments(ref.Path); ; segments = segments[1:] {
			if filters = append(filters, route.Ref{Path: "/" + strings.Join(segments, "/"), Namespace: ref.Namespace, Class: ref.Class}); len(segments) == 0 {
				break
			}
		}
	case isURL:
		is = func(route.Result) bool { return true }
	}
	for _, filter := range filters {
		listing, err := api.List(ctx, filter)
		named := slices.DeleteFunc(listing.Routes, func(r route.Result) bool { return !is(r) })
		// On one URL, a route with the host takes the requests from one without.
		if withHost := slices.DeleteFunc(slices.Clone(named), func(r route.Result) bool { return r.Host == "" }); len(withHost) > 0 {
			named = withHost
		}
		if err != nil || len(named) > 0 {
			return named, err
		}
	}
	return nil, nil
}

func samePlace(routeURL string, ref route.Ref) bool {
	u, err := url.Parse(routeURL)
	return err == nil && strings.EqualFold(u.Hostname(), ref.Host) && samePath(u.EscapedPath(), ref.Path)
}

func samePath(a, b string) bool {
	return strings.TrimRight(route.DecodePath(a), "/") == strings.TrimRight(route.DecodePath(b), "/")
}

func identityFlags(cmd *cobra.Command) *route.Ref {
	var ref route.Ref
	cmd.Flags().StringVar(&ref.Host, "host", "", "the route's host")
	cmd.Flags().StringVar((*string)(&ref.Protocol), "protocol", "", "http, passthrough or tcp")
	_ = cmd.RegisterFlagCompletionFunc("protocol", cobra.FixedCompletions([]string{"http", "passthrough", "tcp"}, cobra.ShellCompDirectiveNoFileComp))
	return &ref
}

func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "show the objects, or the refusal, and change nothing")
}

// completeRoutes offers the routes that there are.
func (c *cli) completeRoutes(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	c.retries = 0
	if api, err := c.connect(cmd.Context()); err == nil {
		listing, _ := api.List(cmd.Context(), route.Ref{Namespace: c.namespace, Class: c.class})
		for _, r := range listing.Routes {
			names = append(names, name(r.Route)+"\t"+targets(r.Route))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
