package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

func (c *cli) apply() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply -f FILE", Short: "Add or replace the routes in files",
		Long: `Add or replace the routes in files of JSON or YAML: one route, a list, the output of
"liveroute list -o json|yaml", or the listing of configurable-http-proxy, whose
routes JupyterHub then sees as its own. If any would be refused, none is written,
unless --skip-refused is given.`,
		Example: "  liveroute apply -f routes.yaml\n  liveroute list -o yaml --context old | liveroute apply -f -",
	}
	files, dryRun := fileFlags(cmd), dryRunFlag(cmd)
	skipRefused := cmd.Flags().Bool("skip-refused", false, "apply the routes that pass, and list those that were left out")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("each file goes after -f, as in: liveroute apply -f %s", strings.Join(append(files.names, args...), " -f "))
		}
		if files.names == nil {
			return errors.New("apply needs a file after -f")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		items, err := c.readFiles(files, toAdd)
		if err != nil {
			return err
		}
		return c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
			return c.applyItems(cmd.Context(), api, items, *dryRun, *skipRefused)
		})(cmd, args)
	}
	return cmd
}

func (c *cli) applyItems(ctx context.Context, api *client.Client, items []item, dryRun, skipRefused bool) error {
	checked, err := sendAll(ctx, api.PreviewBatch, "checked", items)
	refuseRepeats(checked)
	passed, err := sift(checked, err)
	switch onlySome := errors.As(err, new(refusals)) && len(passed) > 0; {
	case onlySome && skipRefused:
		defer fmt.Fprintf(os.Stderr, "%v, and left out: see above\n", err)
		err = nil
	case onlySome:
		err = fmt.Errorf("%w; nothing was written, but --skip-refused would apply the others", err)
	case err != nil:
		return fmt.Errorf("%w; nothing was written", err)
	}
	if dryRun {
		return cmp.Or(c.showObjects(ctx, api, passed), err)
	}
	if err != nil {
		return err
	}
	items, actions := nil, map[string]string{}
	for _, o := range passed {
		items, actions[o.Result.ID] = append(items, o.item), o.Action // a retry would find its own work unchanged
	}
	applied, err := sift(sendAll(ctx, api.Batch, "applied", items))
	results := resultsOf(applied)
	var rows [][]any
	for _, r := range results {
		did := map[string]string{"create": "created", "replace": "replaced", "none": "unchanged"}[actions[r.ID]]
		rows = append(rows, c.widen([]any{r.ID, name(r.Route), did, r.Status.State}, targets(r.Route), cell(r.Status.URL)))
	}
	defer warn(remarks(results))
	return cmp.Or(c.printRoutes(route.Listing{Routes: results}, results, rows), err)
}

// refuseRepeats finds the repeats that the function cannot, since they came in different requests.
func refuseRepeats(outcomes []outcome) {
	first := map[string]string{}
	for i, o := range outcomes {
		if o.Result == nil {
			continue
		}
		if place, seen := first[o.Result.ID]; seen {
			outcomes[i].Answer = route.Answer{Problem: route.Invalid.Errorf("this route stands twice in the input, first at %s", place)}
		} else {
			first[o.Result.ID] = o.place
		}
	}
}

// showObjects asks for each route's objects, which a batch's dry run leaves out.
func (c *cli) showObjects(ctx context.Context, api *client.Client, outcomes []outcome) error {
	previews := make([]route.Preview, len(outcomes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(10)
	for i, o := range outcomes {
		group.Go(func() (err error) {
			switch {
			case o.hub != nil:
				previews[i], err = api.PreviewAddForHub(ctx, o.hub.Key, o.hub.Entry)
			case o.deletes:
				previews[i], err = api.PreviewDelete(ctx, o.ref)
			default:
				previews[i], err = api.PreviewAdd(ctx, o.route)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.printPreviews(previews...)
}
