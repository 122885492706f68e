package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestListenPrintsALineForEachEvent(t *testing.T) {
	var out strings.Builder
	for version, want := range map[string]int{"1.0": http.StatusAccepted, "": http.StatusBadRequest} {
		req, answer := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("{\n\"path\": \"/a\"}")), httptest.NewRecorder()
		req.Header = http.Header{"Ce-Specversion": {version}, "Ce-Id": {"1%0A2"}, "Ce-Source": {"/s"}, "Ce-Type": {"route.ready"}, "Content-Type": {"application/json"}}
		if printEvents(&out).ServeHTTP(answer, req); answer.Code != want {
			t.Errorf("got %d %s, want %d", answer.Code, answer.Body, want)
		}
	}
	if line := out.String(); strings.Count(line, "\n") != 1 || !strings.Contains(line, `"type":"route.ready"`) || !strings.Contains(line, `"data":{"path":"/a"}`) {
		t.Errorf("it printed %q", line)
	}
}
