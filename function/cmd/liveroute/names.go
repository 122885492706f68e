package main

import (
	"context"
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
	host, path, hasPath := strings.Cut(arg, "/")
	port, err := strconv.Atoi(strings.TrimPrefix(arg, ":"))
	switch {
	case arg == "":
		return ref, usagef(`the path is empty; write "/" for the root`)
	case route.ValidID(arg):
		ref.ID = arg
	case strings.HasPrefix(arg, ":") && err == nil:
		ref.Port, ref.Protocol = port, route.TCP
	case host == "" && hasPath:
		ref.Path = arg
	case strings.Contains(host, ".") && ref.Host == "":
		if ref.Host = host; ref.Protocol != route.Passthrough {
			ref.Path = "/" + path
		}
	default: // user/ada could be a path or a host's
		return ref, usagef("%q is not a route's id, /path, host.example/path or :port; for a host without a dot, use --host", arg)
	}
	return ref, nil
}

// find returns what deleting a ROUTE argument would do, which names the route by its id.
// A route that list shows under that very name comes before the tenant's defaults.
func (c *cli) find(ctx context.Context, api *client.Client, arg string, flags route.Ref) (route.Preview, error) {
	ref, err := c.ref(arg, flags)
	if err != nil {
		return route.Preview{}, err
	}
	if ref.ID == "" && flags == (route.Ref{}) {
		listing, err := api.List(ctx, route.Ref{Host: ref.Host, Namespace: ref.Namespace, Class: ref.Class})
		if err != nil {
			return route.Preview{}, err
		}
		named := slices.DeleteFunc(listing.Routes, func(r route.Result) bool { return name(r.Route) != arg })
		if len(named) > 1 {
			return route.Preview{}, usagef("%s is in %d classes; name one with --class", arg, len(named))
		}
		if len(named) == 1 {
			ref = route.Ref{ID: named[0].ID}
		}
	}
	return api.PreviewDelete(ctx, ref)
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
