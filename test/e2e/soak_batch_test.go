package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

// soakFillers is enough routes that never change for a batch to read its others from listings.
const soakFillers = 9

// operateBatch is operate for a seeded part of a team's routes, in one request.
func (s *soak) operateBatch(ctx context.Context, rng *rand.Rand, h *history, t *team) {
	var adds, deletes []obj
	var added, deleted []call
	for i := range soakFillers {
		adds = append(adds, obj{"class": "shared", "host": t.name + ".example", "path": fmt.Sprint("/", i), "target": fmt.Sprint("pod/filler:", backendPort)})
	}
	for _, slot := range s.slots {
		switch kind := rng.IntN(6); {
		case slot.team != t:
		case kind < 3:
			body, want := slot.version(rng)
			adds, added = append(adds, body), append(added, call{route: slot.name, write: true, state: want})
		case kind < 4:
			deletes, deleted = append(deletes, slot.ref()), append(deleted, call{route: slot.name, write: true})
		}
	}
	start := time.Now()
	r := s.batcher.as(t.name).callUntil(ctx, http.MethodPost, "/v1/batch", obj{"add": adds, "delete": deletes})
	end := time.Now()

	var answer route.BatchAnswer
	answers := slices.Repeat([]route.Answer{{Problem: cmp.Or(answerIn(r).Problem, new(route.Problem))}}, len(added)+len(deleted))
	if r.status == http.StatusOK && json.Unmarshal(r.body, &answer) == nil {
		answers = slices.Concat(answer.Add[soakFillers:], answer.Delete)
	}
	for i, c := range append(added, deleted...) {
		c.start, c.end, c.batched = start, end, true
		s.note(h, c, answers[i])
	}
}
