package main

import (
	"cmp"
	"encoding/json"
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
	if api, err := c.connect(); err == nil {
		listing, _ := api.List(cmd.Context(), route.Ref{Namespace: c.namespace, Class: c.class})
		for _, r := range listing.Routes {
			if r.Protocol == route.Passthrough {
				names = append(names, r.ID+"\t"+r.Host)
			} else {
				names = append(names, name(r.Route)+"\t"+targets(r.Route))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (c *cli) add() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add PATH TARGET", Short: "Add or replace a route, and wait until it is live",
		Example: "  liveroute add /user/ada 10.42.0.7:8888\n  liveroute add app.example.org/api http://api:8080 --strip-prefix\n" +
			"  liveroute add db.example.org tls://db:5432 --protocol passthrough",
		Args: cobra.ExactArgs(2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	identity, dryRun := identityFlags(cmd), dryRunFlag(cmd)
	strip := cmd.Flags().Bool("strip-prefix", false, "remove the path before forwarding")
	owner := cmd.Flags().String("owner", "", "the object that the route dies with, as [API-VERSION/]KIND/NAME")
	probe := cmd.Flags().String("probe", "", "a path that the backend must answer before the route is ready")
	data := cmd.Flags().String("data", "", "JSON to store with the route")
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, args []string) error {
		ref, err := c.ref(args[0], *identity)
		switch {
		case err != nil:
			return err
		case ref.ID != "":
			return usagef("a route is added by its path, not its id")
		case *data != "" && !json.Valid([]byte(*data)):
			return usagef("--data is not JSON")
		}
		r := route.Route{
			Host: ref.Host, Path: ref.Path, Port: ref.Port, Protocol: ref.Protocol, Namespace: ref.Namespace, Class: ref.Class,
			Target: args[1], StripPrefix: *strip, Data: json.RawMessage(*data),
		}
		if *probe != "" {
			r.Probe = &route.Probe{Path: *probe}
		}
		if r.Owner, err = parseOwner(*owner); err != nil {
			return err
		}
		if *dryRun {
			preview, err := api.PreviewAdd(cmd.Context(), r)
			if err != nil {
				return err
			}
			return c.printPreviews(preview)
		}
		result, err := api.Add(cmd.Context(), r)
		if err != nil {
			return err
		}
		return c.printResult(result)
	})
	return cmd
}

func parseOwner(text string) (*route.Owner, error) {
	parts := strings.Split(text, "/")
	switch n := len(parts); {
	case text == "":
		return nil, nil
	case n < 2:
		return nil, usagef("--owner must be like pod/jupyter-ada or apps/v1/Deployment/shop")
	default:
		return &route.Owner{APIVersion: cmp.Or(strings.Join(parts[:n-2], "/"), "v1"), Kind: parts[n-2], Name: parts[n-1]}, nil
	}
}

func (c *cli) get() *cobra.Command {
	cmd := &cobra.Command{Use: "get ROUTE", Short: "Show a route, and whether Traefik serves it now", Args: cobra.ExactArgs(1), ValidArgsFunction: c.completeRoutes}
	identity := identityFlags(cmd)
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, args []string) error {
		ref, err := c.ref(args[0], *identity)
		if err != nil {
			return err
		}
		if ref.ID == "" {
			// Only the function knows the tenant's default host and class, which the id depends on.
			preview, err := api.PreviewDelete(cmd.Context(), ref)
			if err != nil {
				return err
			}
			if ref.ID = preview.Route.ID; preview.Action == "none" {
				return route.NotFound.Errorf("there is no route %s", name(preview.Route.Route))
			}
		}
		result, err := api.Get(cmd.Context(), ref.ID)
		if err != nil {
			return err
		}
		return c.printResult(result)
	})
	return cmd
}

func (c *cli) list() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List routes", Args: cobra.NoArgs}
	filter := identityFlags(cmd)
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
		filter.Namespace, filter.Class = c.namespace, c.class
		listing, err := api.List(cmd.Context(), *filter)
		if err != nil {
			return err
		}
		warn(listing.Warnings)
		rows := [][]any{{"ID", "ROUTE", "PROTOCOL", "TARGET", "NAMESPACE", "CLASS", "ORIGIN"}}
		for _, r := range listing.Routes {
			rows = append(rows, []any{r.ID, name(r.Route), r.Protocol, targets(r.Route), r.Namespace, r.Class, r.Status.Origin})
		}
		return c.print(listing, rows)
	})
	return cmd
}

func (c *cli) delete() *cobra.Command {
	cmd := &cobra.Command{Use: "delete ROUTE...", Short: "Delete routes, and wait until they are gone", Args: cobra.MinimumNArgs(1), ValidArgsFunction: c.completeRoutes}
	identity, dryRun := identityFlags(cmd), dryRunFlag(cmd)
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, args []string) (err error) {
		// All are looked at first, so that a mistake in one deletes none.
		refs, previews := make([]route.Ref, len(args)), make([]route.Preview, len(args))
		for i, arg := range args {
			if refs[i], err = c.ref(arg, *identity); err == nil {
				previews[i], err = api.PreviewDelete(cmd.Context(), refs[i])
			}
			if err != nil {
				return err
			}
		}
		if *dryRun {
			return c.printPreviews(previews...)
		}
		var rows [][]any
		gone := route.Listing{Routes: []route.Result{}}
		for i, ref := range refs {
			if err = api.Delete(cmd.Context(), ref); err != nil {
				break
			}
			if previews[i].Action == "none" {
				rows = append(rows, []any{args[i], "was not there"})
			} else {
				rows, gone.Routes = append(rows, []any{args[i], "deleted"}), append(gone.Routes, previews[i].Route)
			}
		}
		return cmp.Or(err, c.print(gone, rows))
	})
	return cmd
}
