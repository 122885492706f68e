package traefikcrd

import (
	"testing"

	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/routers"
)

func TestLeftBehindWithPatterns(t *testing.T) {
	class := &settings.Class{Tenants: []*settings.Tenant{{Namespaces: []string{"hub"}, Patterns: []string{"users--*"}}}}
	for name, left := range map[string]bool{
		"hub": false, "web-hub": false, "web-conflicted-hub": false, "users-ada": false, "web-users-ada": false, "old-hub": true, "users": true,
	} {
		r := &routers.Router{Name: name + "-lr-" + meteredID + "-0a1b@kubernetescrd", Using: []string{"web"}, Rule: "Path(`/`) /* liveroute t/" + meteredID + " r */"}
		if got := LeftBehind(routers.Table{r}, class) != nil; got != left {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
