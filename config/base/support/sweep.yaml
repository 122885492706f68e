# An image that `kn func` builds has no command line, so this asks with curl. config/base replaces that.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: liveroute-sweep
  namespace: liveroute
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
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
                - name: TOKEN
                  valueFrom:
                    secretKeyRef: {name: liveroute, key: sweep-token}
              resources:
                requests: {cpu: 10m, memory: 32Mi}
                limits: {memory: 128Mi}
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
