package main

import (
	"cmp"
	"context"
	"errors"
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
routes JupyterHub then sees as its own. If any would be refused, none is written,
unless --skip-refused is given.`,
		Args: cobra.NoArgs,
	}
	files, dryRun := cmd.Flags().StringArrayP("filename", "f", nil, "a file, or - for standard input"), dryRunFlag(cmd)
	skipRefused := cmd.Flags().Bool("skip-refused", false, "apply the routes that pass, and list those that were left out")
	_ = cmd.MarkFlagRequired("filename")
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
		items, err := c.readFiles(*files)
		if err != nil {
			return err
		}
		passed, previews, err := check(cmd.Context(), api, items)
		if errors.As(err, new(refusals)) && *skipRefused && len(passed) > 0 {
			defer fmt.Fprintf(os.Stderr, "%v, and left out: see above\n", err)
			err = nil
		} else if errors.As(err, new(refusals)) && len(passed) > 0 {
			err = fmt.Errorf("%w; nothing was written, but --skip-refused would apply the others", err)
		} else if err != nil {
			err = fmt.Errorf("%w; nothing was written", err)
		}
		if *dryRun && len(previews) > 0 {
			return cmp.Or(c.printPreviews(previews...), err)
		}
		if err != nil {
			return err
		}
		return c.write(cmd.Context(), api, passed, previews)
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

// check previews every item. It returns those that passed, with their previews, even with an error.
func check(ctx context.Context, api *client.Client, items []item) (passed []item, _ []route.Preview, err error) {
	previews := make([]route.Preview, len(items))
	err = forEach(items, "checked", func(i int, it item) (err error) {
		if it.hubEntry != nil {
			previews[i], err = api.PreviewAddForHub(ctx, it.hubKey, it.hubEntry)
		} else {
			previews[i], err = api.PreviewAdd(ctx, it.route)
		}
		return err
	})
	var kept []route.Preview
	seen, twice := map[string]bool{}, 0
	for i, p := range previews {
		switch {
		case p.Action == "":
		case seen[p.Route.ID]:
			twice++
			fmt.Fprintf(os.Stderr, "%s: %s: this route stands twice in the input\n", items[i], route.Invalid)
		default:
			seen[p.Route.ID], passed, kept = true, append(passed, items[i]), append(kept, p)
		}
	}
	if errors.As(err, new(refusals)) || (err == nil && twice > 0) {
		err = route.Invalid.Errorf("%w", refusals{len(items) - len(passed), len(items)})
	}
	return passed, kept, err
}

// refusals is the cause of a problem whose routes are each named on standard error.
type refusals struct{ refused, of int }

func (r refusals) Error() string { return fmt.Sprintf("%d of %d routes were refused", r.refused, r.of) }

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
		return route.Invalid.Errorf("%w", refusals{refused, len(items)})
	}
	return stopped
}
