package main

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

func (c *cli) add() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add PATH TARGET", Short: "Add or replace a route, and wait until it is live",
		Example: "  liveroute add /user/ada 10.42.0.7:8888\n  liveroute add app.example.org/api http://api:8080 --strip-prefix\n" +
			"  liveroute add db.example.org tls://db:5432 --protocol passthrough",
		Args: exactly("PATH", "TARGET"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	identity, dryRun := identityFlags(cmd), dryRunFlag(cmd)
	strip := cmd.Flags().Bool("strip-prefix", false, "remove the path before forwarding")
	sticky := cmd.Flags().Bool("sticky", false, "keep each client with one of a Service's pods, by cookie")
	owner := cmd.Flags().String("owner", "", "the object that the route dies with, such as pod/ada, deploy/shop, or API-VERSION/KIND/NAME")
	probe := cmd.Flags().String("probe", "", "a path that the backend must answer before the route is ready")
	data := cmd.Flags().String("data", "", "JSON to store with the route")
	var allow route.Allow
	cmd.Flags().StringArrayVar(&allow.Users, "allow-user", nil, "let in only this user of the class's login; repeat it for more")
	cmd.Flags().StringArrayVar(&allow.Groups, "allow-group", nil, "let in only this group of the class's login; repeat it for more")
	cmd.Flags().BoolVar(&allow.SignedIn, "allow-signed-in", false, "let in anyone who is signed in")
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
			Target: args[1], StripPrefix: *strip, Sticky: *sticky, Data: json.RawMessage(*data),
		}
		if *probe != "" {
			r.Probe = &route.Probe{Path: *probe}
		}
		if allow.Users != nil || allow.Groups != nil || allow.SignedIn {
			r.Allow = &allow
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

func (c *cli) get() *cobra.Command {
	cmd := &cobra.Command{
		Use: "get ROUTE", Short: "Show a route, and whether the proxy serves it now", Args: exactly("ROUTE"), ValidArgsFunction: c.completeRoutes,
		Example: "  liveroute get /user/ada\n  liveroute get http://shop.example.org/app\n  liveroute list",
	}
	identity := identityFlags(cmd)
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, args []string) error {
		found, err := c.find(cmd.Context(), api, args[0], *identity)
		if err != nil {
			return err
		}
		if found.Action == "none" {
			return route.NotFound.Errorf("there is no route %s", args[0])
		}
		result, err := api.Get(cmd.Context(), found.Route.ID)
		if err != nil {
			return err
		}
		return c.printResult(result)
	})
	return cmd
}

func (c *cli) list() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List routes, with their state, user, owner and last activity", Args: exactly(),
		Example: "  liveroute list --host shop.example.org\n  liveroute get /user/ada",
	}
	filter := identityFlags(cmd)
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
		filter.Namespace, filter.Class = c.namespace, c.class
		listing, err := api.Survey(cmd.Context(), *filter)
		if err != nil {
			return err
		}
		defer warn(append(listing.Warnings, remarks(listing.Routes)...))
		rows := [][]any{c.widen([]any{"ID", "ROUTE", "PROTOCOL", "TARGET", "NAMESPACE", "CLASS", "ORIGIN", "STATE", "USER", "OWNER", "ACTIVE"}, "REVISION", "URL")}
		for _, r := range listing.Routes {
			rows = append(rows, c.widen([]any{
				r.ID, name(r.Route), r.Protocol, targets(r.Route), r.Namespace, r.Class, r.Status.Origin,
				cell(string(r.Status.State)), cell(r.User()), cell(r.Status.Owner), ago(r.Status.LastActivity),
			}, cell(r.Status.Revision), cell(r.Status.URL)))
		}
		addColumn := func(heading string, needed func(route.Result) bool, text func(route.Result) string) {
			if slices.ContainsFunc(listing.Routes, needed) {
				rows[0] = append(rows[0], heading)
				for i, r := range listing.Routes {
					rows[i+1] = append(rows[i+1], text(r))
				}
			}
		}
		addColumn("ALLOW", func(r route.Result) bool { return r.Allow != nil }, func(r route.Result) string { return cell(r.Allow.String()) })
		addColumn("LOST", func(r route.Result) bool { return !r.Status.LostAt.IsZero() }, func(r route.Result) string { return ago(r.Status.LostAt) })
		return c.printRoutes(listing, listing.Routes, rows)
	})
	return cmd
}
