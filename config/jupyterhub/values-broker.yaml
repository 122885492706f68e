# In addition to values.yaml, for BrokerProxy. Give Helm the class too:
#   --set-file hub.extraFiles.liveroute.stringData=config/jupyterhub/liveroute_proxy.py
hub:
  extraFiles:
    liveroute:
      mountPath: /usr/local/etc/liveroute/liveroute_proxy.py
  extraConfig:
    liveroute: |
      import os, sys
      sys.path.append("/usr/local/etc/liveroute")
      c.JupyterHub.proxy_class = "liveroute_proxy.BrokerProxy"
      # The Broker's status.address.url.
      c.BrokerProxy.broker_url = "http://broker-ingress.knative-eventing.svc.cluster.local/liveroute/liveroute"
      c.BrokerProxy.broker_token_file = "/var/run/broker/token"
      c.BrokerProxy.api_url = "http://liveroute.liveroute.svc.cluster.local"
      c.BrokerProxy.api_token = os.environ["LIVEROUTE_TOKEN"]
  extraVolumes:
    - name: broker-token
      projected:
        sources:
          - serviceAccountToken: {path: token, audience: eventing.knative.dev/broker/liveroute/liveroute}
  extraVolumeMounts:
    - {name: broker-token, mountPath: /var/run/broker}
  networkPolicy:
    ingress:
      - from:
          - namespaceSelector:
              matchLabels: {kubernetes.io/metadata.name: traefik}
      - ports: [{port: 8082}]
        from:
          - namespaceSelector:
              matchLabels: {kubernetes.io/metadata.name: knative-eventing}
    # By namespace, since on some networks, such as Cilium, the chart's rules for addresses match no pod.
    egress:
      - to:
          - namespaceSelector:
              matchExpressions:
                # Where Knative's ingress for cluster-local Services may be, and the broker. Name yours if it is elsewhere.
                - key: kubernetes.io/metadata.name
                  operator: In
                  values: [knative-serving, kourier-system, istio-system, contour-internal, traefik, liveroute, knative-eventing]
