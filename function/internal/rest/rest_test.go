package rest

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/web"
)

// The door has nothing behind it, so each of these is refused before anything could be read or written.
func TestBadRequestsAreRefusedByName(t *testing.T) {
	for _, tc := range []struct{ pattern, query, body, want string }{
		{"POST /v1/routes", "dryrn=true", `{}`, `dryrn`},
		{"POST /v1/routes", "dryRun=perhaps", `{}`, "dryRun"},
		{"POST /v1/routes", "", `{"path": "/a", "taget": "b"}`, `taget`},
		{"POST /v1/routes", "", strings.Repeat(" ", route.MaxBody+1), "larger than 2 MiB"},
		{"GET /v1/routes", "limit=0", "", "limit must be above 0"},
		{"GET /v1/routes", "limit=many", "", "limit"},
		{"GET /v1/routes", "user=ada", "", "user"},
		{"DELETE /v1/routes", "pth=/a", "", "pth"},
		{"POST /v1/batch", "", `{"adds": []}`, "adds"},
		{"POST /v1/batch", "", `{"add": [` + strings.Repeat("{},", route.MaxBatch) + `{}]}`, fmt.Sprint(route.MaxBatch)},
		{"PUT /v1/claims/{host}", "class=a", `{"class": "b"}`, "class differs"},
		{"PUT /v1/claims/{host}", "", `{"deph": 1}`, "deph"},
		{"GET /v1/claims", "host=a.example", "", "host"},
	} {
		method, _, _ := strings.Cut(tc.pattern, " ")
		request := httptest.NewRequestWithContext(t.Context(), method, "/?"+tc.query, strings.NewReader(tc.body))
		err := Door{}.Handlers()[tc.pattern](t.Context(), &web.Call{Request: request, Response: httptest.NewRecorder()})
		if err == nil || !route.AsProblem(err).Lasting() || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s?%s %.40s: got %v, want a refusal that names %s", tc.pattern, tc.query, tc.body, err, tc.want)
		}
	}
}

func TestTheOpenAPIDocumentHasEachHandler(t *testing.T) {
	answer := httptest.NewRecorder()
	OpenAPI(answer, nil)
	var document struct{ Paths map[string]map[string]any }
	if err := json.Unmarshal(answer.Body.Bytes(), &document); err != nil {
		t.Fatal(err)
	}
	for pattern := range (Door{}).Handlers() {
		if method, path, _ := strings.Cut(pattern, " "); document.Paths[path][strings.ToLower(method)] == nil {
			t.Errorf("it lacks %s", pattern)
		}
	}
}
