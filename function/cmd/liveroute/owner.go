package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
)

// usualOwners are the kinds that need no API version, with their short names in kubectl.
var usualOwners = []struct{ apiVersion, kind, short string }{
	{"v1", "Pod", "po"}, {"v1", "Service", "svc"}, {"v1", "ConfigMap", "cm"}, {"v1", "PersistentVolumeClaim", "pvc"},
	{"v1", "ServiceAccount", "sa"}, {"v1", "Namespace", "ns"},
	{"apps/v1", "Deployment", "deploy"}, {"apps/v1", "StatefulSet", "sts"}, {"apps/v1", "ReplicaSet", "rs"}, {"apps/v1", "DaemonSet", "ds"},
	{"batch/v1", "Job", "job"}, {"batch/v1", "CronJob", "cj"},
	{"serving.knative.dev/v1", "Service", "ksvc"}, {"gateway.dask.org/v1alpha1", "DaskCluster", "daskcluster"},
}

// parseOwner reads API-VERSION/KIND/NAME, or a usual kind and a name as kubectl reads and prints them.
func parseOwner(text string) (*route.Owner, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	n := len(parts)
	if text == "" {
		return nil, nil
	} else if n < 2 {
		return nil, usagef("--owner must be like pod/jupyter-ada, deploy/shop or example.org/v1/Kind/name")
	}
	apiVersion := strings.Join(parts[:n-2], "/")
	word, group, _ := strings.Cut(strings.ToLower(parts[n-2]), ".")
	for _, usual := range usualOwners {
		kind := strings.ToLower(usual.kind)
		if slices.Contains([]string{kind, kind + "s", usual.short}, word) && cmp.Or(apiVersion, usual.apiVersion) == usual.apiVersion &&
			(group == "" || strings.HasPrefix(usual.apiVersion, group+"/")) {
			return &route.Owner{APIVersion: usual.apiVersion, Kind: usual.kind, Name: parts[n-1]}, nil
		}
	}
	return &route.Owner{APIVersion: cmp.Or(apiVersion, "v1"), Kind: parts[n-2], Name: parts[n-1]}, nil
}
