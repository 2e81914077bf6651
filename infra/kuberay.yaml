# A Ray cluster for KubeRay 1.6 or later, which scales its workers from 0 to 16 as runs ask.
#
# Build infra/Dockerfile, push it, and put its name in place of `evoquant`. Then:
#
#   kubectl create secret generic evoquant-ray --from-literal=auth_token="$(openssl rand -hex 32)"
#   kubectl apply -f infra/kuberay.yaml
#
# The search's workers need RAY_AUTH_MODE=token, that token as RAY_AUTH_TOKEN, and
# `deploy --ray-address ray://evoquant-head-svc:10001`. The nodes need no other credentials.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: evoquant
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token, secretName: evoquant-ray}
  enableInTreeAutoscaling: true
  autoscalerOptions: {idleTimeoutSeconds: 120}
  headGroupSpec:
    rayStartParams: {num-cpus: "0", include-dashboard: "false"}
    template:
      spec:
        securityContext: &user {runAsNonRoot: true, runAsUser: 1000}
        containers:
          - name: ray-head
            image: evoquant
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: client, containerPort: 10001}
            resources:
              requests: {cpu: "1", memory: 8Gi}
              limits: {memory: 8Gi}
            # KubeRay's own probes ask the dashboard's agent, which this image does not have.
            readinessProbe: {tcpSocket: {port: 10001}, periodSeconds: 5}
            livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 60}
  workerGroupSpecs:
    - groupName: search
      replicas: 0
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {num-cpus: "4", node-manager-port: "6380"}
      template:
        spec:
          securityContext: *user
          # Trials repeat exactly on one kind of processor only, so select one:
          # nodeSelector: {node.kubernetes.io/instance-type: TYPE}
          containers:
            - name: ray-worker
              image: evoquant
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {memory: 8Gi}
              readinessProbe: {tcpSocket: {port: 6380}, periodSeconds: 5}
              livenessProbe: {tcpSocket: {port: 6380}, initialDelaySeconds: 60}
