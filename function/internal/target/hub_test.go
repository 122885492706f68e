package target

import (
	"testing"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

func TestRecognize(t *testing.T) {
	adas, adasGPU := map[string]string{userAnnotation: "ada"}, map[string]string{userAnnotation: "ada", serverAnnotation: "gpu"}
	for _, tc := range []struct {
		data        string
		errorPage   bool
		annotations map[string]string
		want        recognition
	}{
		{`{"jupyterhub": true, "user": "ada", "server_name": ""}`, false, adas, meant},
		{`{"jupyterhub": true, "user": "bob"}`, false, adas, stranger},
		{`{"jupyterhub": {"user": "bob"}}`, false, adas, stranger},
		{`{"user": "ada", "server_name": "gpu"}`, false, adasGPU, meant},
		{`{"user": "ada", "server_name": ""}`, false, adasGPU, stranger},
		{`{"user": "ada"}`, false, nil, unknown},
		{`{"user": "ada"}`, true, adas, stranger},
		{`{"user": "ada"}`, true, nil, meant},
		{`{"hub": true}`, false, adas, stranger},
		{`{"hub": true}`, false, nil, meant},
		{`{"user": 7}`, false, adas, unknown},
		{`["ada"]`, true, adas, unknown},
	} {
		if got := recognize(route.Route{Data: []byte(tc.data)}, tc.errorPage, &kube.PodState{Annotations: tc.annotations}); got != tc.want {
			t.Errorf("%+v: got %d", tc, got)
		}
	}
}

func TestAJobsPodIsNoServer(t *testing.T) {
	for _, labels := range []map[string]string{{"app.kubernetes.io/component": "dask-worker"}, {"dask.org/component": "worker"}, {"spark-role": "executor"}} {
		pod := &kube.PodState{Labels: labels, Annotations: map[string]string{userAnnotation: "ada"}}
		for data, want := range map[string]recognition{
			`{"jupyterhub": true, "user": "ada"}`:     stranger,
			`{"jupyterhub": true, "service": "dask"}`: unknown,
			`{"user": "ada"}`:                         meant,
		} {
			if got := recognize(route.Route{Data: []byte(data)}, false, pod); got != want {
				t.Errorf("%s at %v: got %d", data, labels, got)
			}
		}
	}
}
