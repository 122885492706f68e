package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
	"github.com/liveroute/liveroute/kube/record"
)

func (c *cli) sweep() *cobra.Command {
	var afterUpgrade bool
	cmd := &cobra.Command{
		Use: "sweep", Short: "Repair or remove routes that have drifted", Args: tenantWide,
		RunE: c.calling(func(cmd *cobra.Command, api *client.Client, _ []string) error {
			r, err := sweepThrough(cmd.Context(), api, afterUpgrade)
			if r.Repaired == nil { // no sweep got to its end
				return err
			}
			if err == nil && afterUpgrade && r.Format < record.Format {
				return route.Unavailable.Errorf("an older version of the function still answers; run this again once the new one is ready")
			}
			if warn(r.Warnings); err == nil && !r.Complete {
				err = route.Unavailable.Errorf("the sweep did not get through everything; run it again")
			}
			return cmp.Or(c.print(r, [][]any{
				{"CHECKED", "REPAIRED", "REMOVED", "ORPHANS", "MARKERS", "CLAIMS"},
				{r.Checked, len(r.Repaired), len(r.Removed), r.Orphans, r.Markers, r.Claims},
			}), err)
		}),
	}
	cmd.Flags().BoolVar(&afterUpgrade, "after-upgrade", false, "repeat, for up to 10 minutes, until this version of the function finds nothing more to repair")
	return cmd
}

// sweepTime is how long sweeps are repeated.
const sweepTime = 10 * time.Minute

// sweepThrough repeats the sweep, since one has only a request's time. It returns the last report, with what all have done.
func sweepThrough(ctx context.Context, api *client.Client, afterUpgrade bool) (all route.SweepReport, _ error) {
	var before route.SweepReport
	for until := time.Now().Add(sweepTime); ; time.Sleep(time.Second) {
		r, err := api.Sweep(ctx)
		if err != nil {
			return all, err
		}
		if all = addUp(all, r); isLastSweep(before, r, afterUpgrade) || time.Now().After(until) {
			return all, nil
		}
		before = r
	}
}

// isLastSweep gives up once two sweeps end alike. After an upgrade, Knative may still send requests to the revision before.
func isLastSweep(before, r route.SweepReport, afterUpgrade bool) bool {
	if afterUpgrade {
		return r.Complete && len(r.Repaired) == 0 && r.Format >= record.Format
	}
	return r.Complete || (len(r.Repaired)+len(r.Removed) == 0 && slices.Equal(r.Warnings, before.Warnings))
}

func addUp(all, r route.SweepReport) route.SweepReport {
	union := func(a, b []string) []string {
		return append([]string{}, slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))...)
	}
	r.Repaired, r.Removed = union(all.Repaired, r.Repaired), union(all.Removed, r.Removed)
	r.Orphans, r.Markers, r.Claims = all.Orphans+r.Orphans, all.Markers+r.Markers, all.Claims+r.Claims
	return r
}
