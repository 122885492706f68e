package kubespawner

import (
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/kube"
)

func TestRecognize(t *testing.T) {
	adas, adasGPU := map[string]string{userAnnotation: "ada"}, map[string]string{userAnnotation: "ada", serverAnnotation: "gpu"}
	for _, tc := range []struct {
		data        string
		errorPage   bool
		annotations map[string]string
		want        routing.Recognition
	}{
		{`{"jupyterhub": true, "user": "ada", "server_name": ""}`, false, adas, routing.Meant},
		{`{"jupyterhub": true, "user": "bob"}`, false, adas, routing.Stranger},
		{`{"jupyterhub": {"user": "bob"}}`, false, adas, routing.Stranger},
		{`{"user": "ada", "server_name": "gpu"}`, false, adasGPU, routing.Meant},
		{`{"user": "ada", "server_name": ""}`, false, adasGPU, routing.Stranger},
		{`{"user": "ada"}`, false, nil, routing.Unknown},
		{`{"user": "ada"}`, true, adas, routing.Stranger},
		{`{"user": "ada"}`, true, nil, routing.Meant},
		{`{"hub": true}`, false, adas, routing.Stranger},
		{`{"hub": true}`, false, nil, routing.Meant},
		{`{"user": 7}`, false, adas, routing.Unknown},
		{`["ada"]`, true, adas, routing.Unknown},
	} {
		if got := recognize(route.Route{Data: []byte(tc.data)}, tc.errorPage, &kube.PodState{Annotations: tc.annotations}); got != tc.want {
			t.Errorf("%+v: got %d", tc, got)
		}
	}
}

func TestAJobsPodIsNoServer(t *testing.T) {
	for _, labels := range []map[string]string{{"app.kubernetes.io/component": "dask-worker"}, {"dask.org/component": "worker"}, {"spark-role": "executor"}} {
		pod := &kube.PodState{Labels: labels, Annotations: map[string]string{userAnnotation: "ada"}}
		for data, want := range map[string]routing.Recognition{
			`{"jupyterhub": true, "user": "ada"}`:     routing.Stranger,
			`{"jupyterhub": true, "service": "dask"}`: routing.Unknown,
			`{"user": "ada"}`:                         routing.Meant,
		} {
			if got := recognize(route.Route{Data: []byte(data)}, false, pod); got != want {
				t.Errorf("%s at %v: got %d", data, labels, got)
			}
		}
	}
}
