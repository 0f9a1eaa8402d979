# SPDX-License-Identifier: GPL-2.0
# Adds a series for each pod, which whoever reaches the exporter's port can then read:
#	kubectl -n gpuio patch daemonset gpuio-exporter --patch-file cgroups.patch.yaml
#
# The module shows a caller only its own cgroup namespace, and Kubernetes leaves only a privileged
# container in the host's. The exporter still runs as nobody, and so has no capability; setpriv
# keeps it from gaining one. It loses the runtime's seccomp, AppArmor and SELinux confinement.
spec:
  template:
    spec:
      containers:
        - name: exporter
          command: [setpriv, --no-new-privs, gpuio-exporter, --listen, ":9449", --cgroups]
          securityContext:
            privileged: true
            # The API refuses false beside privileged.
            allowPrivilegeEscalation: true
