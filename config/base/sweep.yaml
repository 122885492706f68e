# Here the image is known, so the sweep runs the function's own program.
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
              image: liveroute
              # The retries outlast a first install, in which the function may come after the Job.
              args: [sweep, --retries=20]
              env:
                - $patch: replace
                - name: LIVEROUTE_URL
                  value: http://liveroute.liveroute.svc.cluster.local
                - name: LIVEROUTE_TOKEN
                  valueFrom:
                    secretKeyRef: {name: liveroute, key: sweep-token}
