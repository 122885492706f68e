package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

const inFlight = 10

func (c *cli) apply() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply -f FILE", Short: "Add or replace the routes in files",
		Long: `Add or replace the routes in files of JSON or YAML: one route, a list, the output of
"liveroute list -o json|yaml", or the listing of configurable-http-proxy, whose
routes JupyterHub then sees as its own. If any would be refused, none is written.`,
		Args: cobra.NoArgs,
	}
	files, dryRun := cmd.Flags().StringArrayP("filename", "f", nil, "a file, or - for standard input"), dryRunFlag(cmd)
	_ = cmd.MarkFlagRequired("filename")
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
		items, err := c.readFiles(*files)
		if err != nil {
			return err
		}
		previews, err := check(cmd.Context(), api, items)
		if *dryRun && len(previews) > 0 {
			return cmp.Or(c.printPreviews(previews...), err)
		}
		if err != nil {
			return err
		}
		return c.write(cmd.Context(), api, items, previews)
	})
	return cmd
}

func (c *cli) readFiles(names []string) (items []item, err error) {
	for _, name := range names {
		var content []byte
		if name == "-" {
			content, err = io.ReadAll(os.Stdin)
		} else {
			content, err = os.ReadFile(name) //nolint:gosec // the user names it
		}
		if err != nil {
			return nil, usageError{err}
		}
		more, err := readItems(content)
		if err != nil {
			return nil, route.Invalid.Errorf("%s: %w", name, err)
		}
		items = append(items, more...)
	}
	for i := range items {
		r := &items[i].route
		r.Namespace, r.Class = cmp.Or(r.Namespace, c.namespace), cmp.Or(r.Class, c.class)
		if items[i].hubEntry != nil && c.namespace+c.class != "" {
			return nil, usagef("a Hub's routes go in the tenant's default namespace and class; leave out -n and --class")
		}
		if r.Namespace != cmp.Or(c.namespace, r.Namespace) || r.Class != cmp.Or(c.class, r.Class) {
			return nil, usagef("%s is in another namespace or class than the flags name", items[i])
		}
	}
	if len(items) == 0 {
		return nil, route.Invalid.Errorf("there are no routes in the input")
	}
	return items, nil
}

// check previews every item. With an error, it returns the previews of those that passed.
func check(ctx context.Context, api *client.Client, items []item) ([]route.Preview, error) {
	previews := make([]route.Preview, len(items))
	var mu sync.Mutex
	seen := map[string]bool{}
	err := forEach(items, "checked", func(i int, it item) (err error) {
		if it.hubEntry != nil {
			previews[i], err = api.PreviewAddForHub(ctx, it.hubKey, it.hubEntry)
		} else {
			previews[i], err = api.PreviewAdd(ctx, it.route)
		}
		mu.Lock()
		defer mu.Unlock()
		if id := previews[i].Route.ID; err == nil && seen[id] {
			err = route.Invalid.Errorf("this route stands twice in the input")
		}
		seen[previews[i].Route.ID] = true
		return err
	})
	if err != nil {
		err = fmt.Errorf("%w; nothing was written", err)
	}
	return slices.DeleteFunc(previews, func(p route.Preview) bool { return p.Action == "" }), err
}

func (c *cli) write(ctx context.Context, api *client.Client, items []item, previews []route.Preview) error {
	applied, rows := route.Listing{Routes: make([]route.Result, len(items))}, make([][]any, len(items))
	err := forEach(items, "applied", func(i int, it item) (err error) {
		var result route.Result
		if it.hubEntry == nil {
			result, err = api.Add(ctx, it.route)
		} else if err = api.AddForHub(ctx, it.hubKey, it.hubEntry); err == nil {
			result, err = api.Get(ctx, previews[i].Route.ID)
		}
		if err == nil {
			did := map[string]string{"create": "created", "replace": "replaced", "none": "unchanged"}[previews[i].Action]
			applied.Routes[i], rows[i] = result, []any{result.ID, name(result.Route), did, result.Status.State}
		}
		return err
	})
	applied.Routes = slices.DeleteFunc(applied.Routes, func(r route.Result) bool { return r.ID == "" })
	return cmp.Or(c.print(applied, slices.DeleteFunc(rows, func(row []any) bool { return row == nil })), err)
}

// forEach works through the items, with progress and each failure on standard
// error. It stops at an outage or a bad token, which the rest would meet too.
func forEach(items []item, verb string, do func(int, item) error) error {
	var mu sync.Mutex // guards these
	var done, refused int
	var stopped error
	run := func(i int) {
		mu.Lock()
		skip := stopped != nil
		mu.Unlock()
		if skip {
			return
		}
		err := do(i, items[i])
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err != nil && (!route.AsProblem(err).Lasting() || route.Is(err, route.Unauthenticated)):
			stopped = cmp.Or(stopped, fmt.Errorf("%s: %w", items[i], err))
		case err != nil:
			refused++
			fmt.Fprintf(os.Stderr, "%s: %s: %v\n", items[i], route.AsProblem(err).Reason, err)
		}
		if done++; len(items) > inFlight && done*10/len(items) != (done-1)*10/len(items) {
			fmt.Fprintf(os.Stderr, "%s %d of %d\n", verb, done, len(items))
		}
	}
	for _, first := range []bool{true, false} {
		var group errgroup.Group
		group.SetLimit(inFlight)
		for i, it := range items {
			if it.first == first {
				group.Go(func() error { run(i); return nil })
			}
		}
		_ = group.Wait()
	}
	if stopped == nil && refused > 0 {
		return route.Invalid.Errorf("%d of %d routes were refused", refused, len(items))
	}
	return stopped
}
