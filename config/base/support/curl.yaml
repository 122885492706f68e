# An image that `kn func` builds has no command line, so here the sweep asks with curl.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: liveroute-sweep
  namespace: liveroute
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: sweep
              image: curlimages/curl:8.11.1
              args:
                - --silent
                - --show-error
                - --fail-with-body
                - --max-time
                - "90"
                - --request
                - POST
                - --header
                - "Authorization: Bearer $(TOKEN)"
                # An incomplete sweep then answers 503, and fails the Job.
                - --header
                - "Prefer: handling=strict"
                - http://liveroute.liveroute.svc.cluster.local/v1/sweep
              env:
                - $patch: replace
                - name: TOKEN
                  valueFrom:
                    secretKeyRef: {name: liveroute, key: sweep-token}
