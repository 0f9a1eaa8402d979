# SPDX-License-Identifier: GPL-2.0
# Each node needs the module, loaded with reader_gid=9449. Build the image from the Containerfile,
# and put its name in both DaemonSets.
apiVersion: v1
kind: Namespace
metadata:
  name: gpuio
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# Speaks HTTP, with no privilege but the reader group.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuio-exporter
  namespace: gpuio
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpuio-exporter}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpuio-exporter}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9449"
    spec:
      automountServiceAccountToken: false
      nodeSelector: {gpuio-acct: "true"}
      tolerations:
        - {effect: NoSchedule, operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        supplementalGroups: [9449]
        seccompProfile: {type: RuntimeDefault}
      # The names of its links tell the pods' names. The logs that they point to are not mounted.
      volumes:
        - name: pod-names
          hostPath: {path: /var/log/containers, type: Directory}
      containers:
        - name: exporter
          image: gpuio-acct
          # cgroups.patch.yaml adds a series for each pod. --cgroups alone would show only this one.
          command: [gpuio-exporter, --listen, ":9449"]
          volumeMounts:
            - {name: pod-names, mountPath: /var/log/containers, readOnly: true}
          ports:
            - {name: metrics, containerPort: 9449}
          livenessProbe:
            httpGet: {path: /, port: metrics}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
# Tells the module what the drivers call each GPU, and listens on nothing. It places no probes
# without probes.patch.yaml.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuio-follow
  namespace: gpuio
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpuio-follow}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpuio-follow}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {gpuio-acct: "true"}
      tolerations:
        - {effect: NoSchedule, operator: Exists}
      containers:
        - name: follow
          image: gpuio-acct
          command: [gpuio-getstats, --follow-names]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [SYS_ADMIN]}
