apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDomain: cluster.local
clusterDNS: [198.18.0.1]
resolvConf: ""
cgroupDriver: cgroupfs
serializeImagePulls: false
# The kubelet is a guest on this machine.
protectKernelDefaults: true
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 20000
volumePluginDir: /run/node/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
