# The function may patch pods, which would also let it change their images. This leaves it one label, with one value.
# Without the chart, if you move the function to another namespace or account, name that below.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: liveroute-pod-label{{ include "liveroute.suffix" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
  matchConditions:
    - name: the-function
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:liveroute"
  variables:
    - {name: labels, expression: "object.metadata.?labels.orValue({})"}
    - {name: oldLabels, expression: "oldObject.metadata.?labels.orValue({})"}
  validations:
    - message: liveroute may only set a pod's label liveroute.dev/pod, to the pod's own uid
      reason: Forbidden
      expression: >-
        variables.labels[?"liveroute.dev/pod"].orValue("") == oldObject.metadata.uid &&
        variables.labels.all(k, k == "liveroute.dev/pod" || (k in variables.oldLabels && variables.oldLabels[k] == variables.labels[k])) &&
        variables.oldLabels.all(k, k in variables.labels) &&
        object.spec == oldObject.spec &&
        object.metadata.?generateName == oldObject.metadata.?generateName &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: liveroute-pod-label{{ include "liveroute.suffix" . }}
spec:
  policyName: liveroute-pod-label{{ include "liveroute.suffix" . }}
  validationActions: [Deny]
