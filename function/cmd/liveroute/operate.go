package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

// without refuses shared flags that would not narrow a command as they seem to.
func without(flags ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		for _, flag := range flags {
			if cmd.Flags().Changed(flag) {
				return fmt.Errorf("%s is not limited to one %s; leave out --%[2]s", cmd.Name(), flag)
			}
		}
		return nil
	}
}

var tenantWide = cobra.MatchAll(exactly(), without("namespace", "class"))

func (c *cli) claim() *cobra.Command {
	cmd := &cobra.Command{
		Use: "claim [HOST]", Short: "Reserve a host, or without one list the claims",
		Example: "  liveroute claim shop.example.org\n  liveroute claim shop.example.org --release",
		Args:    cobra.MatchAll(atMost(1), without("namespace")), ValidArgsFunction: cobra.NoFileCompletions,
	}
	depth := cmd.Flags().Int("depth", 0, "let other tenants claim paths of this many segments")
	release := cmd.Flags().Bool("release", false, "end the reservation")
	cmd.MarkFlagsMutuallyExclusive("depth", "release")
	cmd.RunE = c.calling(func(cmd *cobra.Command, api *client.Client, args []string) (err error) {
		claims := make([]route.Claim, 1)
		switch ctx := cmd.Context(); {
		case len(args) == 0 && (*release || *depth != 0):
			return usagef("name the host, as in: liveroute claim shop.example.org --release")
		case len(args) == 0:
			claims, err = api.Claims(ctx, c.class)
		case *release:
			return api.Unreserve(ctx, c.class, args[0])
		default:
			// Reserving again must not close a host that is open.
			if !cmd.Flags().Changed("depth") {
				old, err := api.Claim(ctx, c.class, args[0])
				if err != nil && !route.Is(err, route.NotFound) {
					return err
				}
				*depth = old.Depth
			}
			claims[0], err = api.Reserve(ctx, c.class, args[0], *depth)
		}
		if err != nil {
			return err
		}
		var hosts []route.Result
		rows := [][]any{{"CLAIM", "CLASS", "OWNED", "RESERVED", "DEPTH", "PATHS", "ADDRESS"}}
		for _, claim := range claims {
			hosts = append(hosts, route.Result{ID: claim.Host, Route: route.Route{Host: claim.Host, Port: claim.Port}})
			rows = append(rows, []any{
				name(route.Route{Host: claim.Host, Port: claim.Port}), claim.Class, claim.Owned, claim.Reserved, claim.Depth,
				cmp.Or(strings.Join(claim.Paths, " "), "-"), cmp.Or(claim.Address, "-"),
			})
		}
		return c.printRoutes(map[string]any{"claims": claims}, hosts, rows)
	})
	return cmd
}

func (c *cli) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Find what makes routes fail or crawl, and time a trial route", Args: tenantWide,
		RunE: c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
			d, err := api.Doctor(cmd.Context())
			if err != nil {
				return err
			}
			var rows [][]any
			for _, f := range d.Findings {
				if rows = append(rows, []any{f.Severity, f.Detail}, []any{"", "Fix: " + f.Fix}); f.Severity == "error" {
					err = route.Invalid.Errorf("routes will fail until the errors above are fixed")
				}
			}
			if len(d.Findings) == 0 {
				rows = append(rows, []any{"ok", "nothing found that makes routes fail or crawl"})
			}
			for _, t := range d.Canaries {
				rows = append(rows, []any{"canary", fmt.Sprintf("class %s, %d replicas: added in %d ms, changed in %d ms, deleted in %d ms", t.Class, t.Replicas, t.Add, t.Change, t.Delete)})
				evidence := fmt.Sprintf("class %s: confirmed by %s", t.Class, cmp.Or(strings.Join(t.ConfirmedBy.Names(), " and "), "nothing"))
				if t.Detail != "" {
					evidence += ", since " + t.Detail
				}
				rows = append(rows, []any{"evidence", evidence})
				if t.Works != nil {
					rows = append(rows, []any{"works", fmt.Sprintf("class %s: %s", t.Class, strings.Join(t.Works, ", "))})
				}
			}
			if d.Echo != nil {
				rows = append(rows, []any{"events", fmt.Sprintf("an event went through the broker and came back in %d ms", d.Echo.Milliseconds)})
			}
			return cmp.Or(c.print(d, rows), err)
		}),
	}
}
