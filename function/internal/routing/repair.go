package routing

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Repair is a change that no request asked for. It starts from the record as it
// was read, keeps its stamp, and gives way to any request that touches the route.
type Repair struct {
	Record *record.Record
	// Want is the revision to make live. Without one the route is removed.
	Want *record.Revision
	// AllowPending stores a route without endpoints, and neither waits for it nor announces it.
	AllowPending bool
	// End is as in a Request.
	End End
	// Unlabelled are the pods that Want cannot select yet.
	Unlabelled []kube.Pod
	// LeadsNowhere is set for a route to remove whose backends are gone.
	LeadsNowhere bool
	// SkipStaging moves the traffic without waiting for any replica, which may cost a few requests.
	SkipStaging bool
}

// RepairResult is what came of a Repair.
type RepairResult struct {
	// Record is as the repair left it.
	Record *record.Record
	// Changed is set if the repair had anything to write or to announce.
	Changed bool
	// Blocked, if set, says what keeps requests from the repaired route.
	Blocked error
	Err     error
}

// repairStep is the time for staging all repairs, and for each wait, so that
// routes that cannot be confirmed leave time for the rest.
func repairStep(left time.Duration) time.Duration { return min(left/3, 8*time.Second) }

// Repair writes all repairs, in order, before it waits for any, and then confirms and announces them together.
func (s *Service) Repair(ctx context.Context, req Request, repairs []Repair) []RepairResult {
	req.Policy = forRepair
	results, jobs := make([]RepairResult, len(repairs)), make([]*job, len(repairs))
	writing, cancel := fair.Within(ctx, repairStep)
	defer cancel()
	// One write ends the harm that these are for, and a later sweep can confirm it.
	unrouting, cancel := fair.Within(ctx, fair.Share(0.8))
	defer cancel()
	_ = fair.Each(ctx, repairs, func(_ context.Context, i int, r Repair) error {
		ctx := writing
		if r.Want == nil || r.SkipStaging {
			ctx = unrouting
		}
		results[i] = RepairResult{Record: r.Record, Err: ctx.Err()}
		if results[i].Err == nil {
			jobs[i], results[i].Err = s.writeRepair(ctx, req, r)
		}
		return nil
	})
	var written []*job
	for i, j := range jobs {
		if results[i].Err == nil {
			j.final = true
			written, results[i].Changed = append(written, j), j.isDelete() || j.changes() || repairs[i].Unlabelled != nil
		}
	}
	s.confirmAndAnnounce(ctx, repairStep, written...)
	for i, j := range jobs {
		if j == nil {
			continue
		}
		results[i].Record, results[i].Changed = j.record, results[i].Changed || j.event != nil
		if j.blocked {
			results[i].Blocked = errors.New(j.report.Detail)
		}
		if results[i].Err == nil {
			results[i].Err = j.err
		}
	}
	return results
}

func (s *Service) writeRepair(ctx context.Context, req Request, r Repair) (*job, error) {
	rec, want, err := s.Store.RestoreData(ctx, r.Record, r.Want)
	if err != nil {
		return nil, err
	}
	if want == nil {
		req.End = r.End
		p := planMarker(deleteRequest{Request: req, order: orderOfLastWrite(rec)}, rec, s.Catalog.Current(ctx, rec), time.Now())
		j := s.newDeleteJob(req, p, route.Result{})
		j.cannotReturn = r.LeadsNowhere
		return j, s.write(ctx, j)
	}
	if err := s.checkProvisional(ctx, req.Tenant, rec); err != nil {
		return nil, err
	}
	seen, err := s.observe(ctx, rec, want)
	if err == nil && seen.active == record.Incomplete { // its writer may have died before it could give way
		err = s.checkOnlyCopy(ctx, req.Tenant, rec)
	}
	if errors.Is(err, errSecondCopy) {
		err = cmp.Or(s.Store.Erase(ctx, rec), err)
	}
	if err != nil {
		return nil, err
	}
	// A route that may lead to a stranger is better off leading nowhere.
	if err := s.Store.LabelPods(ctx, rec.Namespace, r.Unlabelled); err != nil && !r.SkipStaging {
		return nil, err
	}
	req.allowPending = r.AllowPending
	p, err := planAdd(addRequest{Request: req, want: want, order: orderOfLastWrite(rec), skipStaging: r.SkipStaging}, seen)
	if err != nil {
		return nil, err
	}
	j := s.newAddJob(req, p)
	j.quiet = !p.changes()
	return j, s.write(ctx, j)
}
