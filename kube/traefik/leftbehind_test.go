package traefik

import (
	"testing"

	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

func TestLeftBehindWithPatterns(t *testing.T) {
	class := &Config{Class: &probe.Class{Places: []string{"hub", "users--*"}}}
	for name, left := range map[string]bool{
		"hub": false, "web-hub": false, "web-conflicted-hub": false, "users-ada": false, "web-users-ada": false, "old-hub": true, "users": true,
	} {
		r := &api.Router{Name: name + "-lr-" + meteredID + "-0a1b@kubernetescrd", Using: []string{"web"}, Rule: "Path(`/`) /* liveroute t/" + meteredID + " r */"}
		if got := leftBehind(api.Table{r}, class) != nil; got != left {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
