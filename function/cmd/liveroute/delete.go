package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

func (c *cli) delete() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete ROUTE... | -f FILE", Short: "Delete routes, and wait until they are gone", ValidArgsFunction: c.completeRoutes,
		Example: "  liveroute delete /user/ada shop.example.org/api\n  liveroute delete -f routes.yaml",
	}
	identity, files, dryRun := identityFlags(cmd), fileFlags(cmd), dryRunFlag(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 && files.names == nil:
			return errors.New("delete needs a ROUTE, or a file after -f")
		case files.names != nil && (len(args) > 0 || *identity != route.Ref{}):
			return errors.New("with -f, the files name the routes; leave out each ROUTE, --host and --protocol")
		}
		for _, arg := range args {
			if info, err := os.Stat(arg); err == nil && arg[0] != '/' && info.Mode().IsRegular() && isRoutesFile(arg) {
				return fmt.Errorf("a file goes after -f, as in: liveroute delete -f %s", arg)
			}
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		listed, err := c.readDeletes(files)
		if err != nil {
			return err
		}
		return c.calling(func(cmd *cobra.Command, api *client.Client, args []string) error {
			// All are looked at first, so that a mistake in one deletes none.
			var found []outcome
			if listed != nil {
				found, err = findListed(cmd.Context(), api, listed)
			} else {
				found, err = c.findNamed(cmd.Context(), api, args, *identity)
			}
			switch {
			case err != nil:
				return err
			case *dryRun:
				return c.showObjects(cmd.Context(), api, found)
			}
			return c.deleteAll(cmd.Context(), api, found)
		})(cmd, args)
	}
	return cmd
}

func (c *cli) findNamed(ctx context.Context, api *client.Client, args []string, flags route.Ref) (found []outcome, _ error) {
	for _, arg := range args {
		p, err := c.find(ctx, api, arg, flags)
		if err != nil {
			return nil, err
		}
		it := item{deletes: true, route: p.Route.Route, ref: route.Ref{ID: p.Route.ID}, typed: arg}
		found = append(found, outcome{it, route.Answer{Action: p.Action, Result: &p.Route}})
	}
	return found, nil
}

// readDeletes returns what the files name, if there are any, without repeats.
func (c *cli) readDeletes(files *files) ([]item, error) {
	if files.names == nil {
		return nil, nil
	}
	items, err := c.readFiles(files, toDelete)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(items, func(it item) bool { return it.hub != nil }); i >= 0 {
		return nil, route.Invalid.Errorf("%s: delete does not read configurable-http-proxy's listing; name the routes as liveroute list -o yaml does", items[i].place)
	}
	seen := map[route.Ref]bool{}
	return slices.DeleteFunc(items, func(it item) (repeated bool) {
		repeated, seen[it.ref] = seen[it.ref], true
		return repeated
	}), nil
}

func findListed(ctx context.Context, api *client.Client, items []item) ([]outcome, error) {
	found, err := sift(sendAll(ctx, api.PreviewBatch, "checked", items))
	if err != nil {
		return nil, fmt.Errorf("%w; nothing was deleted", err)
	}
	return found, nil
}

func (c *cli) deleteAll(ctx context.Context, api *client.Client, found []outcome) error {
	var items []item
	before := map[string]outcome{}
	for _, o := range found {
		if _, repeated := before[o.Result.ID]; !repeated {
			o.ref = route.Ref{ID: o.Result.ID}
			items, before[o.Result.ID] = append(items, o.item), o
		}
	}
	done, err := sift(sendAll(ctx, api.Batch, "deleted", items))
	var rows [][]any
	gone := []route.Result{}
	for _, o := range done {
		if was := before[o.ref.ID]; was.Action == "none" {
			rows = append(rows, []any{o.item, "was not there"})
		} else {
			rows, gone = append(rows, []any{o.item, "deleted"}), append(gone, *was.Result)
		}
		warn(o.Result.Status.Warnings)
	}
	return cmp.Or(c.printRoutes(route.Listing{Routes: gone}, gone, rows), err)
}
