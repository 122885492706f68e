package main

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

func (c *cli) add() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add PATH TARGET", Short: "Add or replace a route, and wait until it is live",
		Example: "  liveroute add /user/ada 10.42.0.7:8888\n  liveroute add app.example.org/api http://api:8080 --strip-prefix\n" +
			"  liveroute add db.example.org tls://db:5432 --protocol passthrough",
		Args: cobra.ExactArgs(2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	identity, dryRun := identityFlags(cmd), dryRunFlag(cmd)
	strip := cmd.Flags().Bool("strip-prefix", false, "remove the path before forwarding")
	sticky := cmd.Flags().Bool("sticky", false, "keep each client with one of a Service's pods, by cookie")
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
			Target: args[1], StripPrefix: *strip, Sticky: *sticky, Data: json.RawMessage(*data),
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
	cmd := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List routes, with their state, user, owner and last activity", Args: cobra.NoArgs}
	filter := identityFlags(cmd)
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
		filter.Namespace, filter.Class = c.namespace, c.class
		listing, err := api.Survey(cmd.Context(), *filter)
		if err != nil {
			return err
		}
		defer warn(append(listing.Warnings, remarks(listing.Routes)...))
		rows := [][]any{{"ID", "ROUTE", "PROTOCOL", "TARGET", "NAMESPACE", "CLASS", "ORIGIN", "STATE", "USER", "OWNER", "ACTIVE"}}
		for _, r := range listing.Routes {
			rows = append(rows, []any{
				r.ID, name(r.Route), r.Protocol, targets(r.Route), r.Namespace, r.Class, r.Status.Origin,
				cell(string(r.Status.State)), cell(r.User()), cell(r.Status.Owner), ago(r.Status.LastActivity),
			})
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
		previews := make([]route.Preview, len(args))
		for i, arg := range args {
			if previews[i], err = c.find(cmd.Context(), api, arg, *identity); err != nil {
				return err
			}
		}
		if *dryRun {
			return c.printPreviews(previews...)
		}
		var rows [][]any
		gone := route.Listing{Routes: []route.Result{}}
		for i, p := range previews {
			if err = api.Delete(cmd.Context(), route.Ref{ID: p.Route.ID}); err != nil {
				break
			}
			if p.Action == "none" {
				rows = append(rows, []any{args[i], "was not there"})
			} else {
				rows, gone.Routes = append(rows, []any{args[i], "deleted"}), append(gone.Routes, p.Route)
			}
		}
		return cmp.Or(err, c.print(gone, rows))
	})
	return cmd
}
