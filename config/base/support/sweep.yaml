# Generated from config/chart by `make generate`. Change the chart, or patch this in your kustomization.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: liveroute-sweep
  namespace: "liveroute"
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      # The command repeats a sweep for 10 minutes, and only then says what is left.
      activeDeadlineSeconds: 720
      # The retries outlast a first install, in which the function may come after the Job.
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: sweep
              args: ["sweep","--retries=20"]
              env:
                - name: LIVEROUTE_URL
                  value: http://liveroute.liveroute.svc.cluster.local
                - name: LIVEROUTE_TOKEN
                  valueFrom:
                    secretKeyRef: {name: "liveroute", key: sweep-token}
              image: liveroute
              resources:
                requests: {cpu: 10m, memory: 32Mi}
                limits: {memory: 128Mi}
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
