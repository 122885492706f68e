package probe

import (
	"maps"
	"testing"
	"time"

	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

func TestKnownServers(t *testing.T) {
	ref, soon := kube.Pod{Name: "a", UID: "1"}, time.Now().Add(time.Hour)
	for name, c := range map[string]struct {
		asked   time.Time
		pod     kube.PodState
		backend record.Backend
		want    kube.Servers
	}{
		"just read":          {soon, kube.PodState{Pod: ref, Ready: true}, record.Backend{Pod: &ref}, kube.Servers{"192.0.2.1:80": true}},
		"not Ready":          {soon, kube.PodState{Pod: ref}, record.Backend{Pod: &ref}, kube.Servers{"192.0.2.1:80": false}},
		"terminating":        {soon, kube.PodState{Pod: ref, Ready: true, Terminating: true}, record.Backend{Pod: &ref}, kube.Servers{"192.0.2.1:80": false}},
		"finished":           {soon, kube.PodState{Pod: ref, Ready: true, Finished: true}, record.Backend{Pod: &ref}, nil},
		"a namesake":         {soon, kube.PodState{Pod: kube.Pod{Name: "a", UID: "2"}, Ready: true}, record.Backend{Pod: &ref}, nil},
		"read a while ago":   {time.Now().Add(-roundTime), kube.PodState{Pod: ref, Ready: true}, record.Backend{Pod: &ref}, nil},
		"nobody has asked":   {time.Time{}, kube.PodState{Pod: ref, Ready: true}, record.Backend{Pod: &ref}, nil},
		"a Service's server": {soon, kube.PodState{Pod: ref, Ready: true}, record.Backend{Service: "a"}, nil},
	} {
		c.pod.IPs, c.backend.Port = []string{"192.0.2.1"}, 80
		if got := (Serves{Asked: c.asked, Pods: []*kube.PodState{&c.pod}}).KnownServers(c.backend); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
